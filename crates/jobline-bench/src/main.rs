//! Times each feature of the queue at two sizes, on each store. Run it under `DURABLE=1 scripts/with-servers`.
//!
//! Each case submits everything to empty stores, and then worker processes work until nothing is left.

mod store;
mod worker;
mod workloads;

use std::time::Instant;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use store::{Address, Store};
use workloads::Workload;

#[derive(Parser)]
struct Args {
    /// What to time. The default is everything.
    workloads: Vec<Workload>,
    /// Where. The default is everywhere.
    #[arg(long, value_delimiter = ',')]
    store: Vec<Store>,
    /// Numbers of jobs, in place of each workload's own.
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<usize>,
    /// Numbers of worker processes.
    #[arg(long, value_delimiter = ',', default_value = "1")]
    workers: Vec<usize>,
    /// Jobs at once in each worker.
    #[arg(long, default_value_t = 1000)]
    concurrency: usize,
    /// Be a worker on these stores.
    #[arg(long, hide = true)]
    work: Option<String>,
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(address) = &args.work {
        return worker::work(&serde_json::from_str(address)?, args.concurrency).await;
    }
    println!(
        "| Workload | Store | Jobs | Workers | Submit, µs a job | Work, µs a job | Worker, MB |\n|---|---|---|---|---|---|---|"
    );
    for workload in or_all(&args.workloads) {
        for store in or_all(&args.store) {
            for jobs in if args.jobs.is_empty() { workload.sizes().to_vec() } else { args.jobs.clone() } {
                for workers in &args.workers {
                    let figures = time(*workload, *store, jobs, *workers, args.concurrency).await?;
                    println!("| {workload:?} | {store:?} | {jobs} | {workers} | {figures} |");
                }
            }
        }
    }
    Ok(())
}

async fn time(workload: Workload, store: Store, jobs: usize, workers: usize, concurrency: usize) -> Result<String> {
    let (address, _kept) = Address::empty(store).await;
    let queue = address.connect().await?;
    workload.prepare(&queue, jobs).await?;
    let began = Instant::now();
    workload.submit(&queue, jobs).await?;
    let submit = began.elapsed().as_secs_f64() * 1e6 / jobs as f64;
    queue.flush().await;
    if workload == Workload::Parked {
        let delay = worker::delay_behind_parked_jobs(&queue).await?;
        queue.clear(jobline::DEFAULT).await?;
        return Ok(format!("{submit:.1} | another key's job starts after {delay:.1?} at worst |"));
    }
    let worked = worker::run_processes(&address, workers, concurrency).await?;
    anyhow::ensure!(worked.jobs == jobs, "{} of {jobs} jobs ran", worked.jobs);
    Ok(format!("{submit:.1} | {:.1} | {}", worked.micros as f64 / jobs as f64, worked.peak_kb / 1024))
}
