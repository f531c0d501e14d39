//! Where jobs wait. A broker moves envelopes and enforces limits; it knows nothing of attempts or workflows.

mod database;
mod redis;
mod sender;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

pub(crate) use self::redis::RedisBroker;
use crate::envelope::{Envelope, Ticket};
use crate::{Limit, QueueStatus, Result};
pub(crate) use database::DatabaseBroker;
pub(crate) use sender::Sender;
pub(crate) use usage::Usage;

/// The most jobs, lanes or keys that one call handles, so that no call stalls its store.
pub(crate) const SLICE: usize = 1000;
/// About the most bytes of jobs that one call carries, for the same reason.
pub(crate) const SLICE_BYTES: usize = 4 << 20;

/// A job and where it joins its line.
#[derive(Debug, Clone)]
pub(crate) struct Parcel {
    pub job: Envelope,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Place {
    /// For a job that has already waited its turn.
    Front,
    /// At the back, after this many milliseconds by the broker's clock.
    After(i64),
}

impl Parcel {
    /// To be handed over when the envelope says it is due.
    pub fn when_due(job: Envelope, now: i64) -> Self {
        Self { place: Place::After((job.due() - now).max(0)), job }
    }
}

/// The end of a lease. It does nothing unless the worker still holds the job.
#[derive(Debug, Clone)]
pub(crate) struct Ack {
    pub job: Envelope,
    /// Takes the job's place, in the same step.
    pub again: Option<Parcel>,
    /// For a job that did not run: when it was leased. It gives back what it took of its rate limits.
    pub refund: Option<i64>,
}

/// One round trip: end some leases, then take up to `most` jobs.
pub(crate) struct Exchange<'a> {
    pub worker: &'a str,
    /// Rises with every call. A call that a later one has overtaken is refused.
    pub call: i64,
    /// The call before this one and the jobs in its answer, or 0 and none if no answer came.
    pub latest: (i64, &'a [Envelope]),
    pub acks: &'a [Ack],
    /// Each queue gets its share first. What is left of `most` is then filled in this order.
    pub shares: &'a [(&'a str, usize)],
    pub most: usize,
    /// The most jobs that take a core.
    pub cores: usize,
    /// For a broker that [can wait](Broker::can_wait).
    pub wait: Option<Wait>,
}

/// Has the broker hold a call back until one of its queues has news. An idle worker then gets a new job with no
/// wake-up, and no call after that.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    /// When the worker last found nothing, by the broker's clock.
    pub since: i64,
    /// The broker may overrun this by a tenth of a second.
    pub most: Duration,
}

#[derive(Default)]
pub(crate) struct Leased {
    pub jobs: Vec<Envelope>,
    /// The broker's time.
    pub now: i64,
    /// If fewer jobs came than were asked for: when the next is due.
    pub next_due: Option<i64>,
    /// If fewer jobs came than were asked for: whether a limit holds some back.
    pub parked: bool,
    /// How many jobs the worker now holds, from a broker that can forget an acknowledgement.
    pub held: Option<usize>,
}

pub(crate) struct Session {
    pub id: String,
    pub about: String,
    pub expired: bool,
}

/// What [`Broker::permit`] found, with milliseconds to wait.
#[derive(Debug, PartialEq)]
pub(crate) enum Ask {
    Granted,
    Wait(i64),
    Held(i64),
}

/// A sample of the limited keys.
pub(crate) struct Limited {
    pub now: i64,
    pub usage: Vec<(String, Usage)>,
    /// Each lane's name and how many of its jobs are due.
    pub lanes: Vec<(String, u64)>,
}

/// Told the name of a queue that may have work, or `None` for any queue.
pub(crate) type Wake = dyn Fn(Option<&str>) + Send + Sync;

#[async_trait]
pub(crate) trait Broker: Send + Sync {
    /// Adds at most a [`SLICE`] of jobs, unless `sender` has already made this `call` or a later one.
    async fn push(&self, sender: &str, call: i64, parcels: &[Parcel]) -> Result<()>;

    /// Starts a worker's session. Its one lease covers every job that it takes.
    async fn open(&self, worker: &str, about: &str, lease: Duration) -> Result<()>;

    /// Extends the lease. False means that it is lost for good.
    async fn renew(&self, worker: &str, lease: Duration) -> Result<bool>;

    /// `None` means that the lease is lost, and nothing was done.
    async fn exchange(&self, exchange: Exchange<'_>) -> Result<Option<Leased>>;

    fn can_wait(&self) -> bool {
        false
    }

    async fn sessions(&self) -> Result<Vec<Session>>;

    /// Up to `most` of the jobs that a worker holds.
    async fn held(&self, worker: &str, most: usize) -> Result<Vec<Envelope>>;

    /// Revokes a lease that has expired, or any lease if `force`. Returns how many jobs the worker still holds,
    /// or `None` if its lease stands. With no jobs, the session is removed.
    async fn revoke(&self, worker: &str, force: bool) -> Result<Option<usize>>;

    /// Ends leases for a worker whose session was revoked.
    async fn release(&self, worker: &str, acks: &[Ack]) -> Result<()>;

    /// Takes one start from a rate limit. For any other limit, only looks for a hold.
    async fn permit(&self, limit: &Limit) -> Result<Ask>;

    /// Blocks a key for this many milliseconds, unless it is already blocked for longer.
    async fn hold(&self, key: &str, wait: i64) -> Result<()>;

    async fn limited(&self) -> Result<Limited>;

    /// The queues that have ever had a job.
    async fn queue_names(&self) -> Result<Vec<String>>;

    /// All but the number of running jobs.
    async fn status(&self, queue: &str) -> Result<QueueStatus>;

    async fn set_paused(&self, queue: &str, paused: bool) -> Result<()>;

    /// Removes a slice of a queue's waiting jobs.
    async fn clear(&self, queue: &str) -> Result<Vec<Ticket>>;

    /// Forgets idle keys and senders.
    async fn tidy(&self) -> Result<()>;

    /// A value that changes whenever the broker may have lost jobs. `None` if it cannot lose any.
    async fn epoch(&self) -> Result<Option<String>>;

    /// Settings of the store that put jobs at risk, each with what to change.
    async fn warnings(&self) -> Result<Vec<String>>;

    /// Passes on wake-ups until the connection fails. They may be lost, so workers also poll.
    async fn listen(&self, wake: &Wake) -> Result<()>;

    /// The same broker through connections of its own.
    fn separate(&self) -> Arc<dyn Broker>;
}
