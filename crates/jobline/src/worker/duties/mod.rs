//! Background duties. Each is one pass, repeated on a timer in every worker.

mod rescue;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::Stopped;
use super::crew::{Crew, lock};
use crate::error::describe;
use crate::queue::RESTART_MARK;
use crate::{JobError, Result, marks};
pub(super) use rescue::pid_space;

const OFTEN: Duration = Duration::from_secs(1);
const STATS_EVERY: Duration = Duration::from_secs(5);
const PRUNE_EVERY: Duration = Duration::from_secs(60);
/// After an outage every lease may have expired. This lets live workers renew theirs before any is revoked.
const AFTER_A_FAILURE: Duration = Duration::from_secs(3);

type Pass = dyn Fn(Arc<Crew>) -> BoxFuture<'static, Result<(), JobError>> + Send + Sync;

pub(super) struct Duty {
    name: &'static str,
    every: Duration,
    pass: Box<Pass>,
}

impl Duty {
    pub fn new<F>(name: &'static str, every: Duration, pass: impl Fn(Arc<Crew>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        Self { name, every, pass: Box::new(move |crew| Box::pin(pass(crew))) }
    }

    /// An outage is logged once, not on every pass.
    pub async fn repeat(self, crew: Arc<Crew>) {
        let mut failing = false;
        loop {
            let passed = (self.pass)(crew.clone()).await;
            if let (Err(error), false) = (&passed, failing) {
                tracing::warn!(duty = self.name, error = describe(&**error), "a background duty failed; trying again");
            }
            failing = passed.is_err();
            tokio::time::sleep(if failing { self.every.max(AFTER_A_FAILURE) } else { self.every }).await;
        }
    }
}

pub(super) async fn standard(crew: &Crew) -> Vec<Duty> {
    for warning in crew.broker.warnings().await.unwrap_or_default() {
        tracing::warn!("{warning}");
    }
    let restart = Arc::new(std::sync::OnceLock::new());
    if let Ok(mark) = marks::read(crew.queue.db(), RESTART_MARK).await {
        restart.get_or_init(|| mark);
    }
    let prune_every = PRUNE_EVERY.min(crew.settings.retention).max(OFTEN);
    vec![
        Duty::new("rescue", OFTEN, |crew| async move { Ok(rescue::pass(&crew).await?) }),
        Duty::new("relay", OFTEN, |crew| async move { Ok(relay(&crew).await?) }),
        Duty::new("find queues", OFTEN, |crew| async move { Ok(find_queues(&crew).await?) }),
        Duty::new("statistics", STATS_EVERY, |crew| async move { Ok(report_stats(&crew).await?) }),
        Duty::new("prune", prune_every, |crew| async move {
            crew.queue.prune(crew.settings.retention).await?;
            Ok(crew.broker.tidy().await?)
        }),
        Duty::new("restart", OFTEN, move |crew| {
            let at_start = restart.clone();
            async move {
                let mark = marks::read(crew.queue.db(), RESTART_MARK).await?;
                if *at_start.get_or_init(|| mark.clone()) != mark {
                    crew.stop(Stopped::Restart);
                }
                Ok(())
            }
        }),
    ]
}

/// What must be done before a session starts. The relay is not, since after a loss it may take long.
pub(super) async fn prepare(crew: &Crew) -> Result<()> {
    rescue::pass(crew).await?;
    find_queues(crew).await
}

/// Brings into the broker all the work that should be there.
pub(super) async fn catch_up(crew: &Crew) -> Result<()> {
    crew.queue.flush().await;
    relay(crew).await?;
    prepare(crew).await
}

async fn relay(crew: &Crew) -> Result<()> {
    // This fails while the broker is down, which spares the outbox a round of hopeless deliveries.
    crew.queue.recover(&crew.settings.connection).await?;
    crew.queue.relay().await?;
    crew.queue.admit().await
}

async fn find_queues(crew: &Crew) -> Result<()> {
    if lock(&crew.order).is_open() {
        let names = crew.broker.queue_names().await?;
        let mut order = lock(&crew.order);
        let known = order.len();
        names.iter().for_each(|name| _ = order.serves(name));
        if order.len() > known {
            crew.wake.notify_one();
        }
    }
    Ok(())
}

/// Counts that cannot be written are dropped: they are for charts, and a second try might count them twice.
pub(super) async fn report_stats(crew: &Crew) -> Result<()> {
    let stats = std::mem::take(&mut *lock(&crew.stats));
    crew.queue.add_stats(stats).await
}
