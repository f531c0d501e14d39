//! Submitting a graph of jobs.

use axum::Json;
use axum::extract::{OriginalUri, State};
use axum::http::HeaderMap;
use axum::response::Response;
use jobline::{Dag, Dispatched, Seconds, When, Workflow};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::submission;
use crate::web::{Routes, Shared};
use crate::{Answer, JsonBody, Problem, Web};

/// No kind has this name, since it holds a slash.
const KEY_SCOPE: &str = "/workflows";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(submit)).routes(routes!(order))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WorkflowRequest {
    /// Need not be unique.
    name: Option<String>,
    /// In any order.
    steps: Vec<StepRequest>,
    /// While a workflow with this key is unfinished, its id is returned and nothing is added.
    unique_key: Option<String>,
    /// The same, until the finished workflow is pruned.
    idempotency_key: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct StepRequest {
    /// Unique in the workflow.
    id: String,
    kind: String,
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    /// The ids of its parents.
    after: Option<Vec<String>>,
    when: Option<When>,
    queue: Option<String>,
    /// In seconds, or as text such as `5m`.
    #[schema(value_type = Option<f64>)]
    delay: Option<Seconds>,
}

/// Submit a workflow
///
/// A cycle, an unknown parent or a repeated id gets 422, naming the steps.
#[utoipa::path(post, path = "/api/workflows", request_body = WorkflowRequest,
    params(("Idempotency-Key" = Option<String>, Header)), responses((status = 202, body = Dispatched)))]
async fn submit(
    State(Shared(web)): State<Shared>,
    uri: OriginalUri,
    headers: HeaderMap,
    JsonBody(request): JsonBody<WorkflowRequest>,
) -> Answer<Response> {
    let mut workflow = Workflow::new(dag(&web, request.steps)?).name(request.name.unwrap_or_default());
    if let Some(key) = submission::scoped_key(KEY_SCOPE, "unique_key", request.unique_key.as_deref())? {
        workflow = workflow.unique_key(key);
    }
    if let Some(key) = submission::idempotency_key(KEY_SCOPE, request.idempotency_key.as_deref(), &headers)? {
        workflow = workflow.idempotency_key(key);
    }
    submission::accept(&web, uri, workflow).await
}

/// Check a workflow without running it, and list its steps with each after its parents
#[utoipa::path(post, path = "/api/workflows/order", request_body = WorkflowRequest,
    responses((status = 200, body = Vec<String>)))]
async fn order(
    State(Shared(web)): State<Shared>,
    JsonBody(request): JsonBody<WorkflowRequest>,
) -> Answer<Json<Vec<String>>> {
    Ok(Json(dag(&web, request.steps)?.order()?.into_iter().map(str::to_owned).collect()))
}

fn dag(web: &Web, steps: Vec<StepRequest>) -> Answer<Dag> {
    if steps.is_empty() {
        return Err(Problem::invalid("steps: a workflow needs at least one"));
    }
    steps.into_iter().try_fold(Dag::new(), |dag, step| {
        let job = submission::job(web, &step.kind, step.payload.as_deref(), step.queue.as_deref(), step.delay)
            .map_err(|problem| Problem::invalid(format!("step {:?}: {}", step.id, problem.detail)))?;
        Ok(dag.step_when(step.id, step.when.unwrap_or_default(), step.after.unwrap_or_default(), job))
    })
}
