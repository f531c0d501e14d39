//! The layer around every route.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use jobline::Queue;

use super::body::{MAX_BODY, too_large};
use super::{Answer, Problem, cross_site};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// A request that has taken this long has the stores checked.
const PATIENCE: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(3);

/// Refuses oversized and cross-site requests, answers 503 instead of waiting for a store that is down, makes every
/// error a [`Problem`], and tells browsers to run nothing but our own files.
///
/// Use it as `axum::middleware::from_fn_with_state(queue, guard)`.
pub async fn guard(State(queue): State<Queue>, request: Request, next: Next) -> Response {
    let mut response = if request.body().size_hint().lower() > MAX_BODY as u64 {
        too_large(MAX_BODY).into_response()
    } else if cross_site::is_forged(&request) {
        Problem::new(StatusCode::FORBIDDEN, "the request came from a page of another site").into_response()
    } else {
        tokio::select! {
            biased;
            response = next.run(request) => as_problem(response).await,
            outage = outage(&queue) => outage.into_response(),
        }
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("private, no-cache"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    if headers.get(CONTENT_TYPE).is_none_or(|kind| kind != "application/json") {
        headers.entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
        headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    }
    response
}

/// Ends only when a store is down. Unlike a deadline, this lets a long export or a large retry finish.
async fn outage(queue: &Queue) -> Problem {
    loop {
        tokio::time::sleep(PATIENCE).await;
        if let Err(problem) = Box::pin(ping(queue)).await {
            return problem;
        }
    }
}

async fn ping(queue: &Queue) -> Answer<()> {
    Ok(tokio::time::timeout(PING_TIMEOUT, queue.ping()).await.map_err(Problem::unavailable)??)
}

/// axum's own refusals are plain text, or empty.
async fn as_problem(response: Response) -> Response {
    if response.status().as_u16() < 400 || response.extensions().get::<Problem>().is_some() {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_BODY).await.unwrap_or_default();
    let problem = match parts.status {
        StatusCode::NOT_FOUND if text.is_empty() => Problem::not_found("there is nothing at this path"),
        StatusCode::METHOD_NOT_ALLOWED => Problem::new(parts.status, "this path does not take this method"),
        status => Problem::new(status, String::from_utf8_lossy(&text)),
    };
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    (parts.headers, problem).into_response()
}
