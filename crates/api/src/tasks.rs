//! Starting, watching and cancelling syncs.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use jobline::JobId;
use jobline_web::{Id, JsonBody, Problem, page_size};
use jobs::{App, Status, Submitted, Task};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{Answer, Api, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(submit, list)).routes(routes!(show, cancel))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TaskRequest {
    /// The novel's page, as it was pasted.
    url: String,
}

#[derive(Serialize, ToSchema)]
struct Accepted {
    id: JobId,
    /// Whether the novel had this task already.
    joined: bool,
}

/// Sync a novel
///
/// The server fetches nothing itself: a worker does.
#[utoipa::path(post, path = "/api/tasks", request_body = TaskRequest, responses((status = 202, body = Accepted)))]
async fn submit(State(api): State<Api>, JsonBody(request): JsonBody<TaskRequest>) -> Answer<impl IntoResponse> {
    api.pulse.check().await?;
    let Submitted { id, joined, .. } = api.app.tasks().submit(&request.url).await?;
    Ok((StatusCode::ACCEPTED, [(LOCATION, format!("/api/tasks/{id}"))], Json(Accepted { id, joined })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Which {
    /// The last id of the page before.
    #[param(value_type = Option<String>)]
    before: Option<JobId>,
    /// Default 50.
    limit: Option<u32>,
}

/// Tasks, newest first
#[utoipa::path(get, path = "/api/tasks", params(Which), responses((status = 200, body = Vec<Task>)))]
async fn list(State(app): State<App>, Query(which): Query<Which>) -> Answer<Json<Vec<Task>>> {
    Ok(Json(app.tasks().list(which.before, page_size(which.limit, 50)?).await?))
}

/// A task's progress
#[utoipa::path(get, path = "/api/tasks/{id}", responses((status = 200, body = Task)))]
async fn show(State(app): State<App>, Id(id): Id) -> Answer<Json<Task>> {
    Ok(Json(app.tasks().show(id).await?))
}

/// Cancel a task
///
/// What it has stored stays. One that has ended otherwise gets 409.
#[utoipa::path(delete, path = "/api/tasks/{id}", responses((status = 200, body = Task)))]
async fn cancel(State(app): State<App>, Id(id): Id) -> Answer<Json<Task>> {
    let (in_time, task) = (app.tasks().cancel(id).await?, app.tasks().show(id).await?);
    if !in_time && task.status != Status::Cancelled {
        return Err(Problem::conflict(format!("task {id} has already ended")).into());
    }
    Ok(Json(task))
}
