//! The pages that are one table each.

use std::cmp::Reverse;

use askama::Template;
use axum::extract::State;
use axum::response::Html;
use jobline::schedule::ScheduleStatus;
use jobline::{KeyStatus, Queue, QueueStatus, WorkerStatus};
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::Answer;
use crate::format;
use crate::web::{Routes, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(queues)).routes(routes!(workers)).routes(routes!(schedules)).routes(routes!(limits))
}

#[derive(Template)]
#[template(path = "queues.html")]
struct Queues {
    page: Page,
    /// For long queues, whose count may be from the refresh before.
    counted_at: Option<i64>,
    /// Each with the number of its workers.
    queues: Vec<(QueueStatus, usize)>,
}

/// The queues' page
#[utoipa::path(get, path = "/dashboard/queues")]
async fn queues(State(Shared(web)): State<Shared>, page: Page) -> Answer<Html<String>> {
    let (count, workers) = tokio::try_join!(web.depths.get(&web.queue), web.queue.workers())?;
    let counted_at = count.is_long().then_some(count.at);
    let staffed = |queue: QueueStatus| {
        let staff = crate::metrics::workers_on(&queue.name, &workers);
        (queue, staff)
    };
    show(Queues { page, counted_at, queues: count.queues.into_iter().map(staffed).collect() })
}

#[derive(Template)]
#[template(path = "workers.html")]
struct Workers {
    page: Page,
    workers: Vec<WorkerStatus>,
}

/// The workers' page
#[utoipa::path(get, path = "/dashboard/workers")]
async fn workers(State(queue): State<Queue>, page: Page) -> Answer<Html<String>> {
    show(Workers { page, workers: queue.workers().await? })
}

#[derive(Template)]
#[template(path = "schedules.html")]
struct Schedules {
    page: Page,
    schedules: Vec<ScheduleStatus>,
}

/// The schedules' page
#[utoipa::path(get, path = "/dashboard/schedules")]
async fn schedules(State(Shared(web)): State<Shared>, page: Page) -> Answer<Html<String>> {
    show(Schedules { page, schedules: web.schedules.list(&web.queue).await? })
}

#[derive(Template)]
#[template(path = "limits.html")]
struct Limits {
    page: Page,
    keys: Vec<KeyStatus>,
}

/// The limited keys' page
#[utoipa::path(get, path = "/dashboard/limits")]
async fn limits(State(queue): State<Queue>, page: Page) -> Answer<Html<String>> {
    let mut keys = queue.keys().await?;
    keys.sort_by_key(|key| Reverse(key.parked));
    show(Limits { page, keys })
}
