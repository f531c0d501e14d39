//! One run of the ledger: work and faults, then calm until the queue is empty, then the check.

use std::cell::Cell;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fastrand::Rng;
use futures_util::{StreamExt, TryStreamExt};
use jobline::Queue;
use tokio::time::sleep;

use crate::check::{self, Record};
use crate::faults::{self, Saboteur};
use crate::fleet::{self, Fleet, Launch, PRODUCERS};
use crate::ledger::{Entry, Event, Ledger, Tail};
use crate::stores::{Store, Stores};
use crate::work::Unit;

const LOOK: Duration = Duration::from_millis(200);
/// With no fault and no progress for this long, what is left is stuck.
const STUCK: Duration = Duration::from_secs(60);
const FAULTS_AT_ONCE: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value = "redis")]
    store: Store,
    /// Work is submitted until this many jobs are accepted, and the faults are over.
    #[arg(long, default_value_t = 1_000_000)]
    jobs: usize,
    #[arg(long, default_value_t = 1000)]
    faults: usize,
    /// Fixes the work and the order of faults. Timing still varies.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Jobs submitted each second.
    #[arg(long, default_value_t = 2000)]
    rate: usize,
    /// The least milliseconds between faults, which are spread evenly over the jobs.
    #[arg(long, default_value_t = 200)]
    pause: u64,
    #[arg(long, default_value_t = 3)]
    workers: usize,
    /// Workers' leases, in seconds.
    #[arg(long, default_value_t = 10)]
    lease: u64,
    /// Keep the SQL store on a small file system, and fill it now and then. Needs root.
    #[arg(long)]
    small_disk: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let (mut folder, began) = (fleet::new_folder()?, Instant::now());
    let stores = Stores::start(args.store, folder.path(), args.small_disk).await?;
    let queue = stores.queue().await?;
    let entries = work_under_faults(&args, &stores, &queue, folder.path()).await?;
    let verdict = check::check(&entries, &Record::read(&queue).await?);
    println!("{:?}, seed {}, {:.0?}\n{verdict}", args.store, args.seed, began.elapsed());
    let log = std::fs::read_to_string(fleet::log_path(folder.path()))?;
    let complaint =
        log.lines().find(|line| line.contains("refused:") || line.contains("database:")).filter(|_| args.faults == 0);
    if !verdict.violations.is_empty() || complaint.is_some() {
        folder.disable_cleanup(true);
        bail!(
            "{}; the ledger and the log are in {}",
            complaint.unwrap_or("the promise was broken"),
            folder.path().display()
        );
    }
    Ok(())
}

async fn work_under_faults(args: &Args, stores: &Stores, queue: &Queue, folder: &Path) -> Result<Vec<Entry>> {
    let (ledger, mut tail) = (Ledger::open(&fleet::ledger_path(folder))?, Tail::open(&fleet::ledger_path(folder))?);
    let arguments = vec![format!("--lease={}", args.lease), format!("--rate={}", args.rate / PRODUCERS)];
    let fleet =
        Fleet::new(Launch { folder: folder.into(), urls: stores.urls.clone(), arguments }, args.workers, args.seed);
    let saboteur = Saboteur { stores, fleet: &fleet, queue, ledger: &ledger, lease: Duration::from_secs(args.lease) };
    let (mut entries, started, faults_over) = (Vec::new(), Cell::new(0), Cell::new(false));

    let inject = async {
        let mut random = Rng::with_seed(args.seed);
        let schedule = faults::schedule(stores, args.faults, &mut random);
        let paced = futures_util::stream::iter(schedule).enumerate().then(async |(index, fault)| {
            sleep(Duration::from_millis(args.pause)).await;
            // Spread over the work. Unless that is stuck, which the check will show.
            let waiting = Instant::now();
            while started.get() < index * args.jobs / args.faults && waiting.elapsed() < STUCK {
                sleep(LOOK).await;
            }
            Ok(fault)
        });
        paced.try_for_each_concurrent(FAULTS_AT_ONCE, |fault| saboteur.inject(fault, random.u64(..))).await?;
        faults_over.set(true);
        anyhow::Ok(())
    };
    let produce = async {
        let mut accepted = 0;
        while accepted < args.jobs || !faults_over.get() {
            fleet.keep_up(true)?;
            sleep(LOOK).await;
            let new = tail.read_new()?;
            accepted += new.iter().map(jobs_accepted).sum::<usize>();
            started
                .set(started.get() + new.iter().filter(|entry| matches!(entry.event, Event::Started { .. })).count());
            entries.extend(new);
        }
        Ok(())
    };
    tokio::try_join!(inject, produce)?;
    fleet::stop(&fleet.producers).await?;

    // The upgrade is completed, since an old worker might otherwise keep drawing the jobs that it cannot run.
    for worker in &fleet.workers {
        if std::mem::take(&mut worker.lock().await.old) {
            fleet::stop(std::slice::from_ref(worker)).await?;
        }
    }
    let mut progressed = Instant::now();
    while progressed.elapsed() < STUCK && !check::is_calm(queue).await.unwrap_or(false) {
        fleet.keep_up(false)?;
        sleep(LOOK).await;
        let new = tail.read_new()?;
        progressed = if new.is_empty() { progressed } else { Instant::now() };
        entries.extend(new);
    }
    fleet::stop(&fleet.workers).await?;
    // One last worker, which no fault touches, removes the sessions of any that died as they stopped.
    jobline::testing::drain(queue, &jobline::Jobs::new()).await;
    entries.extend(tail.read_new()?);
    Ok(entries)
}

fn jobs_accepted(entry: &Entry) -> usize {
    match entry.event {
        Event::Accepted { unit, duplicate: false, .. } => Unit::plan(unit).steps.len(),
        _ => 0,
    }
}
