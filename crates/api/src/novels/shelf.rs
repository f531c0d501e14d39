//! Listing, searching, correcting, following and removing novels.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use jobline_web::{JsonBody, RawBody, page_size};
use jobs::App;
use library::{Found, Novel, NovelId, NovelQuery, Order};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::refresh_export;
use crate::{Answer, Routes};

pub fn routes() -> Routes {
    let novels = Routes::new().routes(routes!(list)).routes(routes!(search)).routes(routes!(show, correct, remove));
    novels.routes(routes!(follow, unfollow)).routes(routes!(set_cover, reset_cover))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Which {
    /// Words of the title or the author's name.
    search: Option<String>,
    followed: Option<bool>,
    /// Default `updated`.
    #[param(inline)]
    order: Option<Order>,
    offset: Option<u32>,
    /// Default 100.
    limit: Option<u32>,
}

/// The library
///
/// `X-Total-Count` says how many novels match, whatever the offset and limit.
#[utoipa::path(get, path = "/api/novels", params(Which), responses((status = 200, body = Vec<Novel>)))]
async fn list(State(app): State<App>, Query(which): Query<Which>) -> Answer<impl IntoResponse> {
    let wanted = NovelQuery {
        search: which.search.unwrap_or_default(),
        followed: which.followed,
        order: which.order.unwrap_or_default(),
        offset: which.offset.unwrap_or(0),
        limit: Some(page_size(which.limit, 100)?),
    };
    let page = app.library.novels(&wanted).await?;
    Ok(([("x-total-count", page.total.to_string())], Json(page.novels)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words and "quoted phrases", all of which must occur.
    q: String,
    /// Search only this novel's text.
    novel: Option<i64>,
    /// For each kind of result; default 20.
    limit: Option<u32>,
}

/// Search titles, authors and text
#[utoipa::path(get, path = "/api/search", params(Search), responses((status = 200, body = Found)))]
async fn search(State(app): State<App>, Query(search): Query<Search>) -> Answer<Json<Found>> {
    Ok(Json(app.library.search(&search.q, search.novel.map(NovelId), page_size(search.limit, 20)?).await?))
}

/// A novel
#[utoipa::path(get, path = "/api/novels/{id}", responses((status = 200, body = Novel)))]
async fn show(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Json<Novel>> {
    Ok(Json(app.library.novel(id).await?))
}

/// An empty text goes back to what the site says.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Correction {
    title: Option<String>,
    author: Option<String>,
}

/// Correct a novel's title or author
#[utoipa::path(patch, path = "/api/novels/{id}", request_body = Correction, responses((status = 200, body = Novel)))]
async fn correct(
    State(app): State<App>,
    Path(id): Path<NovelId>,
    JsonBody(new): JsonBody<Correction>,
) -> Answer<Json<Novel>> {
    app.library.rename(id, new.title.as_deref(), new.author.as_deref()).await?;
    changed(&app, id).await
}

/// Delete a novel with all its text
#[utoipa::path(delete, path = "/api/novels/{id}", responses((status = 204)))]
async fn remove(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<StatusCode> {
    app.library.remove(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Follow a novel
#[utoipa::path(put, path = "/api/novels/{id}/follow", responses((status = 200, body = Novel)))]
async fn follow(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Json<Novel>> {
    app.library.set_followed(id, true).await?;
    changed(&app, id).await
}

/// Stop following a novel
#[utoipa::path(delete, path = "/api/novels/{id}/follow", responses((status = 200, body = Novel)))]
async fn unfollow(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Json<Novel>> {
    app.library.set_followed(id, false).await?;
    changed(&app, id).await
}

/// Give a novel your own cover
///
/// The body is a JPEG, PNG, WebP or GIF file.
#[utoipa::path(put, path = "/api/novels/{id}/cover", request_body(content(("image/*"))), responses((status = 200, body = Novel)))]
async fn set_cover(State(app): State<App>, Path(id): Path<NovelId>, RawBody(picture): RawBody) -> Answer<Json<Novel>> {
    app.library.set_cover(id, Some(picture.into())).await?;
    changed(&app, id).await
}

/// Go back to the site's cover
#[utoipa::path(delete, path = "/api/novels/{id}/cover", responses((status = 200, body = Novel)))]
async fn reset_cover(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Json<Novel>> {
    app.library.set_cover(id, None).await?;
    changed(&app, id).await
}

async fn changed(app: &App, id: NovelId) -> Answer<Json<Novel>> {
    refresh_export(app, id);
    Ok(Json(app.library.novel(id).await?))
}
