//! What submitting a job and submitting a workflow have in common.

use axum::Json;
use axum::extract::OriginalUri;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jobline::{NewJob, Seconds, Workflow};
use serde_json::value::RawValue;

use crate::{Answer, Problem, Web};

/// Leaves room for a scope within jobline's own limit.
const MAX_KEY: usize = 255;

/// A job of a kind that the app accepts, with the client's choices over the kind's own.
pub fn job(
    web: &Web,
    kind: &str,
    payload: Option<&RawValue>,
    queue: Option<&str>,
    delay: Option<Seconds>,
) -> Answer<NewJob> {
    let mut job = web.new_job(kind, payload.map_or("null", RawValue::get))?;
    if let Some(queue) = queue {
        job = job.queue(queue.trim().to_owned());
    }
    if let Some(Seconds(delay)) = delay {
        job = job.delay(delay);
    }
    Ok(job)
}

/// A client's key within a scope, so that it cannot swallow a job of another kind or one of the app's own.
pub fn scoped_key(scope: &str, field: &str, key: Option<&str>) -> Answer<Option<String>> {
    match key.map(str::trim) {
        Some(key) if key.is_empty() || key.len() > MAX_KEY => {
            Err(Problem::invalid(format!("{field} must be 1 to {MAX_KEY} bytes")))
        }
        key => Ok(key.map(|key| format!("http:{}:{key}", scope.trim()))),
    }
}

/// From the body's field or from the `Idempotency-Key` header.
pub fn idempotency_key(scope: &str, field: Option<&str>, headers: &HeaderMap) -> Answer<Option<String>> {
    let header = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    if field.zip(header.as_deref()).is_some_and(|(field, header)| field.trim() != header) {
        return Err(Problem::invalid("idempotency_key differs from the Idempotency-Key header"));
    }
    scoped_key(scope, "the idempotency key", field.or(header.as_deref()))
}

/// Records the work, unless a store is down.
pub async fn accept(web: &Web, OriginalUri(uri): OriginalUri, work: impl Into<Workflow>) -> Answer<Response> {
    web.pulse.check().await?;
    let dispatched = web.queue.submit(work).await?;
    let location = format!("{}/{}", uri.path(), dispatched.id);
    Ok((StatusCode::ACCEPTED, [(LOCATION, location)], Json(dispatched)).into_response())
}
