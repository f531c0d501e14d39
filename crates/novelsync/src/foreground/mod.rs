//! Syncing while the user waits, with a worker inside the command.

mod bar;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use jobline::cli::printable;
use jobline::{JobId, Worker};
use jobs::{App, LONGEST_PATIENCE, Reason, Status, SyncOptions, Task};
use tokio::sync::oneshot;

use self::bar::Bar;

/// A retry that is further away is left to the next run.
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// The first looks come sooner, so that a sync with nothing to do ends at once.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Runs the steps of syncs until `work` ends. Jobs that are then running go back to the queue.
pub async fn with_worker<T>(app: &App, work: impl Future<Output = Result<T>>) -> Result<T> {
    let connections = app.fetcher.settings().connections.get() as usize;
    let worker = Worker::new(&app.queue, app.jobs()).queues(jobs::QUEUES).concurrency(2 * connections.max(32));
    let (stop, stopped) = oneshot::channel::<()>();
    let mut worker = tokio::spawn(worker.grace(Duration::ZERO).run_until(async { drop(stopped.await) }));
    let result = tokio::select! {
        result = work => result,
        ended = &mut worker => {
            ended??;
            bail!("the workers were told to restart; run the same command again to resume");
        }
    };
    drop(stop);
    worker.await??;
    if let Err(error) = app.deliver_news().await {
        eprintln!("warning: the news was not sent to the webhook: {error}");
    }
    app.queue.flush().await;
    result
}

/// Syncs one novel and shows the progress, until the task ends or has only distant retries left.
/// Ctrl-C cancels a task that this call started, so that it does not go on behind the next command.
pub async fn sync(app: &App, url: &str, recheck: bool) -> Result<Task> {
    let mut interrupted = Box::pin(jobline::shutdown_signal()?);
    let tasks = app.tasks();
    loop {
        let submitted = tasks.submit_with(url, SyncOptions { recheck, foreground: true }).await?;
        if submitted.held_back {
            tasks.cancel(submitted.id).await?;
            continue;
        }
        let task = tokio::select! {
            task = watch(app, submitted.id) => task?,
            () = &mut interrupted => {
                if !submitted.joined {
                    tasks.cancel(submitted.id).await?;
                }
                bail!("interrupted; what was fetched is stored, so run the same command again to resume");
            }
        };
        if task.finished_at.is_none() || !submitted.too_late {
            return Ok(task);
        }
    }
}

async fn watch(app: &App, id: JobId) -> Result<Task> {
    let (mut bar, mut pause) = (Bar::new(), Duration::from_millis(5));
    loop {
        let task = app.tasks().show(id).await?;
        if task.finished_at.is_some() {
            return Ok(task);
        }
        if is_out_of_reach(app, &task) {
            let early = app.tasks().report_early(id).await?;
            return Ok(Task { waiting: task.waiting, ..early });
        }
        bar.show(&task);
        tokio::time::sleep(pause).await;
        pause = (pause + pause / 4).min(LOOK_EVERY);
    }
}

fn is_out_of_reach(app: &App, task: &Task) -> bool {
    task.waiting.as_ref().is_some_and(|waiting| {
        // The end of a wait is rounded up to a whole second.
        let wait = waiting.until.unwrap_or_default().since(library::Time(app.queue.now() + 1000));
        match waiting.reason {
            Reason::Retry => wait > LONGEST_RETRY,
            Reason::SiteBusy => wait > LONGEST_PATIENCE,
            Reason::SiteAsked | Reason::OtherTasks => false,
        }
    })
}

/// Prints a task's warnings and gaps, and fails unless its book is whole.
pub fn report(task: &Task) -> Result<()> {
    task.warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
    task.gaps.iter().for_each(|gap| eprintln!("missing: {}: {}", printable(&gap.title), printable(&gap.reason)));
    if task.gap_count > task.gaps.len() {
        eprintln!("missing: {} more, which `novelsync show` lists", task.gap_count - task.gaps.len());
    }
    let stuck = task.waiting.as_ref().map(|waiting| waiting.cause.as_deref().unwrap_or("the site stays busy"));
    let failure = match (task.status, &task.error, task.gap_count) {
        (Status::Completed, ..) => return Ok(()),
        (Status::Cancelled, ..) => "the task was cancelled".into(),
        (_, Some(error), _) => format!("cannot sync {}: {error}", task.url),
        (_, None, 0) => format!("cannot sync {} for now: {}", task.url, stuck.unwrap_or("it did not end")),
        (_, None, 1) => "the book is incomplete, with 1 gap; run the same command later to try again".into(),
        (_, None, gaps) => format!("the book is incomplete, with {gaps} gaps; run the same command later to try again"),
    };
    Err(anyhow!(printable(&failure)))
}
