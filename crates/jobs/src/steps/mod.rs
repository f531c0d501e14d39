//! One module per kind of job. Their names and payloads are stored, so old ones must stay readable.

mod chapter_content;
mod chapter_list;
mod check_due;
mod cover;
mod identity;
mod serial_check;
mod store_list;
mod sync_finish;
mod sync_task;

use std::time::Duration;

use jobline::{Backoff, JobId, Options, Run};

pub(crate) use chapter_content::ChapterContent;
pub(crate) use chapter_list::ChapterList;
pub(crate) use check_due::CheckDue;
pub(crate) use cover::Cover;
pub(crate) use serial_check::SerialCheck;
pub(crate) use store_list::StoreList;
pub(crate) use sync_finish::{SyncFinish, conclude};
pub(crate) use sync_task::SyncTask;

use crate::settings::RETRIES;
use crate::trouble::Trouble;

const SYNC_TASKS: &str = "sync-tasks";
const NOVEL_CHAPTERS: &str = "novel-chapters";
const CHAPTER_CONTENT: &str = "chapter-content";
const SERIAL_CHECKS: &str = "serial-checks";
/// Where the watchdog moves the jobs of a stuck task.
pub(crate) const RETRY: &str = "retry";

/// The queues that the steps of a sync wait on.
pub const QUEUES: [&str; 4] = [SYNC_TASKS, NOVEL_CHAPTERS, CHAPTER_CONTENT, RETRY];

fn task_of(run: &Run) -> Result<JobId, Trouble> {
    run.workflow().ok_or_else(|| Trouble::Final("this job runs only as a step of a task".into()))
}

fn options(queue: &'static str, timeout_seconds: u64) -> Options {
    Options::new()
        .queue(queue)
        .timeout(Duration::from_secs(timeout_seconds))
        .tries(RETRIES.len() as u32 + 1)
        .backoff(Backoff::seconds(RETRIES.map(u64::from)))
}
