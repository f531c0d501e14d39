//! Chapters and their versions.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use jobline_web::page_size;
use jobs::App;
use library::{Chapter, ChapterId, NovelId, Reading, Version, VersionId};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::refresh_export;
use crate::{Answer, Routes};

type AtChapter = Path<(NovelId, ChapterId)>;
type AtVersion = Path<(NovelId, ChapterId, VersionId)>;

pub fn routes() -> Routes {
    let chapters = Routes::new().routes(routes!(list)).routes(routes!(read)).routes(routes!(hide, unhide));
    chapters.routes(routes!(versions)).routes(routes!(version)).routes(routes!(restore))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Which {
    offset: Option<u32>,
    /// Default 1000.
    limit: Option<u32>,
}

/// A novel's chapters in reading order
///
/// Gaps, and hidden and removed chapters, are among them.
#[utoipa::path(get, path = "/api/novels/{id}/chapters", params(Which), responses((status = 200, body = Vec<Chapter>)))]
async fn list(
    State(app): State<App>,
    Path(id): Path<NovelId>,
    Query(which): Query<Which>,
) -> Answer<Json<Vec<Chapter>>> {
    let (offset, limit) = (which.offset.unwrap_or(0), page_size(which.limit, 1000)?);
    app.library.novel(id).await?;
    Ok(Json(app.library.chapters_between(id, offset.saturating_add(1), offset.saturating_add(limit)).await?))
}

/// A chapter with its text
#[utoipa::path(get, path = "/api/novels/{id}/chapters/{chapter}", responses((status = 200, body = Reading)))]
async fn read(State(app): State<App>, Path((id, chapter)): AtChapter) -> Answer<Json<Reading>> {
    Ok(Json(app.library.read(id, chapter).await?))
}

/// Leave a chapter out of the book
#[utoipa::path(put, path = "/api/novels/{id}/chapters/{chapter}/hidden", responses((status = 200, body = Chapter)))]
async fn hide(State(app): State<App>, Path((id, chapter)): AtChapter) -> Answer<Json<Chapter>> {
    app.library.hide(id, &[chapter], true).await?;
    changed(&app, id, chapter).await
}

/// Put a hidden chapter back
#[utoipa::path(delete, path = "/api/novels/{id}/chapters/{chapter}/hidden", responses((status = 200, body = Chapter)))]
async fn unhide(State(app): State<App>, Path((id, chapter)): AtChapter) -> Answer<Json<Chapter>> {
    app.library.hide(id, &[chapter], false).await?;
    changed(&app, id, chapter).await
}

/// A chapter's versions, oldest first
#[utoipa::path(get, path = "/api/novels/{id}/chapters/{chapter}/versions", responses((status = 200, body = Vec<Version>)))]
async fn versions(State(app): State<App>, Path((id, chapter)): AtChapter) -> Answer<Json<Vec<Version>>> {
    Ok(Json(app.library.versions(id, chapter).await?))
}

/// One version's text, as it was stored
#[utoipa::path(get, path = "/api/novels/{id}/chapters/{chapter}/versions/{version}", responses((status = 200, body = Object)))]
async fn version(State(app): State<App>, Path((id, chapter, version)): AtVersion) -> Answer<impl IntoResponse> {
    Ok(Json(app.library.version_text(id, chapter, version).await?))
}

/// Put a version in the book
///
/// It stays there until the site changes the chapter again.
#[utoipa::path(post, path = "/api/novels/{id}/chapters/{chapter}/versions/{version}/restore", responses((status = 200, body = Chapter)))]
async fn restore(State(app): State<App>, Path((id, chapter, version)): AtVersion) -> Answer<Json<Chapter>> {
    app.library.restore_version(id, chapter, version).await?;
    changed(&app, id, chapter).await
}

async fn changed(app: &App, id: NovelId, chapter: ChapterId) -> Answer<Json<Chapter>> {
    refresh_export(app, id);
    Ok(Json(app.library.chapter(id, chapter).await?))
}
