//! Books, covers and backups as files.

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use jobline_web::Problem;
use jobs::App;
use library::{Download, ExportOptions, Format, NovelId};
use serde::Deserialize;
use tokio_util::io::ReaderStream;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(export)).routes(routes!(cover)).routes(routes!(backup))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct How {
    /// Only the chapters at these positions, such as `5-20`, `5-` or `-20`.
    chapters: Option<String>,
    /// Whether to keep the author's notes; default true.
    notes: Option<bool>,
    /// Whether an EPUB runs in columns from right to left.
    #[serde(default)]
    vertical: bool,
    /// Convert Chinese to `simplified` or `traditional`.
    script: Option<String>,
}

/// Download a novel
///
/// The format is `epub`, `txt`, `md` or `json`.
#[utoipa::path(get, path = "/api/novels/{id}/export.{format}", params(How), responses((status = 200, content_type = "application/epub+zip")))]
async fn export(
    State(app): State<App>,
    Path((id, format)): Path<(NovelId, String)>,
    Query(how): Query<How>,
) -> Answer<Response> {
    let format: Format = format.parse().map_err(Problem::not_found)?;
    let (without_notes, script) = (how.notes == Some(false), how.script.map(|name| name.parse()).transpose()?);
    let mut options =
        ExportOptions { format, without_notes, vertical: how.vertical, script, ..ExportOptions::default() };
    how.chapters.iter().try_for_each(|range| options.set_range(range))?;
    book(&app, id, &options).await
}

pub(super) async fn book(app: &App, id: NovelId, options: &ExportOptions) -> Answer<Response> {
    Ok(attachment(app.library.export_download(id, options).await?, options.format.media_type()))
}

/// A novel's cover
#[utoipa::path(get, path = "/api/novels/{id}/cover", responses((status = 200, content_type = "image/*")))]
pub(super) async fn cover(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Response> {
    let cover = app.library.cover(id).await?.ok_or_else(|| Problem::not_found(format!("novel {id} has no cover")))?;
    Ok(([(CONTENT_TYPE, cover.media_type)], cover.bytes).into_response())
}

/// Download the whole library
///
/// `novelsync restore` reads the file.
#[utoipa::path(get, path = "/api/backup", responses((status = 200, content_type = "application/gzip")))]
async fn backup(State(app): State<App>) -> Answer<Response> {
    Ok(attachment(app.library.backup_download().await?, "application/gzip"))
}

fn attachment(Download { file, length, name }: Download, media_type: &str) -> Response {
    let plain = name.replace(|character: char| !character.is_ascii_alphanumeric() && !" .-()".contains(character), "_");
    let encoded = form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20");
    let disposition = format!("attachment; filename=\"{plain}\"; filename*=UTF-8''{encoded}");
    let headers =
        [(CONTENT_TYPE, media_type.into()), (CONTENT_LENGTH, length.to_string()), (CONTENT_DISPOSITION, disposition)];
    (headers, Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 17))).into_response()
}
