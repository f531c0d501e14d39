//! Failed jobs.

use axum::Json;
use axum::extract::{Query, State};
use jobline::{FailedFilter, FailedJob, JobId, Queue, Retried, Seconds};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::format::start;
use crate::http::page_size;
use crate::web::Routes;
use crate::{Answer, Id, Problem};

/// In bytes. It keeps a page of 50 under 100 KB, however much of it must be escaped.
const PREVIEW: usize = 200;

pub fn routes() -> Routes {
    let all = Routes::new().routes(routes!(list, flush)).routes(routes!(retry_all));
    all.routes(routes!(show, forget)).routes(routes!(retry))
}

// An unknown parameter is refused, so that a misspelt filter cannot select everything.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Which {
    queue: Option<String>,
    kind: Option<String>,
    /// Only the steps of this workflow.
    #[param(value_type = Option<String>)]
    workflow: Option<JobId>,
    /// Text in the kind or the error, or near the start of the payload.
    search: Option<String>,
    /// In seconds, or as in `90s`, `2h` and `7d`.
    #[param(value_type = Option<String>)]
    older_than: Option<Seconds>,
    /// In seconds, or as in `90s`, `2h` and `7d`.
    #[param(value_type = Option<String>)]
    newer_than: Option<Seconds>,
    /// For a list only.
    offset: Option<u32>,
    /// For a list only. Default 50.
    limit: Option<u32>,
}

impl Which {
    fn filter(self) -> FailedFilter {
        let (older_than, newer_than) = (self.older_than.map(|age| age.0), self.newer_than.map(|age| age.0));
        FailedFilter {
            id: self.workflow,
            queue: self.queue,
            kind: self.kind,
            search: self.search,
            older_than,
            newer_than,
        }
    }

    fn unpaged(self) -> Answer<FailedFilter> {
        if self.offset.or(self.limit).is_some() {
            return Err(Problem::invalid("offset and limit apply only to a list"));
        }
        if self.search.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Problem::invalid("search is blank, which would select every job; leave it out for that"));
        }
        Ok(self.filter())
    }
}

#[derive(Serialize, ToSchema)]
struct Forgotten {
    forgotten: u64,
}

/// Failed jobs, newest first, with the starts of their payloads and errors
#[utoipa::path(get, path = "/api/failed", params(Which), responses((status = 200, body = Vec<FailedJob>)))]
async fn list(State(queue): State<Queue>, Query(which): Query<Which>) -> Answer<Json<Vec<FailedJob>>> {
    let (offset, limit) = (which.offset.unwrap_or(0), page_size(which.limit, 50)?);
    let brief =
        |job: FailedJob| FailedJob { error: start(job.error, PREVIEW), payload: start(job.payload, PREVIEW), ..job };
    Ok(Json(queue.failed_jobs(&which.filter(), offset, limit).await?.into_iter().map(brief).collect()))
}

/// Retry all failed jobs that match
#[utoipa::path(post, path = "/api/failed/retry", params(Which), responses((status = 200, body = Retried)))]
async fn retry_all(State(queue): State<Queue>, Query(which): Query<Which>) -> Answer<Json<Retried>> {
    Ok(Json(queue.retry_failed(&which.unpaged()?).await?))
}

/// Forget all failed jobs that match
#[utoipa::path(delete, path = "/api/failed", params(Which), responses((status = 200, body = Forgotten)))]
async fn flush(State(queue): State<Queue>, Query(which): Query<Which>) -> Answer<Json<Forgotten>> {
    Ok(Json(Forgotten { forgotten: queue.forget_failed(&which.unpaged()?).await? }))
}

/// A failed job, with its whole payload and error
#[utoipa::path(get, path = "/api/failed/{id}", responses((status = 200, body = FailedJob)))]
async fn show(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<FailedJob>> {
    find(&queue, id).await.map(Json)
}

/// Retry a failed job
#[utoipa::path(post, path = "/api/failed/{id}/retry", responses((status = 200, body = Retried)))]
async fn retry(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<Retried>> {
    find(&queue, id).await?;
    unless_refused(queue.retry_failed(&FailedFilter::id(id)).await?)
}

/// Forget a failed job
#[utoipa::path(delete, path = "/api/failed/{id}", responses((status = 200, body = Forgotten)))]
async fn forget(State(queue): State<Queue>, Id(id): Id) -> Answer<Json<Forgotten>> {
    find(&queue, id).await?;
    Ok(Json(Forgotten { forgotten: queue.forget_failed(&FailedFilter::id(id)).await? }))
}

pub async fn find(queue: &Queue, id: JobId) -> Answer<FailedJob> {
    queue.failed_job(id).await?.ok_or_else(|| Problem::not_found(format!("no failed job has the id {id}")))
}

pub fn unless_refused(outcome: Retried) -> Answer<Json<Retried>> {
    if outcome.retried == 0 && outcome.refused > 0 {
        return Err(Problem::conflict("the workflow was cancelled, or newer work holds the same unique key"));
    }
    Ok(Json(outcome))
}
