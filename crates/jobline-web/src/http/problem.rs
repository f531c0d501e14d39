//! Errors, as RFC 9457 problem documents.

use std::fmt::Display;

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

const MEDIA_TYPE: &str = "application/problem+json";
/// A cause may quote its input, which can be large.
const MAX_DETAIL: usize = 4096;

/// The result of a handler.
pub type Answer<T> = Result<T, Problem>;

/// Why a request failed.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Problem {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: &'static str,
    /// The name of the status.
    pub title: &'static str,
    /// The HTTP status.
    pub status: u16,
    /// The cause.
    pub detail: String,
}

impl Problem {
    /// A problem with this status and cause.
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        let detail = crate::format::start(detail, MAX_DETAIL);
        Self { r#type: "about:blank", title: status.canonical_reason().unwrap_or(""), status: status.as_u16(), detail }
    }

    /// 404.
    pub fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    /// 409: the request came too late or too early.
    pub fn conflict(detail: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    /// 422: the request was understood, but a value in it is wrong.
    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    /// 500. The cause goes to the log, not to the client.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; its log has the cause")
    }

    /// 503. The cause goes to the log, not to the client.
    pub fn unavailable(cause: impl Display) -> Self {
        tracing::warn!(%cause, "a store is unavailable");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "a store is unavailable; try again shortly")
    }
}

impl From<jobline::Error> for Problem {
    fn from(error: jobline::Error) -> Self {
        match error {
            jobline::Error::Invalid(cause) => Self::invalid(cause),
            jobline::Error::NotFound(_) => Self::not_found(error),
            jobline::Error::Finished(_) => Self::conflict(error),
            _ if error.is_unavailable() => Self::unavailable(error),
            _ => Self::internal(error),
        }
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::internal(error)
    }
}

/// The response keeps the problem among its extensions, so that a layer can show it as a page.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let mut response = (status, [(CONTENT_TYPE, MEDIA_TYPE)], Json(&self)).into_response();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
