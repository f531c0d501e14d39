//! `queue failed`, `retry`, `forget` and `flush`.

use serde_json::json;

use super::output::{Output, count, table, time};
use crate::{Error, FailedFilter, FailedJob, JobId, Queue, Result, Retried, Seconds};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List failed jobs, newest first, or show one whole
    Failed {
        /// A job to show, or a workflow whose failed steps to list
        id: Option<JobId>,
        #[command(flatten)]
        filter: Filter,
        /// The most to list
        #[arg(long, default_value_t = 1000, value_name = "N")]
        limit: u32,
        /// How many of the newest to leave out
        #[arg(long, default_value_t = 0, value_name = "N")]
        offset: u32,
    },
    /// Queue failed jobs again, with fresh attempts
    #[command(arg_required_else_help = true)]
    Retry {
        /// Ids of jobs or workflows, or "all"
        #[arg(value_name = "ID|all")]
        ids: Vec<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Delete these failed jobs
    Forget {
        /// Ids of jobs or workflows
        #[arg(required = true, value_name = "ID")]
        ids: Vec<JobId>,
    },
    /// Delete all failed jobs, or those that the filters match
    Flush(Filter),
}

#[derive(clap::Args, Default, PartialEq)]
pub(super) struct Filter {
    /// Only jobs on this queue
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// Only jobs of this kind
    #[arg(long, value_name = "NAME")]
    kind: Option<String>,
    /// Only jobs that failed at least this long ago, as in 30m, 12h or 7d
    #[arg(long, value_name = "AGE")]
    older_than: Option<Seconds>,
    /// Only jobs that failed less than this long ago
    #[arg(long, value_name = "AGE")]
    newer_than: Option<Seconds>,
    /// Only jobs with this text in their kind, or near the start of their error or payload
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl Filter {
    fn with(&self, id: Option<JobId>) -> FailedFilter {
        let (queue, kind, search) = (self.queue.clone(), self.kind.clone(), self.search.clone());
        let [older_than, newer_than] = [self.older_than, self.newer_than].map(|age| age.map(|age| age.0));
        FailedFilter { id, queue, kind, older_than, newer_than, search }
    }

    /// One filter for each id, or one for all. An unknown id is an error before anything has changed.
    async fn each(&self, queue: &Queue, ids: &[JobId]) -> Result<Vec<FailedFilter>> {
        for id in ids {
            if queue.count_failed(&self.with(Some(*id))).await? == 0 {
                return Err(Error::Invalid(format!("no failed job has the id {id}")));
            }
        }
        Ok(if ids.is_empty() { vec![self.with(None)] } else { ids.iter().map(|id| self.with(Some(*id))).collect() })
    }
}

impl Command {
    pub async fn run(self, queue: &Queue, output: Output) -> Result<()> {
        match self {
            Self::Failed { id, filter, limit, offset } => {
                if let Some(id) = id
                    && let Some(job) = queue.failed_job(id).await?
                {
                    return output.print(&job, whole);
                }
                list(queue, &filter.each(queue, id.as_slice()).await?[0], offset, limit, output).await
            }
            Self::Retry { ids, filter } => {
                let ids = match &ids[..] {
                    [] if filter == Filter::default() => return Err(Error::Invalid("give ids, or \"all\"".into())),
                    [all] if all.trim().eq_ignore_ascii_case("all") => Vec::new(),
                    ids => ids.iter().map(|id| id.parse()).collect::<Result<_>>()?,
                };
                retry(queue, filter.each(queue, &ids).await?, output).await
            }
            Self::Forget { ids } => forget(queue, Filter::default().each(queue, &ids).await?, output).await,
            Self::Flush(filter) => forget(queue, vec![filter.with(None)], output).await,
        }
    }
}

async fn list(queue: &Queue, filter: &FailedFilter, offset: u32, limit: u32, output: Output) -> Result<()> {
    let jobs = queue.failed_jobs(filter, offset, limit).await?;
    output.print(&jobs, |jobs| {
        let rows = jobs.iter().cloned().map(|job| {
            [job.id.to_string(), job.queue, job.kind, job.attempts.to_string(), time(job.failed_at), job.error]
        });
        table(["id", "queue", "kind", "attempts", "failed", "error"], rows, "No failed jobs.")
    })?;
    let (shown, total) = (jobs.len() as u64, queue.count_failed(filter).await?);
    if shown < total {
        eprintln!("Showing {shown} of {total}; see --limit and --offset.");
    }
    Ok(())
}

fn whole(job: &FailedJob) -> String {
    let (FailedJob { id, queue, kind, attempts, error, payload, .. }, failed) = (job, time(job.failed_at));
    format!(
        "Id:       {id}\nQueue:    {queue}\nKind:     {kind}\nAttempts: {attempts}\nFailed:   {failed}\n\n\
         Payload:\n{payload}\n\nError:\n{error}"
    )
}

pub(super) async fn retry(queue: &Queue, filters: Vec<FailedFilter>, output: Output) -> Result<()> {
    let mut sum = Retried::default();
    for filter in filters {
        let Retried { retried, refused } = queue.retry_failed(&filter).await?;
        sum = Retried { retried: sum.retried + retried, refused: sum.refused + refused };
    }
    output.print(&sum, |sum| format!("Queued {} again.", count(sum.retried, "job")))?;
    if sum.refused > 0 {
        let why = "the workflow was cancelled, or newer work holds the unique key";
        return Err(Error::Invalid(format!("{} could not be retried: {why}", count(sum.refused, "job"))));
    }
    Ok(())
}

async fn forget(queue: &Queue, filters: Vec<FailedFilter>, output: Output) -> Result<()> {
    let mut deleted = 0;
    for filter in filters {
        deleted += queue.forget_failed(&filter).await?;
    }
    output.print(&json!({ "deleted": deleted }), |_| format!("Deleted {}.", count(deleted, "failed job")))
}
