//! A steady load with no faults, to show that nothing grows.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jobline::sql::query;
use jobline::{FailedFilter, Queue};

use crate::fleet::{self, Fleet, Launch, PRODUCERS};
use crate::ledger::Ledger;
use crate::stores::{Store, Stores};

const GAUGES: [&str; 6] = ["workers' MB", "producers' MB", "connections", "Redis keys", "Redis KB", "rows"];
const SAMPLE_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// Jobs submitted each second.
    #[arg(long, default_value_t = 300)]
    rate: usize,
}

/// Runs on Redis and Postgres, with finished work kept for 30 seconds.
pub async fn soak(args: Args) -> Result<()> {
    let folder = fleet::new_folder()?;
    let stores = Stores::start(Store::Redis, folder.path(), false).await?;
    let queue = stores.queue().await?;
    Ledger::open(&fleet::ledger_path(folder.path()))?;
    let arguments = vec!["--retention=30".into(), format!("--rate={}", args.rate / PRODUCERS)];
    let fleet = Fleet::new(Launch { folder: folder.path().into(), urls: stores.direct.clone(), arguments }, 2, 1);
    fleet.keep_up(true)?;
    let (began, mut samples) = (Instant::now(), Vec::new());
    while began.elapsed() < Duration::from_secs(60 * args.minutes) {
        tokio::time::sleep(SAMPLE_EVERY).await;
        // Failed jobs are kept until someone deals with them.
        queue.forget_failed(&FailedFilter::default()).await?;
        samples.push(sample(&stores, &queue, &fleet).await?);
    }
    println!(
        "{} jobs done\nMeans over each fifth of the run:",
        queue.totals().await?.iter().map(|stats| stats.done).sum::<i64>()
    );
    let mut grew: Vec<&str> = Vec::new();
    for (gauge, name) in GAUGES.iter().enumerate() {
        let mean = |fifth: &[[u64; 6]]| fifth.iter().map(|sample| sample[gauge]).sum::<u64>() / fifth.len() as u64;
        let means: Vec<_> = samples.chunks(samples.len().div_ceil(5)).map(mean).collect();
        println!("{name}: {means:?}");
        // The first fifth is the warm-up.
        grew.extend(means.get(1).zip(means.last()).filter(|(early, late)| **late > **early * 5 / 4 + 5).map(|_| *name));
    }
    ensure!(grew.is_empty(), "these grew: {grew:?}");
    Ok(())
}

async fn sample(stores: &Stores, queue: &Queue, fleet: &Fleet) -> Result<[u64; 6]> {
    let mut megabytes = [0, 0];
    for (sum, members) in megabytes.iter_mut().zip([&fleet.workers, &fleet.producers]) {
        for member in members {
            let pid = member.lock().await.pid().context("a process has ended")?;
            *sum += jobline::Memory::of(pid).context("a process has ended")?.resident / 1024;
        }
    }
    let redis = stores.redis.as_ref().context("no Redis")?.lock().await;
    let (info, keys) = (redis.ask("INFO").await?, redis.ask("DBSIZE").await?.parse()?);
    let tables = ["steps", "workflows", "keys", "outbox", "failed"]
        .map(|table| format!("(SELECT COUNT(*) FROM jobline_{table})"));
    let select = query(format!("SELECT (SELECT COUNT(*) FROM pg_stat_activity), {}", tables.join(" + ")));
    let (backends, rows): (i64, i64) = select.one(queue.db()).await?;
    let connections = backends as u64 + number_after(&info, "connected_clients:")?;
    Ok([megabytes[0], megabytes[1], connections, keys, number_after(&info, "used_memory:")? / 1024, rows as u64])
}

fn number_after(text: &str, label: &str) -> Result<u64> {
    Ok(text
        .split(label)
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next())
        .with_context(|| format!("no {label}"))?
        .parse()?)
}
