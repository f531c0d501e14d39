//! The processes under test: workers, and producers that accept work as an API server does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jobline::sql::Db;
use jobline::{Queue, Worker};
use tokio::sync::Semaphore;
use tokio::time::MissedTickBehavior;

use crate::ledger::{self, Event, Ledger};
use crate::work::{self, Unit};

const TICK: Duration = Duration::from_millis(20);
const CALLERS: u32 = 64;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    database: String,
    #[arg(long)]
    redis: Option<String>,
    #[arg(long)]
    ledger: PathBuf,
    #[arg(long, default_value_t = 10)]
    lease: u64,
    #[arg(long, default_value_t = 86_400)]
    retention: u64,
    /// A worker that knows one kind of job fewer.
    #[arg(long)]
    old: bool,
    /// A producer's first unit.
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// A producer's jobs a second.
    #[arg(long, default_value_t = 100)]
    rate: u64,
}

pub async fn connect(database: &str, redis: Option<&str>) -> jobline::Result<Queue> {
    redis
        .into_iter()
        .fold(Queue::builder(Db::connect(database).await?), |builder, url| builder.redis(url))
        .connect()
        .await
}

pub async fn work(args: Args) -> Result<()> {
    let (stop, queue) = (jobline::shutdown_signal()?, connect(&args.database, args.redis.as_deref()).await?);
    let worker = Worker::new(&queue, work::jobs(&Ledger::open(&args.ledger)?, args.old));
    worker
        .lease(Duration::from_secs(args.lease))
        .retention(Duration::from_secs(args.retention))
        .run_until(stop)
        .await?;
    Ok(())
}

pub async fn produce(args: Args) -> Result<()> {
    let (stop, queue) = (jobline::shutdown_signal()?, connect(&args.database, args.redis.as_deref()).await?);
    let (ledger, callers) = (Ledger::open(&args.ledger)?, Arc::new(Semaphore::new(CALLERS as usize)));
    let submit_steadily = async {
        let (mut ticks, mut owed) = (tokio::time::interval(TICK), 0.0);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for unit in (args.first..).map(Unit::plan) {
            while owed <= 0.0 {
                ticks.tick().await;
                owed += args.rate as f64 * TICK.as_secs_f64();
            }
            owed -= unit.steps.len() as f64;
            let (caller, queue, ledger) = (callers.clone().acquire_owned().await, queue.clone(), ledger.clone());
            tokio::spawn(async move {
                if let Err(error) = submit(&queue, &ledger, &unit).await {
                    eprintln!("refused: {error}");
                }
                drop(caller);
            });
        }
    };
    tokio::select! {
        () = stop => {}
        () = submit_steadily => {}
    }
    drop(callers.acquire_many(CALLERS).await);
    queue.flush().await;
    Ok(())
}

pub(crate) async fn submit(queue: &Queue, ledger: &Ledger, unit: &Unit) -> jobline::Result<()> {
    let asked = ledger::now();
    let dispatched = queue.submit(unit.work()).await?;
    ledger.note(Event::Accepted { unit: unit.number, id: dispatched.id, duplicate: dispatched.duplicate, asked });
    Ok(())
}
