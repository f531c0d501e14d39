//! Starting syncs for many novels at once.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use jobline::JobId;
use jobline_web::{JsonBody, Problem};
use jobs::SyncOptions;
use library::{NovelId, NovelQuery};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{Answer, Api, Routes};

const MAX_URLS: usize = 1000;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add)).routes(routes!(update_many)).routes(routes!(update_one))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Additions {
    /// The novels' pages, as they were pasted.
    urls: Vec<String>,
}

/// What became of one URL: a task, or the reason why it got none.
#[derive(Serialize, ToSchema)]
struct Started {
    url: String,
    /// The task.
    id: Option<JobId>,
    error: Option<String>,
}

type Accepted<T> = Answer<(StatusCode, Json<T>)>;

/// Add several novels
///
/// If any URL is malformed, none is added.
#[utoipa::path(post, path = "/api/novels", request_body = Additions, responses((status = 202, body = Vec<Started>)))]
async fn add(State(api): State<Api>, JsonBody(Additions { urls }): JsonBody<Additions>) -> Accepted<Vec<Started>> {
    if !(1..=MAX_URLS).contains(&urls.len()) {
        return Err(Problem::invalid(format!("urls must hold from 1 to {MAX_URLS} addresses")).into());
    }
    for (index, url) in urls.iter().enumerate() {
        fetch::parse_url(url).map_err(|error| Problem::invalid(format!("urls[{index}]: {error}")))?;
    }
    start_all(&api, urls, false).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Update {
    /// Every novel, followed or not.
    #[serde(default)]
    all: bool,
    /// Fetch stored chapters again too, to find edits that the site's list does not show.
    #[serde(default)]
    recheck: bool,
}

/// Bring the followed novels up to date
#[utoipa::path(post, path = "/api/novels/update", params(Update), responses((status = 202, body = Vec<Started>)))]
async fn update_many(State(api): State<Api>, Query(update): Query<Update>) -> Accepted<Vec<Started>> {
    let wanted = NovelQuery { followed: (!update.all).then_some(true), ..NovelQuery::default() };
    let urls = api.app.library.novels(&wanted).await?.novels.into_iter().map(|novel| novel.url).collect();
    start_all(&api, urls, update.recheck).await
}

/// Bring one novel up to date
#[utoipa::path(post, path = "/api/novels/{id}/update", params(Update), responses((status = 202, body = Started)))]
async fn update_one(
    State(api): State<Api>,
    Path(id): Path<NovelId>,
    Query(update): Query<Update>,
) -> Accepted<Started> {
    let url = api.app.library.novel(id).await?.url;
    api.pulse.check().await?;
    let task = api.app.tasks().submit_with(&url, options(update.recheck)).await?;
    Ok((StatusCode::ACCEPTED, Json(Started { url, id: Some(task.id), error: None })))
}

async fn start_all(api: &Api, urls: Vec<String>, recheck: bool) -> Accepted<Vec<Started>> {
    api.pulse.check().await?;
    let mut started = Vec::new();
    for url in urls {
        started.push(match api.app.tasks().submit_with(&url, options(recheck)).await {
            Err(jobs::Error::BadUrl(error)) => Started { url, id: None, error: Some(error) },
            task => Started { url, id: Some(task?.id), error: None },
        });
    }
    Ok((StatusCode::ACCEPTED, Json(started)))
}

fn options(recheck: bool) -> SyncOptions {
    SyncOptions { recheck, ..SyncOptions::default() }
}
