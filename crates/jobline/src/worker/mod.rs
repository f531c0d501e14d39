//! Running jobs.

mod attempt;
mod crew;
mod duties;
mod heartbeat;
mod jobs;
mod middleware;
mod order;
mod run;
mod session;
mod successors;
mod timer;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::signal::unix::{SignalKind, signal};

use crate::options::Policy;
use crate::{DEFAULT, Error, JobError, Options, Queue, Result};
pub(crate) use attempt::is_draining;
use crew::Crew;
use duties::Duty;
pub use jobs::Jobs;
pub use middleware::{Middleware, Next, SkipIfCancelled};
pub use run::Run;

/// Why a worker stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stopped {
    /// By its signal.
    Asked,
    /// By [`Queue::restart_workers`].
    Restart,
    /// It had nothing left to do.
    Empty,
    /// It had run its number of jobs.
    MaxJobs,
}

/// Takes jobs from one connection and runs them, as tasks of the current Tokio runtime. It also does the queue's
/// background duties, which are safe in any number of workers.
#[must_use]
pub struct Worker {
    queue: Queue,
    jobs: Jobs,
    settings: Settings,
    duties: Vec<Duty>,
}

struct Settings {
    connection: String,
    /// Empty for all queues.
    queues: Vec<(String, u32)>,
    strict: bool,
    concurrency: usize,
    cores: usize,
    policy: Policy,
    lease: Duration,
    poll: Duration,
    grace: Option<Duration>,
    retention: Duration,
    max_jobs: Option<u64>,
    until: Until,
}

#[derive(Clone, Copy, PartialEq)]
enum Until {
    Stopped,
    Empty,
    /// Nothing can start at once.
    Idle,
}

impl Worker {
    /// A worker for these jobs, on all queues of the default connection. No queue starves another.
    pub fn new(queue: &Queue, jobs: Jobs) -> Self {
        let settings = Settings {
            connection: DEFAULT.into(),
            queues: Vec::new(),
            strict: false,
            concurrency: 64,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            policy: Policy::default(),
            lease: Duration::from_secs(10),
            poll: Duration::from_secs(1),
            grace: None,
            retention: Duration::from_secs(7 * 24 * 3600),
            max_jobs: None,
            until: Until::Stopped,
        };
        Self { queue: queue.clone(), jobs, settings, duties: Vec::new() }
    }

    /// Works on this connection.
    pub fn connection(mut self, name: impl Into<String>) -> Self {
        self.settings.connection = name.into();
        self
    }

    /// Takes from these queues only, in strict order: from a later one only while the earlier ones have nothing.
    pub fn queues(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut worker = self.weighted(names.into_iter().map(|name| (name, 1)));
        worker.settings.strict = !worker.settings.queues.is_empty();
        worker
    }

    /// Takes from these queues only. While all have jobs, each gets starts in proportion to its weight.
    pub fn weighted(mut self, queues: impl IntoIterator<Item = (impl Into<String>, u32)>) -> Self {
        self.settings.queues = queues.into_iter().map(|(name, weight)| (name.into(), weight.max(1))).collect();
        self.settings.strict = false;
        self
    }

    /// The most jobs at once. The default is 64.
    pub fn concurrency(mut self, jobs: usize) -> Self {
        self.settings.concurrency = jobs.max(1);
        self
    }

    /// The most jobs at once that have [`Limit::one_per_core`](crate::Limit::one_per_core).
    pub fn cores(mut self, cores: usize) -> Self {
        self.settings.cores = cores.max(1);
        self
    }

    /// Tries, exceptions, deadline, backoff and timeout for jobs whose kind and dispatch set none.
    pub fn defaults(mut self, options: Options) -> Self {
        self.settings.policy = options.policy;
        self
    }

    /// How long after its last heartbeat this worker counts as dead. The default is 10 seconds.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease.max(Duration::from_millis(100));
        self
    }

    /// How often an idle worker looks for jobs, in case a wake-up was lost. The default is a second.
    pub fn poll(mut self, interval: Duration) -> Self {
        self.settings.poll = interval.max(Duration::from_millis(10));
        self
    }

    /// When stopping, waits only this long for running jobs, then puts them back at no cost in attempts.
    /// By default it waits until they end or time out.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = Some(grace);
        self
    }

    /// How long finished workflows and tracked jobs are kept. The default is 7 days.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.settings.retention = retention;
        self
    }

    /// Stops after this many jobs.
    pub fn max_jobs(mut self, jobs: u64) -> Self {
        self.settings.max_jobs = Some(jobs);
        self
    }

    /// Stops when no job is due. It waits for jobs that a limit holds back, but not for delays or backoffs.
    pub fn stop_when_empty(mut self) -> Self {
        self.settings.until = Until::Empty;
        self
    }

    /// Calls `pass` when the worker starts, and again `every` so long after each call ends. Errors are logged.
    /// Every worker calls it, so it must be safe in many at once. It is dropped when the worker stops.
    pub fn duty<F>(
        mut self,
        name: &'static str,
        every: Duration,
        pass: impl Fn(Queue) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        self.duties.push(Duty::new(name, every, move |crew| pass(crew.queue.clone())));
        self
    }

    /// Works until SIGTERM or SIGINT. It then takes no more jobs, and returns when the running ones have ended.
    pub async fn run(self) -> Result<Stopped> {
        self.run_until(shutdown_signal()?).await
    }

    /// Like [`Worker::run`], with `stop` in place of the signals. It rides out outages of the stores.
    pub async fn run_until(self, stop: impl Future<Output = ()> + Send) -> Result<Stopped> {
        let crew = Arc::new(Crew::new(self.queue, self.jobs, self.settings)?);
        let asked = async {
            stop.await;
            crew.stop(Stopped::Asked);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            never = asked => never,
            stopped = crew.work(self.duties) => stopped,
        }
    }

    /// Runs jobs until none can start at once.
    pub(crate) fn drain(mut self) -> BoxFuture<'static, Result<()>> {
        self.settings.until = Until::Idle;
        Box::pin(async move { self.run_until(std::future::pending()).await.map(drop) })
    }
}

/// Catches SIGTERM and SIGINT from now on. The future ends at the first.
pub fn shutdown_signal() -> Result<impl Future<Output = ()> + Send> {
    let catch = |kind| signal(kind).map_err(|error| Error::System(format!("cannot catch signals: {error}")));
    let (mut terminate, mut interrupt) = (catch(SignalKind::terminate())?, catch(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
