//! Looking at queues, workers and limited keys, over all connections. Times are milliseconds since 1970.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Queue;
use crate::broker::{Ask, SLICE};
use crate::clock::duration;
use crate::limit::lane_limits;
use crate::{JobId, Limit, Result};

/// One queue.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct QueueStatus {
    /// Its name.
    pub name: String,
    /// Jobs without limits that wait only for a worker.
    pub ready: u64,
    /// Jobs that are not yet due.
    pub delayed: u64,
    /// Jobs with limits that are due.
    pub parked: u64,
    /// Jobs in a worker.
    pub running: u64,
    /// Whether it is paused.
    pub paused: bool,
    /// When the first of the ready jobs became due.
    pub oldest_due: Option<i64>,
}

/// One worker.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WorkerStatus {
    /// The id of its session.
    pub id: String,
    /// The connection that it works on.
    pub connection: String,
    /// Its machine's name.
    pub host: String,
    /// Its process.
    pub pid: u32,
    /// The queues that it takes from. None means all.
    pub queues: Vec<String>,
    /// The most jobs that it runs at once.
    pub concurrency: usize,
    /// When it started.
    pub started_at: i64,
    /// False once its lease has expired, until its jobs are rescued.
    pub alive: bool,
    /// What it is running, oldest first.
    pub jobs: Vec<RunningJob>,
}

/// A job in a worker.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RunningJob {
    /// Its id.
    pub id: JobId,
    /// Its kind.
    pub kind: String,
    /// Its queue.
    pub queue: String,
    /// Which attempt this is, from 1.
    pub attempt: u32,
}

/// One limited key.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct KeyStatus {
    /// The key.
    pub key: String,
    /// Jobs that count against its concurrency limit.
    pub running: u32,
    /// Due jobs that have a limit on it.
    pub parked: u64,
    /// When a hold on it ends.
    pub held_until: Option<i64>,
    /// When its next parked job may start, if a rate or a hold stands in the way.
    pub opens_at: Option<i64>,
}

/// What a worker tells its broker about itself.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct About {
    pub host: String,
    pub pid: u32,
    /// Names the space in which `pid` has a meaning, if that is known.
    pub pid_space: Option<String>,
    pub queues: Vec<String>,
    pub concurrency: usize,
    pub started_at: i64,
}

impl About {
    pub fn read(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }
}

impl Queue {
    /// Every queue that has had a job or is paused, by name.
    pub async fn queues(&self) -> Result<Vec<QueueStatus>> {
        let mut queues = BTreeMap::<String, QueueStatus>::new();
        for broker in self.brokers() {
            for name in broker.queue_names().await? {
                let (found, sum) = (broker.status(&name).await?, queues.remove(&name).unwrap_or_default());
                let status = QueueStatus {
                    ready: sum.ready + found.ready,
                    delayed: sum.delayed + found.delayed,
                    parked: sum.parked + found.parked,
                    oldest_due: sum.oldest_due.into_iter().chain(found.oldest_due).min(),
                    ..found
                };
                queues.insert(name, status);
            }
        }
        for job in self.workers().await?.into_iter().flat_map(|worker| worker.jobs) {
            queues.entry(job.queue).and_modify(|queue| queue.running += 1);
        }
        Ok(queues.into_values().collect())
    }

    /// Whether this is the default queue, or one that has had a job or been paused.
    pub async fn has_queue(&self, name: &str) -> Result<bool> {
        if name == crate::DEFAULT {
            return Ok(true);
        }
        for broker in self.brokers() {
            if broker.queue_names().await?.iter().any(|known| known == name) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every worker, with what it is running.
    pub async fn workers(&self) -> Result<Vec<WorkerStatus>> {
        let mut workers = Vec::new();
        for (connection, line) in &self.0.lines {
            for session in line.broker.sessions().await? {
                let running = line.broker.held(&session.id, 10 * SLICE).await?.into_iter().map(|job| {
                    let (kind, queue) = (job.kind().to_owned(), job.queue().to_owned());
                    RunningJob { id: job.id(), kind, queue, attempt: job.meta().attempts + 1 }
                });
                let mut jobs: Vec<_> = running.collect();
                jobs.sort_by_key(|job| job.id);
                let About { host, pid, queues, concurrency, started_at, .. } = About::read(&session.about);
                let (id, connection, alive) = (session.id, connection.clone(), !session.expired);
                workers.push(WorkerStatus { id, connection, host, pid, queues, concurrency, started_at, alive, jobs });
            }
        }
        workers.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(workers)
    }

    /// The keys that limit something now, by key. Of a great many, about a thousand are returned.
    pub async fn keys(&self) -> Result<Vec<KeyStatus>> {
        let mut keys = BTreeMap::<String, KeyStatus>::new();
        for broker in self.brokers() {
            let limited = broker.limited().await?;
            let (usages, skew) = (BTreeMap::from_iter(limited.usage), self.now() - limited.now);
            for (key, usage) in &usages {
                let status = keys.entry(key.clone()).or_default();
                status.running += usage.running;
                status.held_until = status.held_until.max((usage.hold > limited.now).then_some(usage.hold + skew));
            }
            for (lane, jobs) in limited.lanes {
                for limits in lane_limits(&lane).chunk_by(|a, b| a.key == b.key) {
                    let status = keys.entry(limits[0].key.clone()).or_default();
                    let opens =
                        limits.iter().filter_map(|limit| usages.get(&limit.key)?.opens_at(limit, limited.now)).max();
                    status.parked += jobs;
                    status.opens_at = status.opens_at.max(opens.map(|opens| opens + skew));
                }
            }
        }
        Ok(keys.into_iter().map(|(key, status)| KeyStatus { key, ..status }).collect())
    }

    /// How much longer a key is on hold, if it is.
    pub async fn held_for(&self, key: &str) -> Result<Option<Duration>> {
        let limit = Limit::without_overlapping(key);
        limit.check()?;
        Ok(match self.line(super::DEFAULT)?.broker.permit(&limit).await? {
            Ask::Held(wait) => Some(duration(wait)),
            _ => None,
        })
    }
}
