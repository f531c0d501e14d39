//! Single jobs.

use axum::Json;
use axum::extract::{OriginalUri, State};
use axum::http::HeaderMap;
use axum::response::Response;
use jobline::{Dispatched, JobId, Queue, Seconds, StepInfo};
use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::submission;
use crate::web::{Routes, Shared};
use crate::{Answer, Id, JsonBody, Problem};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(submit)).routes(routes!(show, cancel))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobRequest {
    /// One of the configured kinds.
    kind: String,
    /// Any JSON. The job gets it byte for byte.
    #[schema(value_type = Option<Value>)]
    payload: Option<Box<RawValue>>,
    /// In place of the kind's own.
    queue: Option<String>,
    /// In seconds, or as text such as `5m`.
    #[schema(value_type = Option<f64>)]
    delay: Option<Seconds>,
    /// While a job of this kind with this key waits or runs, its id is returned and nothing is added.
    unique_key: Option<String>,
    /// The same, until the finished job is pruned.
    idempotency_key: Option<String>,
}

/// Submit a job
#[utoipa::path(post, path = "/api/jobs", request_body = JobRequest, responses((status = 202, body = Dispatched)),
    params(("Idempotency-Key" = Option<String>, Header)))]
async fn submit(
    State(Shared(web)): State<Shared>,
    uri: OriginalUri,
    headers: HeaderMap,
    JsonBody(request): JsonBody<JobRequest>,
) -> Answer<Response> {
    let JobRequest { kind, payload, queue, delay, unique_key, idempotency_key } = request;
    let mut job = submission::job(&web, &kind, payload.as_deref(), queue.as_deref(), delay)?.tracked();
    if let Some(key) = submission::scoped_key(&kind, "unique_key", unique_key.as_deref())? {
        job = job.unique_key(key);
    }
    if let Some(key) = submission::idempotency_key(&kind, idempotency_key.as_deref(), &headers)? {
        job = job.idempotency_key(key);
    }
    submission::accept(&web, uri, job).await
}

/// A job's state, attempts, result and error
#[utoipa::path(get, path = "/api/jobs/{id}", responses((status = 200, body = StepInfo)))]
async fn show(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<StepInfo>> {
    find(&queue, id).await.map(Json)
}

/// Cancel a job
///
/// A running job is not retried. One that has ended otherwise gets 409.
#[utoipa::path(delete, path = "/api/jobs/{id}", responses((status = 200, body = StepInfo)))]
async fn cancel(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<StepInfo>> {
    find(&queue, id).await?;
    let (in_time, job) = (queue.cancel(id).await?, find(&queue, id).await?);
    if !in_time && job.state != jobline::State::Cancelled {
        return Err(Problem::conflict(format!("job {id} has already ended: {}", job.state)));
    }
    Ok(Json(job))
}

async fn find(queue: &Queue, id: JobId) -> Answer<StepInfo> {
    let job = queue.job(id).await?.filter(|job| job.kind.is_some());
    job.ok_or_else(|| Problem::not_found(format!("no job has the id {id}")))
}
