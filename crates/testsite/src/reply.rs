//! What a site answers.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;

/// An answer. Its builders panic on a status or header that HTTP cannot carry.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
    delay: Duration,
    repeat_every: Option<Duration>,
}

impl Reply {
    /// A page in UTF-8.
    pub fn html(page: impl Into<String>) -> Self {
        Self::bytes("text/html; charset=utf-8", page.into())
    }

    /// Anything, such as an image or a page in another charset.
    pub fn bytes(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into().into(), ..Self::default() }.header("content-type", content_type)
    }

    /// A status without a body.
    pub fn status(status: u16) -> Self {
        Self::default().with_status(status)
    }

    /// A redirect, such as 301 or 302.
    pub fn redirect(status: u16, target: &str) -> Self {
        Self::status(status).header("location", target)
    }

    /// 429 with `Retry-After`.
    pub fn retry_after(seconds: u64) -> Self {
        Self::status(429).header("retry-after", &seconds.to_string())
    }

    /// No answer at all.
    pub fn silence() -> Self {
        Self::default().after(Duration::MAX)
    }

    /// Changes the status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status: status.try_into().expect("a status"), ..self }
    }

    /// Sets a header.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().expect("a header's value"));
        self
    }

    /// Adds an `ETag` made from the body. A request that bears it gets 304.
    pub fn tagged(self) -> Self {
        let mut hasher = DefaultHasher::new();
        self.body.hash(&mut hasher);
        self.header("etag", &format!("\"{:x}\"", hasher.finish()))
    }

    /// Waits before it answers.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sends the body again and again, with this wait between, and never ends.
    pub fn endless(self, every: Duration) -> Self {
        Self { repeat_every: Some(every), ..self }
    }

    pub(crate) async fn send(self, if_none_match: Option<&HeaderValue>) -> Response {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        if if_none_match.is_some() && if_none_match == self.headers.get(header::ETAG) {
            return (StatusCode::NOT_MODIFIED, self.headers).into_response();
        }
        let body = match self.repeat_every {
            None => Body::from(self.body),
            Some(every) => Body::from_stream(stream::unfold(self.body, move |body| async move {
                tokio::time::sleep(every).await;
                Some((Ok::<_, Infallible>(body.clone()), body))
            })),
        };
        (self.status, self.headers, body).into_response()
    }
}
