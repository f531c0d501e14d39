//! Reading steps and tracked jobs.

use jobline_sql::{Query, query};
use serde::Serialize;

use super::State;
use super::tally::{Links, Tally};
use crate::envelope::Envelope;
use crate::{Error, JobId, Json, Queue, Result, When};

/// A tracked job, or a step of a workflow: a job or a group of steps.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StepInfo {
    /// Its id.
    pub id: JobId,
    /// Its name in a DAG.
    pub name: Option<String>,
    /// `None` for a group.
    pub kind: Option<String>,
    /// `None` for a group.
    pub queue: Option<String>,
    /// Where it stands.
    pub state: State,
    /// Attempts that have ended.
    pub attempts: u32,
    /// When a queued job is due, or else when the state last changed, in milliseconds since 1970.
    pub at: i64,
    /// The job's result.
    pub result: Option<Json>,
    /// Why it failed, or is being retried.
    pub error: Option<String>,
    /// The job's payload, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Json>,
    /// The group that holds it.
    pub group: Option<JobId>,
    /// Its parents.
    pub after: Vec<JobId>,
    /// What it needs of them.
    pub when: When,
    /// Whether it is in its workflow's totals.
    pub counted: bool,
    /// Whether it has been cancelled, by itself or with its group.
    pub cancelled: bool,
    /// The job whose failure failed this step: itself, or the first within a group.
    pub culprit: Option<JobId>,
}

/// Which steps of a workflow to list. Groups come before their members, and parents before their children.
#[derive(Debug, Clone, Default)]
pub struct StepFilter {
    /// Only steps in this state.
    pub state: Option<State>,
    /// Groups too, not only jobs.
    pub groups: bool,
    /// With payloads.
    pub payloads: bool,
    /// Only steps after this one: the last of the page before.
    pub after: Option<JobId>,
    /// The most to return. The default is 1,000.
    pub limit: Option<u32>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: JobId,
    name: Option<String>,
    kind: Option<String>,
    queue: Option<String>,
    state: State,
    attempts: i64,
    due: i64,
    stopped: bool,
    result: Option<String>,
    error: Option<String>,
    body: Option<Vec<u8>>,
    parents: Option<String>,
    links: String,
    tally: String,
}

impl Queue {
    /// A tracked job or a step, with its payload. Plain jobs are not recorded, so they are never found.
    pub async fn job(&self, id: JobId) -> Result<Option<StepInfo>> {
        Ok(self.read_steps(self.select_steps(true, "id IN $list").list([id])).await?.pop())
    }

    /// Steps of a workflow.
    pub async fn steps(&self, workflow: JobId, filter: &StepFilter) -> Result<Vec<StepInfo>> {
        let condition =
            "id > $3 AND id <= $4 AND ($5 OR kind IS NOT NULL) AND ($6 < 0 OR state = $6) ORDER BY id LIMIT $7";
        let select = self
            .select_steps(filter.payloads, condition)
            .bind(filter.after.map_or(workflow, |after| after.max(workflow)))
            .bind(if workflow.workflow().is_some() { workflow.last_step() } else { workflow })
            .bind(filter.groups)
            .bind(filter.state.map_or(-1, |state| state as i64))
            .bind(filter.limit.unwrap_or(1000));
        self.read_steps(select).await
    }

    /// These steps, in order and without payloads.
    pub(crate) async fn steps_among(&self, ids: Vec<JobId>) -> Result<Vec<StepInfo>> {
        let mut steps = self.read_steps(self.select_steps(false, "id IN $list").list(ids)).await?;
        steps.sort_by_key(|step| step.id);
        Ok(steps)
    }

    /// Uses `$1` and `$2`.
    fn select_steps(&self, payloads: bool, condition: &str) -> Query {
        let (queued, scheduled) = (State::Queued as i64, State::Scheduled as i64);
        let select = query(format!(
            "SELECT * FROM (
                 SELECT id, name, kind, queue, attempts, due, stopped, result, error, parents, links, tally,
                        CASE WHEN state = {queued} AND due > $1 THEN {scheduled} ELSE state END AS state,
                        CASE WHEN $2 THEN body END AS body
                 FROM jobline_steps
             ) s WHERE {condition}"
        ));
        select.bind(self.now()).bind(payloads)
    }

    async fn read_steps(&self, select: Query) -> Result<Vec<StepInfo>> {
        select.all(self.db()).await?.into_iter().map(|row: Row| row.into_info().map_err(Error::unreadable)).collect()
    }
}

impl Row {
    fn into_info(self) -> serde_json::Result<StepInfo> {
        let (links, tally): (Links, Tally) = (serde_json::from_str(&self.links)?, serde_json::from_str(&self.tally)?);
        let parents: Vec<u32> = serde_json::from_str(self.parents.as_deref().unwrap_or("[]"))?;
        let failed_job = (self.state == State::Failed && !links.is_group).then_some(self.id);
        Ok(StepInfo {
            id: self.id,
            name: self.name,
            kind: self.kind,
            queue: self.queue,
            state: self.state,
            attempts: self.attempts as u32,
            at: self.due,
            result: self.result.as_deref().map(Json::or_string),
            error: self.error,
            payload: self
                .body
                .and_then(|body| Envelope::parse(body).ok())
                .map(|job| Json::or_string(&String::from_utf8_lossy(job.payload()))),
            group: links.group.map(|group| self.id.step(group)),
            after: parents.into_iter().map(|parent| self.id.step(parent)).collect(),
            when: links.when,
            counted: !links.uncounted,
            cancelled: self.stopped,
            culprit: failed_job.or(tally.culprit.map(|culprit| self.id.step(culprit))),
        })
    }
}
