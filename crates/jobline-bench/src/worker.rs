//! Workers that do nothing, and say how fast.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use jobline::{Jobs, Limit, NewJob, Options, Outcome, Queue, Worker};
use serde::{Deserialize, Serialize};

use crate::store::Address;
use crate::workloads::{HOUR, KIND};

pub struct Worked {
    pub jobs: usize,
    /// From the first job's start until the last worker has recorded everything.
    pub micros: u128,
    /// Of the largest worker.
    pub peak_kb: u64,
}

#[derive(Serialize, Deserialize)]
struct Summary {
    jobs: usize,
    first: Option<SystemTime>,
    last: SystemTime,
    peak_kb: u64,
}

pub async fn work(address: &Address, concurrency: usize) -> Result<()> {
    let seen = Arc::new((AtomicUsize::new(0), OnceLock::new()));
    let noted = seen.clone();
    let jobs = Jobs::new().handle(KIND, Options::new(), move |_| {
        noted.0.fetch_add(1, Ordering::Relaxed);
        noted.1.get_or_init(SystemTime::now);
        async { Ok(Outcome::Done) }
    });
    Worker::new(&address.connect().await?, jobs).concurrency(concurrency).stop_when_empty().run().await?;
    let (last, peak_kb) =
        (SystemTime::now(), jobline::Memory::of(std::process::id()).context("this needs Linux")?.peak);
    let summary = Summary { jobs: seen.0.load(Ordering::Relaxed), first: seen.1.get().copied(), last, peak_kb };
    println!("{}", serde_json::to_string(&summary)?);
    Ok(())
}

pub async fn run_processes(address: &Address, workers: usize, concurrency: usize) -> Result<Worked> {
    let worker = async |_| {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command.args(["--work", &serde_json::to_string(address)?, "--concurrency", &concurrency.to_string()]);
        let output = command.output().await?;
        serde_json::from_slice::<Summary>(&output.stdout)
            .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let summaries = futures_util::future::try_join_all((0..workers).map(worker)).await?;
    let first = summaries.iter().filter_map(|summary| summary.first).min().context("no job ran")?;
    let last = summaries.iter().map(|summary| summary.last).fold(first, SystemTime::max);
    Ok(Worked {
        jobs: summaries.iter().map(|summary| summary.jobs).sum(),
        micros: last.duration_since(first)?.as_micros(),
        peak_kb: summaries.iter().map(|summary| summary.peak_kb).max().unwrap_or(0),
    })
}

/// The longest time from dispatch to start among 50 jobs, each on a key of its own.
pub async fn delay_behind_parked_jobs(queue: &Queue) -> Result<Duration> {
    let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
    let jobs = Jobs::new().handle(KIND, Options::new(), |_| async { Ok(Outcome::Done) }).handle(
        "probe",
        Options::new(),
        move |_| {
            _ = started.send(Instant::now());
            async { Ok(Outcome::Done) }
        },
    );
    let mut delays = Vec::new();
    let probe = async {
        for key in 0..50 {
            tokio::time::sleep(Duration::from_millis(20)).await;
            let (job, began) = (NewJob::raw("probe", "0", Options::new()), Instant::now());
            if queue.dispatch(job.limit(Limit::rate(key.to_string(), 1, HOUR))).await.is_ok() {
                delays.extend(starts.recv().await.map(|started| started - began));
            }
        }
    };
    Worker::new(queue, jobs).run_until(probe).await?;
    anyhow::ensure!(delays.len() == 50, "a dispatch failed");
    Ok(delays.into_iter().max().unwrap_or_default())
}
