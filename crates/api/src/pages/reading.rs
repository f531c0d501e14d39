//! The reading view, with its pictures and the reader's place.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{Html, IntoResponse};
use jobline_web::{JsonBody, Problem};
use jobs::App;
use library::{Chapter, ChapterId, Novel, NovelId, Reading, Version, VersionId};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read)).routes(routes!(image)).routes(routes!(keep_place))
}

#[derive(Deserialize)]
struct Wanted {
    version: Option<VersionId>,
}

#[derive(Template)]
#[template(path = "reading.html")]
struct ReadingView {
    page: Page,
    novel: Novel,
    chapter: Chapter,
    previous: Option<ChapterId>,
    next: Option<ChapterId>,
    /// Markup that the library has escaped.
    story: String,
    versions: Vec<Version>,
    /// The version that is shown, unless it is the one in the book.
    other_version: Option<VersionId>,
}

/// The reading view
#[utoipa::path(get, path = "/novels/{id}/chapters/{chapter}")]
async fn read(
    State(App { library, .. }): State<App>,
    page: Page,
    Path((id, chapter)): Path<(NovelId, ChapterId)>,
    Query(wanted): Query<Wanted>,
) -> Answer<Html<String>> {
    let (novel, Reading { chapter, mut document, previous, next }, versions) =
        tokio::try_join!(library.novel(id), library.read(id, chapter), library.versions(id, chapter))?;
    let other_version = wanted.version.filter(|version| chapter.version != Some(*version));
    if let Some(version) = other_version {
        document = Some(library.version_text(id, chapter.id, version).await?);
    }
    let document = document.unwrap_or_default();
    let missing = library.missing_images(id, document.images().map(|image| image.url.clone()).collect()).await?;
    let locate = |url: &str| {
        let query: String = form_urlencoded::byte_serialize(url.as_bytes()).collect();
        (!missing.iter().any(|missing| missing == url)).then(|| format!("/novels/{id}/image?url={query}"))
    };
    let story = library::html(&document, &novel.language, &locate);
    show(ReadingView { page, novel, chapter, previous, next, story, versions, other_version })
}

#[derive(Deserialize)]
struct Source {
    url: String,
}

/// A stored illustration
#[utoipa::path(get, path = "/novels/{id}/image", params(("url" = String, Query)))]
async fn image(
    State(app): State<App>,
    Path(id): Path<NovelId>,
    Query(source): Query<Source>,
) -> Answer<impl IntoResponse> {
    let picture = app.library.image(id, &source.url).await?.ok_or_else(|| Problem::not_found("no such picture"))?;
    Ok(([(CONTENT_TYPE, picture.media_type), (CACHE_CONTROL, "private, max-age=86400".into())], picture.bytes))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Place {
    #[schema(value_type = i64)]
    chapter: ChapterId,
    /// How far into it, from 0 to 1.
    #[serde(default)]
    progress: f64,
}

/// Remember the reader's place
///
/// Chapters up to it no longer count as new.
#[utoipa::path(put, path = "/api/novels/{id}/place", request_body = Place,
    responses((status = 204, description = "Remembered")))]
async fn keep_place(
    State(app): State<App>,
    Path(id): Path<NovelId>,
    JsonBody(place): JsonBody<Place>,
) -> Answer<StatusCode> {
    app.library.set_place(id, place.chapter, place.progress).await?;
    Ok(StatusCode::NO_CONTENT)
}
