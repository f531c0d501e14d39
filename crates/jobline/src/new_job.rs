//! A job on its way into the queue, with its type erased.

use std::borrow::Cow;
use std::time::SystemTime;

use crate::bounds::{MAX_LADDER, MAX_PAYLOAD, check_key, check_name, check_size};
use crate::clock::instant_millis;
use crate::envelope::{Envelope, Meta, Parts};
use crate::options::{Policy, option_setters};
use crate::{DEFAULT, Error, Job, JobId, Limit, Options, Result};

/// One job with settings for this dispatch alone: `NewJob::from(job).queue("high").tries(5)`.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewJob {
    pub(crate) kind: Cow<'static, str>,
    /// A payload that could not be serialised is reported at dispatch.
    pub(crate) payload: Result<Vec<u8>, String>,
    pub(crate) options: Options,
    pub(crate) start_at: Option<i64>,
    retry_until: Option<i64>,
    limits: Vec<Limit>,
    pub(crate) unique_key: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    tracked: bool,
    pub(crate) counted: bool,
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        Self {
            payload: serde_json::to_vec(&job).map_err(|error| error.to_string()),
            limits: job.limits(),
            unique_key: job.unique_key(),
            ..Self::raw(J::NAME, Vec::new(), job.options())
        }
    }
}

impl NewJob {
    /// A job of any kind, with its payload as JSON. Of `options`, the queue, connection and delay are used here;
    /// the worker takes the rest from its own registration of the kind.
    pub fn raw(kind: impl Into<Cow<'static, str>>, payload: impl Into<Vec<u8>>, options: Options) -> Self {
        Self {
            kind: kind.into(),
            payload: Ok(payload.into()),
            options: Options { policy: Policy::default(), ..options },
            start_at: None,
            retry_until: None,
            limits: Vec::new(),
            unique_key: None,
            idempotency_key: None,
            tracked: false,
            counted: true,
        }
    }

    option_setters!();

    /// Starts no earlier than this, by the store's clock.
    pub fn start_at(mut self, time: SystemTime) -> Self {
        self.start_at = Some(instant_millis(time));
        self
    }

    /// A deadline. No retry or snooze ends after it.
    pub fn retry_until(mut self, time: SystemTime) -> Self {
        self.retry_until = Some(instant_millis(time));
        self
    }

    /// Adds a limit to those of the kind.
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit);
        self
    }

    /// While a job with this key waits or runs, dispatching this one does nothing. The job is recorded in SQL.
    pub fn unique_key(mut self, key: impl Into<String>) -> Self {
        self.unique_key = Some(key.into());
        self
    }

    /// Like a unique key, but taken until the finished job is pruned. It makes a dispatch safe to repeat.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// Records the job in SQL, so that it survives the loss of Redis, can be cancelled, and keeps its result.
    pub fn tracked(mut self) -> Self {
        self.tracked = true;
        self
    }

    /// Leaves this step out of its workflow's totals. The workflow still waits for it.
    pub fn uncounted(mut self) -> Self {
        self.counted = false;
        self
    }

    fn settings(&mut self) -> &mut Options {
        &mut self.options
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.tracked || self.unique_key.is_some() || self.idempotency_key.is_some()
    }

    pub(crate) fn connection_name(&self) -> &str {
        self.options.connection.as_deref().unwrap_or(DEFAULT)
    }

    /// Checks the job and packs it.
    pub(crate) fn seal(&self, id: JobId, now: i64) -> Result<Envelope> {
        let payload = self.payload.as_ref().map_err(|cause| Error::Invalid(format!("the payload: {cause}")))?;
        let queue = self.options.queue.as_deref().unwrap_or(DEFAULT);
        check_name("the kind", &self.kind)?;
        check_name("the queue", queue)?;
        check_size("bytes of payload", payload.len(), MAX_PAYLOAD)?;
        let policy = &self.options.policy;
        check_size("waits in a backoff", policy.backoff.as_ref().map_or(0, |backoff| backoff.rungs()), MAX_LADDER)?;
        self.unique_key.iter().chain(&self.idempotency_key).try_for_each(|key| check_key("a key", key))?;
        let meta = Meta {
            connection: Some(self.connection_name()).filter(|name| *name != DEFAULT).map(str::to_owned),
            policy: policy.clone(),
            until: self.retry_until,
            ..Meta::default()
        };
        let lane = crate::limit::lane(&self.limits)?;
        let due = (now + self.options.delay).max(self.start_at.unwrap_or(0));
        Ok(Parts { id, delivery: 0, queue, lane: &lane, due, kind: &self.kind, payload }.seal(&meta))
    }
}
