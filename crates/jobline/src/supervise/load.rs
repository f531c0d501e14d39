//! How many processes a pool needs.

use std::time::Duration;

use super::settings::Plan;
use crate::clock::duration;
use crate::{KeyStatus, Limit, Queue, QueueStatus, Result, Stats, WorkerStatus};

/// Running times are averaged over this long.
const RECENTLY: Duration = Duration::from_secs(300);

/// One look at the whole queue.
pub(super) struct Survey {
    now: i64,
    queues: Vec<QueueStatus>,
    workers: Vec<WorkerStatus>,
    keys: Vec<KeyStatus>,
    stats: Vec<Stats>,
}

/// The work before one pool.
#[derive(Debug, Clone, Copy)]
pub(super) struct Load {
    /// Jobs that wait only for a worker.
    waiting: u64,
    running: u64,
    /// The jobs that one process runs at once.
    concurrency: u64,
    job_time: Duration,
}

impl Survey {
    pub async fn take(queue: &Queue) -> Result<Self> {
        let (queues, workers, keys, stats) =
            tokio::try_join!(queue.queues(), queue.workers(), queue.keys(), queue.stats(RECENTLY))?;
        Ok(Self { now: queue.now(), queues, workers, keys, stats })
    }

    /// The worker with this process id on this machine, once it has started.
    pub fn worker(&self, pid: Option<u32>) -> Option<&WorkerStatus> {
        let system = rustix::system::uname();
        let is_here = |worker: &WorkerStatus| worker.host == system.nodename().to_string_lossy();
        self.workers.iter().find(|worker| worker.alive && Some(worker.pid) == pid && is_here(worker))
    }

    /// `None` while the pool has no worker to judge by.
    pub fn load(&self, plan: &Plan, workers: &[&WorkerStatus]) -> Option<Load> {
        let serves = |name: &String| plan.queues.is_empty() || plan.queues.contains(name);
        let queues = || self.queues.iter().filter(|queue| serves(&queue.name) && !queue.paused);
        let is_full = workers.iter().all(|worker| worker.jobs.len() >= worker.concurrency);
        let parked =
            if is_full { queues().map(|queue| queue.parked).sum::<u64>().min(self.not_held_back()) } else { 0 };

        let stats = || self.stats.iter().filter(|stats| serves(&stats.queue));
        let attempts: i64 = stats().map(|stats| stats.done + stats.retried + stats.failed).sum();
        let average = stats().map(|stats| stats.run_us / 1000).sum::<i64>().checked_div(attempts);
        // Until a job has ended, the age of the running ones is the best guess.
        let ages = workers
            .iter()
            .flat_map(|worker| worker.jobs.iter().map(|job| self.now - job.id.created_at().max(worker.started_at)));
        Some(Load {
            waiting: queues().map(|queue| queue.ready).sum::<u64>() + parked,
            running: workers.iter().map(|worker| worker.jobs.len() as u64).sum(),
            concurrency: workers.first()?.concurrency.max(1) as u64,
            job_time: duration(average.or(ages.max()).unwrap_or(0).max(1)),
        })
    }

    /// Jobs with limits that plainly have room. While a worker has a free slot, there are none: it would take them.
    fn not_held_back(&self) -> u64 {
        let per_worker = Limit::one_per_core().key;
        let is_open = |key: &&KeyStatus| key.opens_at.or(key.held_until).is_none();
        let keys = self.keys.iter().filter(is_open).filter(|key| key.running == 0 || key.key == per_worker);
        keys.map(|key| key.parked).sum()
    }
}

impl Load {
    /// The number of processes after one step from `current`: towards enough to clear the queues in time.
    pub fn next_size(self, plan: &Plan, current: usize) -> usize {
        let jobs = self.waiting + self.running;
        let slots = jobs as f64 * self.job_time.as_secs_f64() / plan.clear_within.as_secs_f64().max(0.001);
        let needed = (slots.ceil() as u64).clamp(self.running, jobs).div_ceil(self.concurrency) as usize;
        needed.clamp(current.saturating_sub(plan.max_shift), current + plan.max_shift).clamp(plan.min, plan.max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_size(waiting: u64, running: u64, job_millis: i64, current: usize) -> usize {
        let pool = serde_json::json!({ "pools": { "a": { "max_processes": 8, "max_shift": 2, "clear_within": 10 } } });
        let plan = serde_json::from_value::<super::super::Settings>(pool).unwrap().plans(None).unwrap().remove(0);
        Load { waiting, running, concurrency: 10, job_time: duration(job_millis) }.next_size(&plan, current)
    }

    #[test]
    fn the_size_follows_the_time_to_clear_not_the_number_of_jobs() {
        assert_eq!(next_size(10_000, 10, 1, 1), 1);
        assert_eq!(next_size(190, 10, 1000, 1), 2);
        assert_eq!(next_size(5, 10, 3_600_000, 1), 2);
    }

    #[test]
    fn a_step_is_bounded_and_keeps_the_processes_that_are_busy() {
        assert_eq!([1, 7, 8].map(|current| next_size(100_000, 10, 1000, current)), [3, 8, 8]);
        assert_eq!([8, 2].map(|current| next_size(0, 0, 1000, current)), [6, 1]);
        assert_eq!(next_size(0, 40, 1, 4), 4);
    }
}
