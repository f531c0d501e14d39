//! Reading a request's body, within limits of size, time and nesting.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use serde::de::DeserializeOwned;

use super::{Answer, Problem};

/// The largest request body, in bytes.
pub const MAX_BODY: usize = 16 << 20;
const MAX_DEPTH: usize = 100;
const TIMEOUT: Duration = Duration::from_secs(60);

/// A body of at most `MOST` bytes. Unlike axum's own extractors, it does not wait for ever.
pub struct RawBody<const MOST: usize = MAX_BODY>(pub Bytes);

impl<S: Send + Sync, const MOST: usize> FromRequest<S> for RawBody<MOST> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        match tokio::time::timeout(TIMEOUT, axum::body::to_bytes(request.into_body(), MOST)).await {
            // The only other failure is a broken connection, on which no answer arrives.
            Ok(read) => read.map(Self).map_err(|_| too_large(MOST)),
            Err(_) => {
                let detail = format!("the body took longer than the limit of {} seconds", TIMEOUT.as_secs());
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, detail))
            }
        }
    }
}

/// A JSON object in the body, whatever the `Content-Type`, since `curl -d` sends a wrong one.
pub struct JsonBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Answer<Self> {
        parse(&<RawBody>::from_request(request, state).await?.0).map(Self)
    }
}

pub(super) fn too_large(most: usize) -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {most} bytes"))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Answer<T> {
    let json = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    if !json.starts_with(b"{") {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "the body must be a JSON object, in UTF-8"));
    }
    if depth(json) > MAX_DEPTH {
        return Err(Problem::invalid(format!("the JSON is nested deeper than the limit of {MAX_DEPTH} levels")));
    }
    serde_json::from_slice(json).map_err(|error| {
        if !error.is_data() {
            return Problem::new(StatusCode::BAD_REQUEST, format!("the body is not valid JSON: {error}"));
        }
        // Only a request that has failed pays for finding the field.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json)) {
            Err(located) => Problem::invalid(located),
            Ok(_) => Problem::invalid(error),
        }
    })
}

/// serde_json's own limit does not apply to payloads, which are kept as they were sent.
fn depth(json: &[u8]) -> usize {
    let (mut bytes, mut quoted, mut level, mut deepest) = (json.iter(), false, 0_usize, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => quoted = !quoted,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' if !quoted => (level, deepest) = (level + 1, deepest.max(level + 1)),
            b']' | b'}' if !quoted => level = level.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        assert_eq!(depth(br#"{"a": "[[[\"{{", "b": [[], [1]], "c": "\\"}"#), 3);
    }
}
