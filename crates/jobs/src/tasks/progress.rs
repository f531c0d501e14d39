//! Where a task stands.

use std::time::Duration;

use fetch::host_of;
use jobline::{Activity, JobId, State, StepFilter, WorkflowInfo};
use library::{NovelId, Time};
use serde::Serialize;
use url::Url;
use utoipa::ToSchema;

use super::{About, Error, Findings, Gap, NAME, Tasks};
use crate::pace;
use crate::trouble::LONGEST_PATIENCE;

/// A task that moved this recently waits for nothing, and finding out why one waits reads all its steps.
const MOVING: Duration = Duration::from_millis(300);

/// One sync of one novel.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Task {
    /// Its id.
    pub id: JobId,
    /// The book's page.
    pub url: String,
    /// Where it stands.
    pub status: Status,
    /// Known once the book's page has been read.
    #[schema(value_type = Option<i64>)]
    pub novel_id: Option<NovelId>,
    /// Likewise.
    pub title: Option<String>,
    /// Chapters that have been fetched, or have failed for good.
    pub processed_items: u64,
    /// Chapters to fetch. Those that are stored already do not count.
    pub total_items: u64,
    /// From 0 to 100.
    pub progress_percentage: u8,
    /// Why nothing is happening, if that is so.
    pub waiting: Option<Waiting>,
    /// Why it failed.
    pub error: Option<String>,
    /// How many chapters got their first text. This and what follows is known at the end.
    pub added: usize,
    /// How many got a new version.
    pub edited: usize,
    /// How many things the book lacks.
    pub gap_count: usize,
    /// The first 200 of them.
    pub gaps: Vec<Gap>,
    /// What is doubtful, though nothing is missing for it.
    pub warnings: Vec<String>,
    /// When it was submitted.
    #[schema(value_type = String)]
    pub created_at: Time,
    /// When it ended.
    #[schema(value_type = Option<String>)]
    pub finished_at: Option<Time>,
}

/// Where a task stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// No worker has started on it.
    Pending,
    /// It is under way.
    Processing,
    /// The book is whole.
    Completed,
    /// The book has gaps.
    Incomplete,
    /// The book's page or its list could not be read.
    Failed,
    /// It was stopped.
    Cancelled,
}

/// Why a task stands still.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Waiting {
    /// What it waits for.
    pub reason: Reason,
    /// When it goes on, if that is known.
    #[schema(value_type = Option<String>)]
    pub until: Option<Time>,
    /// The error that a retry follows.
    pub cause: Option<String>,
}

/// What a task waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// As many tasks run as may, on its host or in all.
    OtherTasks,
    /// The site asked for a pause of this length.
    SiteAsked,
    /// The site refused a request as one too many, without saying how long to wait.
    SiteBusy,
    /// Only retries are left.
    Retry,
}

impl Status {
    /// Whether nothing more will happen, unless a failed job is retried.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Pending | Self::Processing)
    }
}

impl Tasks<'_> {
    /// One task. If its URL led to another task's book, this shows how that one is doing.
    pub async fn show(self, id: JobId) -> Result<Task, Error> {
        let (workflow, findings) = self.find(id).await?;
        Ok(Task { id, ..self.describe(workflow, findings).await? })
    }

    pub(super) async fn find(self, mut id: JobId) -> Result<(WorkflowInfo, Option<Findings>), Error> {
        let mut passed = Vec::new();
        loop {
            // In this order, so that a workflow that has ended is never seen with findings from before its end.
            let workflow = self.0.queue.workflow(id).await?.filter(|workflow| workflow.name == NAME);
            let workflow = workflow.ok_or(Error::NotFound(id))?;
            let findings = Findings::load(&self.0.queue, id).await?;
            passed.push(id);
            match findings.as_ref().and_then(|findings| findings.continued_as) {
                Some(next) if !passed.contains(&next) => id = next,
                _ => return Ok((workflow, findings)),
            }
        }
    }

    pub(super) async fn describe(self, workflow: WorkflowInfo, findings: Option<Findings>) -> Result<Task, Error> {
        let About { url, .. } =
            serde_json::from_value(workflow.metadata.clone()).map_err(|_| Error::NotFound(workflow.id))?;
        let moving = findings.is_some() && self.0.queue.now() - workflow.updated_at < MOVING.as_millis() as i64;
        let activity = match workflow.finished || moving {
            true => None,
            false => Some(self.0.queue.activity(workflow.id).await?),
        };
        let begun =
            findings.is_some() || activity.as_ref().is_some_and(|jobs| jobs.running + jobs.retrying + jobs.snoozed > 0);
        let mut findings = findings.unwrap_or_default();
        if workflow.finished && !workflow.cancelled && !findings.concluded {
            findings.error.get_or_insert_with(|| "its last step did not run to its end; see the failed jobs".into());
        }
        Ok(Task {
            id: workflow.id,
            status: status(&workflow, begun, &findings),
            waiting: match activity {
                Some(activity) => self.waiting(&workflow, &url, activity).await?,
                None => None,
            },
            url: url.into(),
            novel_id: findings.novel,
            title: findings.title,
            processed_items: workflow.processed,
            total_items: workflow.total,
            progress_percentage: match workflow.finished && !workflow.cancelled && findings.error.is_none() {
                true => 100,
                false => (100 * workflow.processed).checked_div(workflow.total).unwrap_or(0).min(99) as u8,
            },
            error: findings.error,
            added: findings.added,
            edited: findings.edited,
            gap_count: findings.gap_count,
            gaps: findings.gaps,
            warnings: findings.warnings,
            created_at: Time(workflow.created_at),
            finished_at: workflow.finished_at.map(Time),
        })
    }

    async fn waiting(self, workflow: &WorkflowInfo, url: &Url, jobs: Activity) -> Result<Option<Waiting>, Error> {
        let (queue, now) = (&self.0.queue, self.0.queue.now());
        // In whole seconds, so that the same wait reads the same each time.
        let wait = |reason, until: Option<i64>, cause| {
            Ok(Some(Waiting { reason, until: until.map(|time| Time((time + 999) / 1000 * 1000)), cause }))
        };
        let paused = |asked| if asked { Reason::SiteAsked } else { Reason::SiteBusy };
        if workflow.state == State::Waiting {
            return wait(Reason::OtherTasks, None, None);
        }
        if jobs.running > 0 || workflow.cancelled {
            return Ok(None);
        }
        if let Some(pause) = pace::pause_of(queue, host_of(url)).await? {
            return wait(paused(pause.asked), Some(now + pause.length.as_millis() as i64), None);
        }
        match (jobs.next_wake, jobs.next_retry) {
            // The chapters are on another host than the book's page.
            (Some(wake), _) => wait(paused(wake - now > LONGEST_PATIENCE.as_millis() as i64), Some(wake), None),
            (None, Some(retry)) if jobs.ready == 0 => {
                let first = StepFilter { state: Some(State::Scheduled), limit: Some(1), ..StepFilter::default() };
                wait(
                    Reason::Retry,
                    Some(retry),
                    queue.steps(workflow.id, &first).await?.pop().and_then(|step| step.error),
                )
            }
            _ => Ok(None),
        }
    }
}

fn status(workflow: &WorkflowInfo, begun: bool, findings: &Findings) -> Status {
    match workflow.finished {
        _ if workflow.cancelled => Status::Cancelled,
        false if begun => Status::Processing,
        false => Status::Pending,
        true if findings.error.is_some() => Status::Failed,
        true if findings.gap_count > 0 => Status::Incomplete,
        true => Status::Completed,
    }
}
