//! Many sites at the default rate: how much of what they allow is used, and whether any gets more.

use std::time::{Duration, Instant};

use anyhow::Result;
use testsite::{Book, Reply};

use crate::installation::{Installation, Process, Stores, hosts};

/// Every tenth site takes this long over each page.
const SLOW: Duration = Duration::from_secs(3);
const WARM_UP: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 200)]
    hosts: u32,
    #[arg(long, default_value_t = 3)]
    workers: usize,
    /// How long to count requests for
    #[arg(long, default_value_t = 30)]
    seconds: u64,
    #[command(flatten)]
    stores: Stores,
}

pub async fn run(args: Args) -> Result<()> {
    let (installation, sites) = (Installation::new(args.stores, 1.0).await?, hosts(args.hosts).await?);
    let (app, book) = (installation.open().await?, Book::new(args.seconds as usize + 30));
    for (number, site) in sites.iter().enumerate() {
        if number % 10 == 0 {
            let book = book.clone();
            site.intercept(move |seen| Some(Reply::html(book.page(&seen.path)?).after(SLOW)));
        }
        app.tasks().submit(&site.publish(book.clone()).url).await?;
    }
    let start = |_| Process::start(&mut installation.command("novelsync-worker")?);
    let workers = (0..args.workers).map(start).collect::<Result<Vec<_>>>()?;
    let cpu = || workers.iter().map(Process::cpu).sum::<Result<Duration>>();
    tokio::time::sleep(WARM_UP).await;
    let (from, cpu_before) = (Instant::now(), cpu()?);
    tokio::time::sleep(Duration::from_secs(args.seconds)).await;
    let (window, cpu) = (from..Instant::now(), cpu()? - cpu_before);

    let (mut counted, mut gaps) = (0, Vec::new());
    for requests in sites.iter().map(|site| site.requests()) {
        counted += requests.iter().filter(|seen| window.contains(&seen.at)).count();
        gaps.extend(requests.windows(2).map(|pair| pair[1].at - pair[0].at));
    }
    gaps.sort();
    let allowed = f64::from(args.hosts) * (window.end - window.start).as_secs_f64();
    println!("{counted} requests, {:.1}% of those allowed; {cpu:.2?} of CPU", 100.0 * counted as f64 / allowed);
    let early = gaps.partition_point(|gap| *gap < Duration::from_secs(1));
    println!("{early} of {} came under a second after the last; the shortest gap was {:.1?}", gaps.len(), gaps[0]);
    Ok(())
}
