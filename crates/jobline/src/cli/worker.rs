//! A worker's flags.

use std::future::pending;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use crate::bounds::check_name;
use crate::schedule::Schedules;
use crate::supervise::child;
use crate::{Backoff, DEFAULT, Error, Jobs, Options, Queue, Result, Seconds, Stopped, Worker, shutdown_signal};

const WEIGH_EVERY: Duration = Duration::from_millis(200);

/// The flags of `artisan queue:work`, and a few more.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct WorkerArgs {
    /// The connection to take jobs from
    #[arg(default_value = DEFAULT)]
    pub connection: String,
    /// Queues in strict order (high,default), or with weights (high:3,default:1) [default: all, in turn]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', value_parser = queue_and_weight)]
    queue: Vec<(String, Option<NonZeroU32>)>,
    /// The most jobs at once [default: 64, and one command per core]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,
    /// How long an attempt may take, for jobs that do not say; 0 is unlimited [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// The most attempts, for jobs that do not say; 0 is unlimited [default: 3]
    #[arg(long, value_name = "N")]
    tries: Option<u32>,
    /// The waits between attempts, as in 10,60, for jobs that do not say [default: 1, doubling up to an hour]
    #[arg(long, value_name = "SECONDS", value_delimiter = ',')]
    backoff: Vec<Seconds>,
    /// How often to look for jobs while idle. A new job also wakes the worker
    #[arg(long, value_name = "SECONDS", default_value = "1")]
    sleep: Seconds,
    /// Stop once the process holds more memory than this; 0 is unlimited
    #[arg(long, value_name = "MEGABYTES", default_value_t = 0)]
    memory: u64,
    /// Stop after this many jobs; 0 is unlimited
    #[arg(long, value_name = "N", default_value_t = 0)]
    max_jobs: u64,
    /// Stop after this long; 0 is unlimited
    #[arg(long, value_name = "SECONDS", default_value = "0")]
    max_time: Seconds,
    /// Run the next job, if there is one, and stop
    #[arg(long)]
    once: bool,
    /// Stop when no job is due. Jobs that a limit holds back are waited for
    #[arg(long)]
    stop_when_empty: bool,
    /// Restart gracefully whenever the program or its configuration changes
    #[arg(long, conflicts_with_all = ["once", "stop_when_empty"])]
    listen: bool,
}

fn queue_and_weight(text: &str) -> Result<(String, Option<NonZeroU32>)> {
    let (name, weight) = text.split_once(':').map_or((text, None), |(name, weight)| (name, Some(weight.trim())));
    check_name("the queue", name.trim())?;
    let weight = weight.map(str::parse).transpose();
    Ok((name.trim().into(), weight.map_err(|_| Error::Invalid("a weight is a whole number from 1".into()))?))
}

impl WorkerArgs {
    /// Whether the worker keeps running when it has nothing to do.
    pub fn is_daemon(&self) -> bool {
        !self.once && !self.stop_when_empty
    }

    /// A worker with these flags. It fires schedules only if it is a daemon.
    pub fn worker(&self, queue: &Queue, jobs: Jobs, schedules: &Schedules) -> Worker {
        let mut worker = match self.is_daemon() {
            true => schedules.worker(queue, jobs),
            false => Worker::new(queue, schedules.register(jobs)).stop_when_empty(),
        };
        if let Some(jobs) = self.concurrency {
            worker = worker.concurrency(jobs.get()).cores(jobs.get());
        }
        if let Some(jobs) = NonZeroU64::new(if self.once { 1 } else { self.max_jobs }) {
            worker = worker.max_jobs(jobs.get());
        }
        let worker = worker.connection(self.connection.trim()).defaults(self.defaults()).poll(self.sleep.0);
        if self.queue.iter().any(|(_, weight)| weight.is_some()) {
            worker.weighted(self.queue.iter().map(|(name, weight)| (name, weight.map_or(1, u32::from))))
        } else {
            worker.queues(self.queue.iter().map(|(name, _)| name))
        }
    }

    fn defaults(&self) -> Options {
        let options = self.tries.into_iter().fold(Options::new(), Options::tries);
        let options = self.timeout.into_iter().fold(options, |options, timeout| options.timeout(timeout.0));
        match &self.backoff[..] {
            [] => options,
            waits => options.backoff(Backoff::ladder(waits.iter().map(|wait| wait.0))),
        }
    }

    /// Runs the worker until a signal or a flag stops it, and then until its jobs have ended.
    ///
    /// With `--listen`, this program is run again as a child, and restarted when it or one of `watched` changes.
    pub async fn run(&self, worker: Worker, watched: &[PathBuf]) -> Result<()> {
        if self.listen && !child::is_child() {
            return super::listen::run(watched).await;
        }
        if self.memory > 0 && resident_megabytes().is_none() {
            return Err(Error::System("--memory needs /proc, which this system lacks".into()));
        }
        let signal = shutdown_signal()?;
        let stop = async {
            let why = tokio::select! {
                () = signal => "a signal came",
                () = child::orphaned() => "its supervisor is gone",
                () = self.out_of_time() => "--max-time has passed",
                () = self.out_of_memory() => "it is over --memory",
            };
            tracing::info!("the worker stops when its jobs have ended: {why}");
        };
        tracing::info!(connection = self.connection, pid = std::process::id(), "the worker has started");
        match worker.run_until(stop).await? {
            Stopped::Asked => tracing::info!("the worker has stopped"),
            Stopped::Restart => tracing::info!("the worker has stopped: a restart was asked for"),
            Stopped::Empty => tracing::info!("the worker has stopped: no job is due"),
            Stopped::MaxJobs => tracing::info!("the worker has stopped: it has run its number of jobs"),
        }
        Ok(())
    }

    async fn out_of_time(&self) {
        if self.max_time.0.is_zero() { pending().await } else { tokio::time::sleep(self.max_time.0).await }
    }

    async fn out_of_memory(&self) {
        if self.memory == 0 {
            return pending().await;
        }
        loop {
            tokio::time::sleep(WEIGH_EVERY).await;
            if resident_megabytes() > Some(self.memory) {
                return;
            }
        }
    }
}

fn resident_megabytes() -> Option<u64> {
    Some(crate::Memory::of(std::process::id())?.resident / 1024)
}
