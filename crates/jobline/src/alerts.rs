//! Noticing trouble, and telling of each incident once, however many processes watch.
//!
//! A watcher waits for its [turn](Queue::take_alert_turn), adds any troubles of its own to
//! [the queue's](Queue::troubles), and passes on those that [`Queue::new_incidents`] returns.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use jobline_sql::{Rows, query};
use serde::Deserialize;

use crate::clock::{duration, millis};
use crate::limit::KIND_KEY;
use crate::{FailedFilter, KeyStatus, Limit, Queue, QueueStatus, Result, Seconds, WorkerStatus, marks};

/// A trouble must be gone this long before its return is a new incident.
const QUIET: Duration = Duration::from_secs(120);
/// Failures on one queue are one incident until there has been none for this long.
const FAILURES_WITHIN: Duration = Duration::from_secs(15 * 60);

/// What counts as trouble. Zero turns an alert off.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// How long a ready job may wait. The default is 5 minutes.
    pub queue_wait: Seconds,
    /// How long a queue may have due jobs and no worker. The default is a minute.
    pub no_worker: Seconds,
    /// How many jobs of a queue must fail for good within 15 minutes. The default is 1.
    pub failed_jobs: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { queue_wait: Seconds::new(300), no_worker: Seconds::new(60), failed_jobs: 1 }
    }
}

/// Something that is wrong now.
#[derive(Debug, Clone, PartialEq)]
pub struct Trouble {
    /// `queue_wait`, `no_worker`, `failed_jobs`, or one of the caller's own.
    pub kind: &'static str,
    /// What it concerns, such as a queue. Kind and subject name the incident.
    pub subject: String,
    /// For people.
    pub message: String,
    /// How long it must last to be told of.
    pub patience: Duration,
}

impl Trouble {
    /// One to tell of at once.
    pub fn new(kind: &'static str, subject: impl Into<String>, message: String) -> Self {
        Self { kind, subject: subject.into(), message, patience: Duration::ZERO }
    }
}

impl WorkerStatus {
    /// Whether it is alive, and takes from this queue.
    pub fn serves(&self, queue: &str) -> bool {
        self.alive && (self.queues.is_empty() || self.queues.iter().any(|name| name == queue))
    }
}

impl Queue {
    /// True for one caller in each period of this length.
    pub async fn take_alert_turn(&self, every: Duration) -> Result<bool> {
        let (mark, period) = (format!("alerts:{}", millis(every)), (self.now() / millis(every).max(1)).to_string());
        Ok(marks::read(self.db(), &mark).await?.as_ref() != Some(&period)
            && marks::write(self.db(), &mark, &period).await?)
    }

    /// Long waits, queues with no worker, and recent failures.
    pub async fn troubles(&self, thresholds: &Thresholds) -> Result<Vec<Trouble>> {
        let (queues, workers, keys) = tokio::try_join!(self.queues(), self.workers(), self.keys())?;
        let (mut troubles, mut explained) = (Vec::new(), 0);
        for queue in &queues {
            let trouble = waiting(queue, &workers, thresholds, self.now());
            explained += if queue.paused || trouble.is_some() { queue.parked } else { 0 };
            troubles.extend(trouble);
            troubles.extend(self.failing(&queue.name, thresholds.failed_jobs).await?);
        }
        troubles.extend(waiting_for_cores(&keys, explained, thresholds.queue_wait.0));
        Ok(troubles)
    }

    async fn failing(&self, queue: &str, least: u64) -> Result<Option<Trouble>> {
        let Some(before) = least.checked_sub(1) else { return Ok(None) };
        let recent =
            FailedFilter { queue: Some(queue.into()), newer_than: Some(FAILURES_WITHIN), ..Default::default() };
        // The error is left out: it may quote a payload, and an alert may go to a chat room.
        Ok(self.failed_jobs(&recent, before.try_into().unwrap_or(u32::MAX), 1).await?.pop().map(|job| {
            let message = format!("Jobs on the queue {queue} have failed, such as {} {}.", job.kind, job.id);
            Trouble::new("failed_jobs", queue, message)
        }))
    }

