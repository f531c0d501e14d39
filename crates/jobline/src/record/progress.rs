//! Reading workflows.

use jobline_sql::{Conditions, query};
use serde::Serialize;

use super::State;
use super::tally::Tally;
use crate::bounds::clean;
use crate::{Error, JobId, Queue, Result};

/// A workflow's progress. The counts leave out groups, callbacks, duplicates and uncounted jobs.
/// Times are milliseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct WorkflowInfo {
    /// Its id.
    pub id: JobId,
    /// Its name, or nothing.
    pub name: String,
    /// As given at dispatch.
    pub metadata: serde_json::Value,
    /// `Waiting` for room under its limits, `Running`, or how it ended. Any job's failure makes it `Failed`.
    pub state: State,
    /// `processed + skipped + pending`.
    pub total: u64,
    /// Jobs that ran to an end: `succeeded + failed`.
    pub processed: u64,
    /// Jobs that succeeded.
    pub succeeded: u64,
    /// Jobs that failed for good.
    pub failed: u64,
    /// Jobs that were skipped or cancelled.
    pub skipped: u64,
    /// Jobs that may still run.
    pub pending: u64,
    /// The part of `total` that is not pending, from 0 to 100.
    pub progress: u8,
    /// Whether nothing more will run, callbacks included.
    pub finished: bool,
    /// Whether it was cancelled, by a caller or by a failure in a batch that allows none.
    pub cancelled: bool,
    /// When it was dispatched.
    pub created_at: i64,
    /// When a step last ended or was queued.
    pub updated_at: i64,
    /// When it finished.
    pub finished_at: Option<i64>,
}

/// Which workflows to list, newest first.
#[derive(Debug, Clone, Default)]
pub struct WorkflowFilter {
    /// Only those with this name.
    pub name: Option<String>,
    /// Only finished or only unfinished ones.
    pub finished: Option<bool>,
    /// Only those older than this one: the last of the page before.
    pub before: Option<JobId>,
    /// The most to return. The default is 100.
    pub limit: Option<u32>,
}

/// What a workflow's jobs are doing, counted or not.
#[derive(Debug, Clone, Default, PartialEq, Serialize, sqlx::FromRow)]
pub struct Activity {
    /// Jobs in a worker.
    pub running: i64,
    /// Jobs that are due, and wait for a worker or a limit.
    pub ready: i64,
    /// Jobs that wait out a backoff.
    pub retrying: i64,
    /// When the first of those is due, in milliseconds since 1970.
    pub next_retry: Option<i64>,
    /// Jobs that wait out a snooze or a delay.
    pub snoozed: i64,
    /// When the first of those is due.
    pub next_wake: Option<i64>,
}

/// A workflow's main group is the step after its root.
const SELECT: &str = "
    SELECT w.id, w.name, metadata, finished_at, state, due, tally AS root,
           (SELECT tally FROM jobline_steps m WHERE m.id > w.id ORDER BY m.id LIMIT 1) AS main
    FROM jobline_workflows w CROSS JOIN /*pg LATERAL (SELECT * FROM*/ jobline_steps s
    /*pg WHERE s.id = w.id LIMIT 1) s*/ /*sqlite ON s.id = w.id*/";

#[derive(sqlx::FromRow)]
struct Row {
    id: JobId,
    name: String,
    metadata: String,
    finished_at: Option<i64>,
    state: State,
    due: i64,
    root: String,
    main: String,
}

impl Queue {
    /// A workflow's progress. This reads a few rows, however large it is.
    pub async fn workflow(&self, id: JobId) -> Result<Option<WorkflowInfo>> {
        Ok(self.read_workflows(Conditions::new(SELECT).and("w.id = ?", Some(id))).await?.pop())
    }

    /// Workflows, newest first.
    pub async fn workflows(&self, filter: &WorkflowFilter) -> Result<Vec<WorkflowInfo>> {
        let finished =
            if filter.finished == Some(true) { "finished_at IS NOT NULL AND ?" } else { "finished_at IS NULL AND ?" };
        let select = Conditions::new(SELECT)
            .and("w.id < ?", filter.before)
            .and("w.name = ?", filter.name.as_deref().map(|name| clean(name, usize::MAX)))
            .and(finished, filter.finished.map(|_| true));
        self.read_workflows(select.then("ORDER BY w.id DESC LIMIT ?", filter.limit.unwrap_or(100))).await
    }

    async fn read_workflows(&self, select: Conditions) -> Result<Vec<WorkflowInfo>> {
        select.query().all(self.db()).await?.into_iter().map(Row::into_info).collect()
    }

    /// What a workflow is doing or waiting for. This reads all its steps.
    pub async fn activity(&self, workflow: JobId) -> Result<Activity> {
        let select = query(
            "SELECT COUNT(*) FILTER (WHERE state = $3) AS running,
                    COUNT(*) FILTER (WHERE state = $4 AND due <= $5) AS ready,
                    COUNT(*) FILTER (WHERE state = $4 AND due > $5 AND error IS NOT NULL) AS retrying,
                    MIN(due) FILTER (WHERE state = $4 AND due > $5 AND error IS NOT NULL) AS next_retry,
                    COUNT(*) FILTER (WHERE state = $4 AND due > $5 AND error IS NULL) AS snoozed,
                    MIN(due) FILTER (WHERE state = $4 AND due > $5 AND error IS NULL) AS next_wake
             FROM jobline_steps WHERE id BETWEEN $1 AND $2 AND state IN ($3, $4) AND kind IS NOT NULL",
        );
        let select = select.bind(workflow).bind(workflow.last_step()).bind(State::Running).bind(State::Queued);
        Ok(select.bind(self.now()).one(self.db()).await?)
    }
}

impl Row {
    fn into_info(self) -> Result<WorkflowInfo> {
        let tally = |json| serde_json::from_str::<Tally>(json).map_err(Error::unreadable);
        let (root, main, finished) = (tally(&self.root)?, tally(&self.main)?, self.state.has_ended());
        let totals = root.totals;
        let [total, succeeded, failed, skipped] =
            [totals.jobs, totals.succeeded, totals.failed, totals.skipped].map(|n| n as u64);
        let ended = succeeded + failed + skipped;
        Ok(WorkflowInfo {
            id: self.id,
            name: self.name,
            metadata: serde_json::from_str(&self.metadata).map_err(Error::unreadable)?,
            state: self.state,
            total,
            processed: succeeded + failed,
            succeeded,
            failed,
            skipped,
            pending: total - ended,
            progress: (100 * ended).checked_div(total).unwrap_or(100 * u64::from(finished)) as u8,
            finished,
            cancelled: root.cancelled || main.halted,
            created_at: self.id.created_at(),
            updated_at: self.due,
            finished_at: self.finished_at,
        })
    }
}
