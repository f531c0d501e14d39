//! The peer of the `database` broker: River on the work of `jobline-bench plain`, with the same durable commits.
//! Run it under `DURABLE=1 scripts/with-servers`.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use jobline::sql::testing::TestDb;
use riverqueue::migrate::{PostgresMigrator, SqliteMigrator};
use riverqueue::sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use riverqueue::sqlx::{PgPool, SqlitePool};
use riverqueue::{Client, ClientBuilder, Job, JobArgs, QueueConfig, WorkContext, WorkOutcome, Workers};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

const BULK: usize = 1000;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 100_000)]
    jobs: usize,
    /// Jobs at once. Each number is tried.
    #[arg(long, value_delimiter = ',', default_value = "1000,5000")]
    concurrency: Vec<usize>,
}

/// 100 bytes of JSON.
#[derive(Clone, Debug, Serialize, Deserialize, JobArgs)]
#[river(kind = "nothing")]
struct Nothing {
    text: String,
}

#[derive(Default)]
struct Seen {
    jobs: AtomicUsize,
    first: OnceLock<Instant>,
    all: Notify,
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    println!("| Store | Jobs | At once | Submit, µs a job | Work, µs a job |\n|---|---|---|---|---|");
    for concurrency in args.concurrency {
        for store in TestDb::both().await {
            let name = if store.db.is_postgres() { "Postgres" } else { "Sqlite" };
            let figures = time(migrated(&store.url).await?, args.jobs, concurrency).await?;
            println!("| {name} | {} | {concurrency} | {figures} |", args.jobs);
        }
    }
    Ok(())
}

async fn migrated(url: &str) -> Result<ClientBuilder> {
    if url.starts_with("postgres") {
        let pool = PgPool::connect(url).await?;
        PostgresMigrator::new(pool.clone()).migrate_up().await?;
        return Ok(Client::builder(pool));
    }
    let options = url.parse::<SqliteConnectOptions>()?.synchronous(SqliteSynchronous::Full);
    let pool = SqlitePool::connect_with(options.busy_timeout(Duration::from_secs(120))).await?;
    SqliteMigrator::new(pool.clone()).migrate_up().await?;
    Ok(Client::builder(pool))
}

/// The work is timed from the first job's start until the client has recorded everything.
async fn time(builder: ClientBuilder, jobs: usize, concurrency: usize) -> Result<String> {
    let (seen, mut workers) = (Arc::new(Seen::default()), Workers::new());
    let noted = seen.clone();
    workers.add_fn(move |_: WorkContext, _: Job<Nothing>| {
        noted.first.get_or_init(Instant::now);
        if noted.jobs.fetch_add(1, Ordering::Relaxed) + 1 == jobs {
            noted.all.notify_one();
        }
        async { Ok::<_, Infallible>(WorkOutcome::Complete) }
    })?;
    // At its defaults, River fetches ten times a second at most.
    let eager = Duration::from_millis(1);
    let queue = QueueConfig::new(concurrency).with_fetch_cooldown(eager).with_fetch_poll_interval(eager);
    let client = builder.workers(workers).fetch_cooldown(eager).queue("default", queue).build()?;

    let began = Instant::now();
    for first in (0..jobs).step_by(BULK) {
        client.insert_many((first..jobs.min(first + BULK)).map(|_| Nothing { text: "x".repeat(89) })).await?;
    }
    let submit = began.elapsed();
    let mut running = client.start()?;
    seen.all.notified().await;
    running.stop().await?;
    let work = seen.first.get().map_or(Duration::ZERO, Instant::elapsed);
    let [submit, work] = [submit, work].map(|time| time.as_secs_f64() * 1e6 / jobs as f64);
    Ok(format!("{submit:.1} | {work:.1}"))
}
