//! Watching and controlling workflows.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{Query, State};
use jobline::{FailedFilter, JobId, Queue, Retried, StepFilter, StepInfo, WorkflowFilter, WorkflowInfo};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::page_size;
use crate::web::Routes;
use crate::{Answer, Id, Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(show, cancel)).routes(routes!(retry))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Which {
    name: Option<String>,
    finished: Option<bool>,
    /// The last id of the page before.
    #[param(value_type = Option<String>)]
    before: Option<JobId>,
    /// Default 100.
    limit: Option<u32>,
}

/// Workflows, newest first
#[utoipa::path(get, path = "/api/workflows", params(Which), responses((status = 200, body = Vec<WorkflowInfo>)))]
async fn list(State(queue): State<Queue>, Query(which): Query<Which>) -> Answer<Json<Vec<WorkflowInfo>>> {
    let Which { name, finished, before, limit } = which;
    let filter = WorkflowFilter { name, finished, before, limit: Some(page_size(limit, 100)?) };
    Ok(Json(queue.workflows(&filter).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct WhichSteps {
    #[param(inline)]
    state: Option<jobline::State>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    after: Option<JobId>,
    /// Default 1,000.
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Workflow {
    #[serde(flatten)]
    progress: WorkflowInfo,
    /// Each after its parents.
    steps: Vec<Step>,
    /// If there are more steps: the `after` that gets them.
    next: Option<JobId>,
}

#[derive(Serialize, ToSchema)]
struct Step {
    /// As it was submitted, or else the same as `job_id`.
    id: String,
    job_id: JobId,
    kind: Option<String>,
    state: jobline::State,
    attempts: u32,
    result: Option<jobline::Json>,
    error: Option<String>,
    /// Its parents: by `id` if they are on this page, or else by `job_id`.
    after: Vec<String>,
}

/// A workflow's progress and steps
#[utoipa::path(get, path = "/api/workflows/{id}", params(WhichSteps), responses((status = 200, body = Workflow)))]
async fn show(State(queue): State<Queue>, Id(id): Id, Query(which): Query<WhichSteps>) -> Answer<Json<Workflow>> {
    // Progress is read first, so that no step of a finished workflow shows as running.
    let (progress, limit) = (find(&queue, id).await?, page_size(which.limit, 1000)?);
    let filter = StepFilter { state: which.state, after: which.after, limit: Some(limit + 1), ..StepFilter::default() };
    let mut steps = queue.steps(id, &filter).await?;
    let more = steps.len() > limit as usize;
    steps.truncate(limit as usize);
    let next = steps.last().filter(|_| more).map(|step| step.id);
    Ok(Json(Workflow { progress, steps: by_name(steps), next }))
}

fn by_name(steps: Vec<StepInfo>) -> Vec<Step> {
    let names: HashMap<_, _> = steps.iter().filter_map(|step| Some((step.id, step.name.clone()?))).collect();
    let name = |id: &JobId| names.get(id).cloned().unwrap_or_else(|| id.to_string());
    let step = |StepInfo { id, kind, state, attempts, result, error, after, .. }| Step {
        id: name(&id),
        job_id: id,
        kind,
        state,
        attempts,
        result,
        error,
        after: after.iter().map(name).collect(),
    };
    steps.into_iter().map(step).collect()
}

/// Cancel a workflow
///
/// Running steps finish, and no others start. One that has ended otherwise gets 409.
#[utoipa::path(delete, path = "/api/workflows/{id}", responses((status = 200, body = WorkflowInfo)))]
async fn cancel(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<WorkflowInfo>> {
    find(&queue, id).await?;
    let (in_time, workflow) = (queue.cancel(id).await?, find(&queue, id).await?);
    if !in_time && !workflow.cancelled {
        return Err(jobline::Error::Finished(id).into());
    }
    Ok(Json(workflow))
}

/// Retry a workflow's failed steps, and go on from there
#[utoipa::path(post, path = "/api/workflows/{id}/retry", responses((status = 200, body = Retried)))]
async fn retry(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<Retried>> {
    find(&queue, id).await?;
    super::failed::unless_refused(queue.retry_failed(&FailedFilter::id(id)).await?)
}

pub async fn find(queue: &Queue, id: JobId) -> Answer<WorkflowInfo> {
    queue.workflow(id).await?.ok_or_else(|| Problem::not_found(format!("no workflow has the id {id}")))
}
