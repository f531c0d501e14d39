//! How soon a sync ends after two of its workers are killed and its Redis is wiped.

use std::collections::HashSet;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jobs::{Status, Task};
use testsite::{Book, Reply, Site};

use crate::installation::{Installation, Process, Stores};

const CHAPTERS: usize = 1500;
/// For each page, so that requests are in flight whenever a fault strikes.
const ANSWER: Duration = Duration::from_millis(30);

pub async fn run() -> Result<()> {
    let (installation, site) = (Installation::new(Stores { cluster: true }, 0.0).await?, Site::start().await);
    let (app, book) = (installation.open().await?, Book::new(CHAPTERS));
    let id = app.tasks().submit(&site.publish(book.clone()).url).await?.id;
    site.intercept(move |seen| Some(Reply::html(book.page(&seen.path)?).after(ANSWER)));
    let start = |_| Process::start(&mut installation.command("novelsync-worker")?);
    let mut workers = (0..4).map(start).collect::<Result<Vec<_>>>()?;
    let after = async |chapters: u64| -> Result<Task> {
        loop {
            let task = app.tasks().show(id).await?;
            if task.processed_items >= chapters || task.status.has_ended() {
                return Ok(task);
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    for chapters in [200, 500] {
        after(chapters).await?;
        drop(workers.pop());
    }
    ensure!(!after(700).await?.status.has_ended(), "the sync ended before the wipe");
    Process::measure(Command::new("redis-cli").args(["-u", &std::env::var("TEST_REDIS_URL")?, "FLUSHALL"])).await?;
    let wiped = Instant::now();

    let task = after(u64::MAX).await?;
    ensure!(task.status == Status::Completed && task.added == CHAPTERS, "the book is not whole: {task:?}");
    let (time, paths) = (wiped.elapsed(), site.take_paths());
    let again = paths.len() - paths.iter().collect::<HashSet<_>>().len();
    println!("whole {time:.1?} after the wipe; {again} of {} requests were repeats", paths.len());
    Ok(())
}
