//! What is submitted.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use jobline::{Batch, Chain, Dag, FailedFilter, Jobs, Limit, NewJob, Options, Outcome, Queue, Worker};

pub const KIND: &str = "nothing";
pub const HOUR: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    Plain,
    Delayed,
    /// Recorded in SQL, by 64 callers at once.
    Tracked,
    Unique,
    /// Under a rate and a concurrency limit that both have room, on 100 keys.
    Limited,
    /// Payloads of 100 KB.
    Large,
    RetryAll,
    Batch,
    Chain,
    /// 100 chains at once.
    Chains,
    /// One step, all the others after it, and one after them all.
    WideDag,
    /// Each step after the two before it.
    DeepDag,
    /// All on one key that has no room.
    Parked,
}

pub fn job_of(bytes: usize) -> NewJob {
    NewJob::raw(KIND, format!("\"{}\"", "x".repeat(bytes - 2)), Options::new())
}

fn job() -> NewJob {
    job_of(100)
}

async fn in_bulk(queue: &Queue, jobs: usize, make: impl Fn(usize) -> NewJob) -> Result<()> {
    for first in (0..jobs).step_by(1000) {
        queue.dispatch_all((first..jobs.min(first + 1000)).map(&make)).await?;
    }
    Ok(())
}

fn dag(jobs: usize, parents: impl Fn(usize) -> std::ops::Range<usize>) -> Dag {
    (0..jobs)
        .fold(Dag::new(), |dag, n| dag.step_after(n.to_string(), parents(n).map(|parent| parent.to_string()), job()))
}

impl Workload {
    pub fn sizes(self) -> [usize; 2] {
        match self {
            Self::Large | Self::DeepDag | Self::Chain => [200, 2000],
            Self::Plain | Self::Parked => [10_000, 100_000],
            _ => [3000, 30_000],
        }
    }

    /// Not timed.
    pub async fn prepare(self, queue: &Queue, jobs: usize) -> Result<()> {
        if self == Self::RetryAll {
            in_bulk(queue, jobs, |_| job()).await?;
            let failing = Jobs::new().handle(KIND, Options::new(), |_| async { Ok(Outcome::give_up("as planned")) });
            Worker::new(queue, failing).concurrency(1000).stop_when_empty().run_until(std::future::pending()).await?;
        }
        Ok(())
    }

    pub async fn submit(self, queue: &Queue, jobs: usize) -> Result<()> {
        let many = |jobs| (0..jobs).map(|_| job());
        match self {
            Self::Plain => in_bulk(queue, jobs, |_| job()).await?,
            Self::Delayed => in_bulk(queue, jobs, |_| job().delay(Duration::from_millis(1))).await?,
            Self::Unique => in_bulk(queue, jobs, |n| job().unique_key(n.to_string())).await?,
            Self::Large => in_bulk(queue, jobs, |_| job_of(100_000)).await?,
            Self::Parked => in_bulk(queue, jobs, |_| job().limit(Limit::rate("full", 1, HOUR))).await?,
            Self::Limited => {
                let limited =
                    |key: String| job().limit(Limit::rate(&key, u32::MAX, HOUR)).limit(Limit::concurrency(key, 100));
                in_bulk(queue, jobs, |n| limited((n % 100).to_string())).await?;
            }
            Self::Tracked => {
                let caller = async |first: usize| {
                    for _ in (first..jobs).step_by(64) {
                        queue.dispatch(job().tracked()).await?;
                    }
                    anyhow::Ok(())
                };
                futures_util::future::try_join_all((0..64).map(caller)).await?;
            }
            Self::RetryAll => _ = queue.retry_failed(&FailedFilter::default()).await?,
            Self::Batch => _ = queue.dispatch(Batch::new(many(jobs))).await?,
            Self::Chain => _ = queue.dispatch(Chain::of(many(jobs))).await?,
            Self::Chains => {
                for chain in 0..100 {
                    queue.dispatch(Chain::of(many((jobs + chain) / 100))).await?;
                }
            }
            Self::WideDag => _ = queue.dispatch(dag(jobs, |n| if n + 1 == jobs { 1..n } else { 0..n.min(1) })).await?,
            Self::DeepDag => _ = queue.dispatch(dag(jobs, |n| n.saturating_sub(2)..n)).await?,
        }
        Ok(())
    }
}
