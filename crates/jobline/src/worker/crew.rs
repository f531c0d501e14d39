//! What the parts of one worker share, and its life from start to stop.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::duties::{self, Duty};
use super::order::Order;
use super::session::Session;
use super::{Jobs, Settings, Stopped, Until};
use crate::bounds::check_name;
use crate::broker::Broker;
use crate::queue::About;
use crate::{Queue, Result, Stats};

/// The pause before a store that failed is tried again.
pub(super) const OUTAGE_PAUSE: Duration = Duration::from_millis(250);

const WARN_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Crew {
    pub queue: Queue,
    pub jobs: Jobs,
    pub settings: Settings,
    pub broker: Arc<dyn Broker>,
    pub order: Mutex<Order>,
    /// There may be work, or the worker is to stop.
    pub wake: Notify,
    /// Why and when it was told to stop.
    stopping: OnceLock<(Stopped, Instant)>,
    /// When an outage was last logged.
    warned: Mutex<Option<Instant>>,
    /// Attempts that have not been reported yet.
    pub stats: Mutex<Vec<Stats>>,
}

/// No lock here guards a state that a panic could leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crew {
    pub fn new(queue: Queue, jobs: Jobs, settings: Settings) -> Result<Self> {
        settings.queues.iter().try_for_each(|(name, _)| check_name("the queue", name))?;
        let broker = queue.line(&settings.connection)?.broker.clone();
        let order = Mutex::new(Order::new(&settings.queues, settings.strict));
        Ok(Self {
            queue,
            jobs,
            settings,
            broker,
            order,
            wake: Notify::new(),
            stopping: OnceLock::new(),
            warned: Mutex::default(),
            stats: Mutex::default(),
        })
    }

    pub fn stop(&self, why: Stopped) {
        self.stopping.get_or_init(|| (why, Instant::now()));
        self.wake.notify_one();
    }

    pub fn stopping(&self) -> Option<(Stopped, Instant)> {
        self.stopping.get().copied()
    }

    /// Takes note of a queue that may have work. `None` is any queue.
    pub fn wake_for(&self, queue: Option<&str>) {
        if queue.is_none_or(|queue| lock(&self.order).serves(queue)) {
            self.wake.notify_one();
        }
    }

    /// Runs one session after another, until one ends otherwise than by losing its lease.
    pub fn work(self: &Arc<Self>, own_duties: Vec<Duty>) -> BoxFuture<'_, Result<Stopped>> {
        Box::pin(async move {
            let mut background = JoinSet::new();
            if self.settings.until != Until::Idle {
                background.spawn(self.clone().listen());
                for duty in duties::standard(self).await.into_iter().chain(own_duties) {
                    background.spawn(duty.repeat(self.clone()));
                }
            }
            let stopped = loop {
                self.persist("start a session", || duties::prepare(self)).await?;
                let session = self.persist("start a session", || Session::open(self)).await?;
                match session.work().await? {
                    Some(stopped) => break stopped,
                    None => {
                        tracing::warn!("this worker's lease was lost; its running jobs were dropped for others to run")
                    }
                }
            };
            self.queue.flush().await;
            background.shutdown().await;
            if let Err(error) = duties::report_stats(self).await {
                tracing::warn!(%error, "the last statistics were not recorded");
            }
            Ok(stopped)
        })
    }

    /// Repeats a call until its store answers, or [`Crew::gives_up`].
    pub async fn persist<T, F: Future<Output = Result<T>>>(&self, what: &str, call: impl Fn() -> F) -> Result<T> {
        let mut failing_since = None;
        loop {
            match call().await {
                Err(error) if error.is_unavailable() && !self.gives_up(&mut failing_since, what, &error) => {
                    tokio::time::sleep(OUTAGE_PAUSE).await;
                }
                answer => return answer,
            }
        }
    }

    /// Notes a failure. A worker waits out any outage, unless it is due to stop: then it waits for one lease.
    pub fn gives_up(&self, failing_since: &mut Option<Instant>, what: &str, error: &crate::Error) -> bool {
        let (since, mut warned) = (failing_since.get_or_insert_with(Instant::now), lock(&self.warned));
        if warned.is_none_or(|warned| warned.elapsed() > WARN_EVERY) {
            tracing::warn!(%error, "cannot {what}; trying again");
            *warned = Some(Instant::now());
        }
        let due_to_stop = self.stopping().is_some() || self.settings.until != Until::Stopped;
        due_to_stop && since.elapsed() > self.settings.lease
    }

    pub fn about(&self) -> About {
        About {
            host: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            pid: std::process::id(),
            pid_space: duties::pid_space(),
            queues: self.settings.queues.iter().map(|(name, _)| name.clone()).collect(),
            concurrency: self.settings.concurrency,
            started_at: self.queue.now(),
        }
    }

    async fn listen(self: Arc<Self>) {
        let crew = self.clone();
        let wake = move |queue: Option<&str>| crew.wake_for(queue);
        loop {
            if let Err(error) = self.broker.listen(&wake).await {
                tracing::debug!(%error, "wake-ups are interrupted");
            }
            tokio::time::sleep(OUTAGE_PAUSE).await;
        }
    }
}
