//! Many followed novels, all unchanged: the cost of a round of checks, and of doing nothing.

use std::time::{Duration, Instant};

use anyhow::Result;
use jobline_sql::query;
use jobs::App;
use testsite::{Book, Site};

use crate::installation::{Installation, Process, Stores, hosts};

const IDLE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 100_000)]
    novels: u32,
    #[arg(long, default_value_t = 1000)]
    hosts: u32,
    /// Of each novel. All are really synced first, which takes most of the time
    #[arg(long, default_value_t = 3)]
    chapters: usize,
    #[command(flatten)]
    stores: Stores,
}

pub async fn run(args: Args) -> Result<()> {
    let (installation, sites) = (Installation::new(args.stores, 0.0).await?, hosts(args.hosts).await?);
    let app = installation.open().await?;
    let began = Instant::now();
    fill(&installation, &app, &sites, &args).await?;
    println!("synced {} novels in {:.1?}", args.novels, began.elapsed());
    sites.iter().for_each(|site| drop(site.take_paths()));

    // An hour passes, and every check is due. The round runs at the default rate.
    query("UPDATE list_pages SET fetched_at = fetched_at - 3600000").run(app.queue.db()).await?;
    query("UPDATE novels SET next_check_at = 1, checked_at = NULL").run(app.queue.db()).await?;
    let installation = installation.at_rate(1.0);
    let service = Process::start(installation.command("novelsync")?.args(["serve", "--listen", "127.0.0.1:0"]))?;
    let began = Instant::now();
    until_at_most(&app, "SELECT COUNT(*) FROM novels WHERE checked_at IS NULL", 0).await?;
    let (time, cpu) = (began.elapsed(), service.cpu()?);
    let requests: usize = sites.iter().map(|site| site.take_paths().len()).sum();
    println!("a round: {requests} requests besides robots.txt, {time:.1?}, {:.2?} of CPU each", cpu / args.novels);

    tokio::time::sleep(IDLE).await;
    let share = 100.0 * (service.cpu()? - cpu).div_duration_f64(IDLE);
    println!("idle afterwards: {share:.2}% of a core, {:.0} MB", service.megabytes("VmRSS")?);
    Ok(())
}

async fn fill(installation: &Installation, app: &App, sites: &[Site], args: &Args) -> Result<()> {
    let _worker = Process::start(&mut installation.command("novelsync-worker")?)?;
    let unfinished = "SELECT COUNT(*) FROM jobline_workflows WHERE finished_at IS NULL";
    for (number, site) in (0..args.novels).zip(sites.iter().cycle()) {
        let book = Book { path: format!("/book/{number}/"), ..Book::new(args.chapters) };
        app.tasks().submit(&site.publish(book).url).await?;
        if number % 500 == 0 {
            until_at_most(app, unfinished, 500).await?;
        }
    }
    until_at_most(app, unfinished, 0).await
}

async fn until_at_most(app: &App, count: &'static str, most: i64) -> Result<()> {
    while query(count).one::<(i64,)>(app.queue.db()).await?.0 > most {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    Ok(())
}