    /// Takes every trouble that there is now. Returns those that have lasted for their patience and that no caller
    /// has been given before.
    pub async fn new_incidents(&self, troubles: Vec<Trouble>) -> Result<Vec<Trouble>> {
        let by_key = troubles.into_iter().map(|trouble| (format!("{}:{}", trouble.kind, trouble.subject), trouble));
        let (troubles, now): (BTreeMap<_, _>, _) = (by_key.collect(), self.now());
        let rows = Rows::new()
            .column("key", troubles.keys())
            .column("due", troubles.values().map(|trouble| now + millis(trouble.patience)));
        let mut tx = self.db().begin().await?;
        tx.lock("jobline_incidents").await?;
        let see = query(
            "INSERT INTO jobline_incidents SELECT key, due, $1, false FROM $rows WHERE true
             ON CONFLICT (key) DO UPDATE SET seen_at = $1",
        );
        see.bind(now).rows(rows).run(&mut tx).await?;
        let end = query("DELETE FROM jobline_incidents WHERE seen_at < CASE WHEN told THEN $1 ELSE $2 END");
        end.bind(now - millis(QUIET)).bind(now).run(&mut tx).await?;
        let tell = query("UPDATE jobline_incidents SET told = true WHERE NOT told AND due <= $1 RETURNING key");
        let new: HashSet<(String,)> = tell.bind(now).all(&mut tx).await?.into_iter().collect();
        tx.commit().await?;
        Ok(troubles.into_iter().filter_map(|(key, trouble)| new.contains(&(key,)).then_some(trouble)).collect())
    }
}

fn waiting(queue: &QueueStatus, workers: &[WorkerStatus], thresholds: &Thresholds, now: i64) -> Option<Trouble> {
    let (name, due) = (&queue.name, queue.ready + queue.parked);
    if queue.paused || due == 0 {
        return None;
    }
    if !thresholds.no_worker.0.is_zero() && !workers.iter().any(|worker| worker.serves(name)) {
        let message = format!("No worker takes from the queue {name}, which has jobs waiting.");
        return Some(Trouble { patience: thresholds.no_worker.0, ..Trouble::new("no_worker", name, message) });
    }
    let patience = Some(thresholds.queue_wait.0).filter(|most| !most.is_zero())?;
    let Some(waited) = queue.oldest_due.map(|due| duration(now - due)) else {
        // A job with limits may wait for those as long as it must, but not for a worker.
        let mut serving = workers.iter().filter(|worker| worker.serves(name));
        let message = format!("Every worker of the queue {name} has been full for {patience:?}, and {due} jobs wait.");
        let trouble = Trouble { patience, ..Trouble::new("queue_wait", name, message) };
        return serving.all(|worker| worker.jobs.len() >= worker.concurrency).then_some(trouble);
    };
    let message = format!("A job has waited {} s on the queue {name}, where {due} are due.", waited.as_secs());
    (waited > patience).then(|| Trouble::new("queue_wait", name, message))
}

/// Jobs that run one per core wait while their workers have free slots. Keys are not counted by queue, so those that
/// are `explained` by their queue, or that may wait for a rate of their kind, are taken off the whole.
fn waiting_for_cores(keys: &[KeyStatus], explained: u64, patience: Duration) -> Option<Trouble> {
    let cores = keys.iter().find(|key| key.key == Limit::one_per_core().key)?;
    let throttled = keys.iter().filter(|key| key.key.starts_with(KIND_KEY) && key.opens_at.is_some());
    let jobs = cores.parked.saturating_sub(explained + throttled.map(|key| key.parked).sum::<u64>());
    let message = format!("Commands have been waiting for a free core for {patience:?}; {jobs} wait now.");
    (jobs > 0 && !patience.is_zero()).then(|| Trouble { patience, ..Trouble::new("queue_wait", "(cores)", message) })
}
