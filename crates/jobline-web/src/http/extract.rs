//! Reading ids, page sizes and JSON from requests.

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use jobline::JobId;
use serde::de::DeserializeOwned;

use super::{Answer, Problem};

/// The largest request body, in bytes.
pub const MAX_BODY: usize = 16 << 20;
const MAX_PAGE: u32 = 1000;
const MAX_DEPTH: usize = 100;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The `{id}` of a route. Text that cannot be an id gets 404, like an id that nothing has.
pub struct Id(pub JobId);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        let params = RawPathParams::from_request_parts(parts, state).await.map_err(Problem::not_found)?;
        let text = params.iter().filter(|(name, _)| *name == "id").last().map_or("", |(_, text)| text);
        text.parse().map(Self).map_err(Problem::not_found)
    }
}

/// The `{name}` of a route, which the app may have mounted under parameters of its own.
#[derive(serde::Deserialize)]
pub struct Name {
    pub name: String,
}

/// A JSON object in the body, whatever the `Content-Type`, since `curl -d` sends a wrong one.
pub struct JsonBody<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Answer<Self> {
        parse(&read(request).await?).map(Self)
    }
}

/// The `limit` of a list, checked.
pub fn page_size(limit: Option<u32>, default: u32) -> Answer<u32> {
    let size = Some(limit.unwrap_or(default)).filter(|size| (1..=MAX_PAGE).contains(size));
    size.ok_or_else(|| Problem::invalid(format!("limit must be from 1 to {MAX_PAGE}")))
}

pub(super) fn too_large() -> Problem {
    Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over the limit of {MAX_BODY} bytes"))
}

async fn read(request: Request) -> Answer<Bytes> {
    match tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(request.into_body(), MAX_BODY)).await {
        // The only other failure is a broken connection, on which no answer arrives.
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => {
            let detail = format!("the body took longer than the limit of {} seconds", BODY_TIMEOUT.as_secs());
            Err(Problem::new(StatusCode::REQUEST_TIMEOUT, detail))
        }
    }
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
