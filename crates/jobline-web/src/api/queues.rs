//! Queues, workers, schedules and limited keys.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use jobline::schedule::ScheduleStatus;
use jobline::{KeyStatus, Pruned, Queue, QueueStatus, Seconds, WorkerStatus};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::http::Name;
use crate::web::{Routes, Shared};
use crate::{Answer, Problem};

const DAY: Duration = Duration::from_secs(24 * 3600);

pub fn routes() -> Routes {
    let parts = [
        routes!(list),
        routes!(pause),
        routes!(resume),
        routes!(clear),
        routes!(prune),
        routes!(workers),
        routes!(restart),
        routes!(schedules),
        routes!(limits),
    ];
    parts.into_iter().fold(Routes::new(), Routes::routes)
}

/// Every queue, with its depth
#[utoipa::path(get, path = "/api/queues", responses((status = 200, body = Vec<QueueStatus>)))]
async fn list(State(queue): State<Queue>) -> Answer<Json<Vec<QueueStatus>>> {
    Ok(Json(queue.queues().await?))
}

/// Stop all workers from starting a queue's jobs
#[utoipa::path(post, path = "/api/queues/{name}/pause", responses((status = 204, description = "Paused")))]
async fn pause(State(Shared(web)): State<Shared>, Path(name): Path<Name>) -> Answer<StatusCode> {
    web.queue.pause(&name.name).await?;
    web.depths.forget().await;
    Ok(StatusCode::NO_CONTENT)
}

/// Undo a pause
#[utoipa::path(post, path = "/api/queues/{name}/resume", responses((status = 204, description = "Resumed")))]
async fn resume(State(Shared(web)): State<Shared>, Path(name): Path<Name>) -> Answer<StatusCode> {
    web.queue.resume(&known(&web.queue, name).await?).await?;
    web.depths.forget().await;
    Ok(StatusCode::NO_CONTENT)
}

async fn known(queue: &Queue, Name { name }: Name) -> Answer<String> {
    if !queue.has_queue(&name).await? {
        return Err(Problem::not_found(format!("no queue is called {name:?}")));
    }
    Ok(name)
}

#[derive(Serialize, ToSchema)]
struct Cleared {
    cleared: u64,
}

/// Remove a queue's waiting, delayed and parked jobs
#[utoipa::path(post, path = "/api/queues/{name}/clear", responses((status = 200, body = Cleared)))]
async fn clear(State(Shared(web)): State<Shared>, Path(name): Path<Name>) -> Answer<Json<Cleared>> {
    let cleared = web.queue.clear(&known(&web.queue, name).await?).await?;
    web.depths.forget().await;
    Ok(Json(Cleared { cleared }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Age {
    /// The default is a day.
    /// In seconds, or as in `90s`, `2h` and `7d`.
    #[param(value_type = Option<String>)]
    older_than: Option<Seconds>,
}

/// Remove workflows and jobs that have finished
#[utoipa::path(post, path = "/api/queues/prune", params(Age), responses((status = 200, body = Pruned)))]
async fn prune(State(queue): State<Queue>, Query(age): Query<Age>) -> Answer<Json<Pruned>> {
    Ok(Json(queue.prune(age.older_than.map_or(DAY, |age| age.0)).await?))
}

/// Every worker, with what it is running
#[utoipa::path(get, path = "/api/workers", responses((status = 200, body = Vec<WorkerStatus>)))]
async fn workers(State(queue): State<Queue>) -> Answer<Json<Vec<WorkerStatus>>> {
    Ok(Json(queue.workers().await?))
}

/// Ask every worker to finish its jobs and start afresh
#[utoipa::path(post, path = "/api/workers/restart", responses((status = 204, description = "Asked")))]
async fn restart(State(queue): State<Queue>) -> Answer<StatusCode> {
    queue.restart_workers().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Every schedule, with its last and next runs
#[utoipa::path(get, path = "/api/schedules", responses((status = 200, body = Vec<ScheduleStatus>)))]
async fn schedules(State(Shared(web)): State<Shared>) -> Answer<Json<Vec<ScheduleStatus>>> {
    Ok(Json(web.schedules.list(&web.queue).await?))
}

/// The keys that limit something now
#[utoipa::path(get, path = "/api/limits", responses((status = 200, body = Vec<KeyStatus>)))]
async fn limits(State(queue): State<Queue>) -> Answer<Json<Vec<KeyStatus>>> {
    Ok(Json(queue.keys().await?))
}
