//! Every page, over a long queue, many failed jobs and a large library.

use std::time::Instant;

use anyhow::{Context, Result};
use document::Document;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobline::{Batch, Chain, FailedFilter, Job, JobResult, Jobs, NewJob, Outcome, Queue, Run};
use library::{Info, LAST_ROUND, Library, Link, List};
use serde::{Deserialize, Serialize};
use testsite::{Chapter, Language};

use crate::installation::{Installation, Stores};
use crate::server::Server;

const REQUESTS: usize = 11;
const LONG_BOOK: usize = 5000;
const QUEUES: [&str; 4] = ["mail", "images", "reports", "default"];

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 1_000_000)]
    waiting: usize,
    #[arg(long, default_value_t = 100_000)]
    failed: usize,
    #[arg(long, default_value_t = 10_000)]
    novels: usize,
    #[command(flatten)]
    stores: Stores,
}

#[derive(Serialize, Deserialize)]
struct Doomed(String);

impl Job for Doomed {
    const NAME: &'static str = "doomed";
    type Context = ();

    async fn run(&self, _: &(), _: &Run) -> JobResult {
        Ok(Outcome::give_up(format!("the mail server refused the message for {}", self.0)))
    }
}

pub async fn run(args: Args) -> Result<()> {
    let installation = Installation::new(args.stores, 0.0).await?;
    let app = installation.open().await?;
    let mut paths = fill_library(&app.library, args.novels).await?;
    paths.extend(fill_queue(&app.queue, &args).await?);
    paths.push(format!("/tasks/{}", app.tasks().submit("http://127.0.0.1:1/book").await?.id));
    app.queue.flush().await;

    let server = Server::start(&installation).await?;
    println!("{:>8} {:>8} {:>6}", "median", "worst", "KB");
    for path in paths {
        let (mut times, mut size) = (Vec::new(), 0);
        for _ in 0..REQUESTS {
            let began = Instant::now();
            size = server.get(&path).await?.len();
            times.push(began.elapsed());
        }
        times.sort();
        println!("{:>8.1?} {:>8.1?} {:>6} {path}", times[REQUESTS / 2], times[REQUESTS - 1], size / 1000);
    }
    Ok(())
}

/// Gives the paths to time. Only one of the novels has chapters.
async fn fill_library(library: &Library, novels: usize) -> Result<Vec<String>> {
    let save = async |number: usize| {
        let (url, title) = (format!("https://books.example/{number}"), format!("The Lantern Road, Book {number}"));
        library.save_novel(&[&url], &url, &Info { title, language: "en".into(), ..Info::default() }).await
    };
    stream::iter(1..novels).map(save).buffer_unordered(8).try_for_each(async |_| Ok(())).await?;

    let novel = save(0).await?.id;
    let link = |number| {
        let (url, title) = (format!("https://books.example/0/{number}"), format!("Chapter {number}"));
        Link { key: url.clone(), url, title, volume: None, stamp: None, locked: false }
    };
    let list = List { links: (1..=LONG_BOOK).map(link).collect(), complete: true, recheck: 0 };
    let chapters = library.apply_list(novel, &list).await?;
    let store = async |(index, chapter)| {
        let text = Document::from_paragraphs(Chapter::new(Language::English, index + 1).paragraphs);
        anyhow::Ok(library.store_chapter(&library.target(chapter).await?.context("no chapter")?, text, None).await?)
    };
    stream::iter(chapters.iter().copied().enumerate()).map(store).buffer_unordered(64).try_collect::<()>().await?;
    library.settle(novel, LAST_ROUND).await?;

    let last_page = format!("/?order=title&offset={}", novels.saturating_sub(60));
    let reading = format!("/novels/{novel}/chapters/{}", chapters[LONG_BOOK / 2]);
    Ok(vec!["/".into(), "/?search=lantern".into(), last_page, format!("/novels/{novel}?at={LONG_BOOK}"), reading])
}

/// Gives the paths to time. A tenth of the waiting jobs are one batch.
async fn fill_queue(queue: &Queue, args: &Args) -> Result<Vec<String>> {
    let job = |number: usize| NewJob::from(Doomed(format!("reader {number:090}"))).queue(QUEUES[number % QUEUES.len()]);
    queue.dispatch_all((0..args.failed).map(job)).await?;
    jobline::testing::drain(queue, &Jobs::new().register::<Doomed>(())).await;
    let failed = queue.failed_jobs(&FailedFilter::default(), 0, 1).await?.pop().context("no job failed")?.id;

    let batch = queue.dispatch(Batch::new((0..args.waiting / 10).map(job))).await?;
    let chain = queue.dispatch(Chain::of((0..100).map(job))).await?;
    for first in (args.waiting / 10..args.waiting).step_by(50_000) {
        queue.dispatch_all((first..args.waiting).take(50_000).map(job)).await?;
    }
    let last_page = format!("/failed?offset={}", args.failed.saturating_sub(50));
    let by_id = [format!("/failed/{failed}"), format!("/workflows/{batch}"), format!("/workflows/{chain}")];
    let lists = ["", "/queues", "/workers", "/workflows", "/schedules", "/limits", "/failed", &last_page];
    let searches = ["/failed?queue=mail", "/failed?search=refused", "/failed?search=nowhere"];
    let pages = lists.into_iter().chain(searches).chain(by_id.iter().map(String::as_str));
    Ok(pages.map(|page| format!("/dashboard{page}")).chain(["/metrics".into()]).collect())
}
