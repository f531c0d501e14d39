//! Many followed novels, all unchanged: the cost of a round of checks, and of doing nothing.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jobline_sql::{Db, Rows, query};
use testsite::{Book, Reply, Site};

use crate::installation::{Installation, Process, Stores, hosts};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 100_000)]
    novels: u32,
    #[arg(long, default_value_t = 1000)]
    hosts: u32,
    /// On each novel's page
    #[arg(long, default_value_t = 20)]
    chapters: usize,
    /// Sites give no ETag, so that every check reads a whole page
    #[arg(long)]
    no_etags: bool,
    /// How many seconds to watch the idle service for; its slowest duty comes once a minute
    #[arg(long, default_value_t = 60)]
    idle: u64,
    #[command(flatten)]
    stores: Stores,
}

pub async fn run(args: Args) -> Result<()> {
    let (installation, sites) = (Installation::new(args.stores, 0.0).await?, hosts(args.hosts).await?);
    let db = installation.open().await?.queue.db().clone();
    let book = Book::new(args.chapters);
    sites.iter().for_each(|site| serve_copies(site, &book, !args.no_etags));
    let first = sites[0].url(&book.path);
    Process::measure(installation.command("novelsync")?.args(["add", &first])).await?;
    let others = (2..=args.novels).zip(sites.iter().cycle().skip(1));
    copy_novel(&db, &first, others.map(|(number, site)| site.url(&format!("/book/{number}/"))).collect()).await?;
    sites[0].take_paths();

    // An hour passes, and every check is due. The round runs at the default rate.
    query("UPDATE list_pages SET fetched_at = fetched_at - 3600000 WHERE novel_id = 1").run(&db).await?;
    query("UPDATE novels SET next_check_at = 1, checked_at = NULL WHERE id = 1").run(&db).await?;
    let installation = installation.at_rate(1.0);
    let service = Process::start(installation.command("novelsync")?.args(["serve", "--listen", "127.0.0.1:0"]))?;
    until_none(&db, "SELECT id FROM novels WHERE id = 1 AND next_check_at = 1").await?;
    let began = Instant::now();
    until_none(&db, "SELECT id FROM novels WHERE checked_at IS NULL ORDER BY id DESC LIMIT 1").await?;
    let (time, cpu, peak) = (began.elapsed(), service.cpu()?, service.peak_megabytes()?);
    let requests: usize = sites.iter().map(|site| site.take_paths().len()).sum();
    ensure!(requests == args.novels as usize, "{} checks took {requests} requests besides robots.txt", args.novels);
    println!("{requests} checks of one request: {time:.1?}, {:.2?} of CPU each, {peak:.0} MB", cpu / args.novels);

    let idle = Duration::from_secs(args.idle);
    tokio::time::sleep(idle).await;
    let share = 100.0 * (service.cpu()? - cpu).div_duration_f64(idle);
    println!("idle afterwards: {share:.2}% of a core, {:.0} MB", service.megabytes()?);
    Ok(())
}

/// Serves the book's page under every number.
fn serve_copies(site: &Site, book: &Book, tagged: bool) {
    let (page, path) = (book.page(&book.path).unwrap_or_default(), book.path.clone());
    site.publish(book.clone());
    site.intercept(move |seen| {
        let reply = seen.path.ends_with('/').then(|| Reply::html(page.replace(&path, &seen.path)))?;
        Some(if tagged { reply.header("etag", "\"unchanged\"") } else { reply })
    });
}

/// Copies all that a check reads of the first novel to other addresses, as it was an hour ago.
async fn copy_novel(db: &Db, first: &str, urls: Vec<String>) -> Result<()> {
    let columns = "uid, title, language, finished, chapters, added_at, updated_at, synced_at, full_pass_at";
    for urls in urls.chunks(10_000) {
        let novels = query(format!(
            "INSERT INTO novels (url, next_check_at, {columns}) SELECT r.url, 1, {columns} FROM $rows, novels WHERE id = 1"
        ));
        let (last,): (i64,) = query("SELECT MAX(id) FROM novels").one(db).await?;
        novels.rows(Rows::new().column("url", urls)).run(db).await?;
        let pages = query(
            "INSERT INTO list_pages (novel_id, number, fetched_at, content)
             SELECT n.id, p.number, p.fetched_at - 3600000, replace(p.content, $1, n.url)
             FROM novels n, list_pages p WHERE p.novel_id = 1 AND n.id > $2",
        );
        pages.bind(first).bind(last).run(db).await?;
    }
    Ok(())
}

async fn until_none(db: &Db, select: &'static str) -> Result<()> {
    while query(select).optional::<(i64,)>(db).await?.is_some() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    Ok(())
}
