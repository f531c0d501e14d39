//! Reading ids and page sizes from requests.

use axum::extract::{FromRequestParts, RawPathParams};
use axum::http::request::Parts;
use jobline::JobId;

use super::{Answer, Problem};

const MAX_PAGE: u32 = 1000;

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

/// The `limit` of a list, checked.
pub fn page_size(limit: Option<u32>, default: u32) -> Answer<u32> {
    let size = Some(limit.unwrap_or(default)).filter(|size| (1..=MAX_PAGE).contains(size));
    size.ok_or_else(|| Problem::invalid(format!("limit must be from 1 to {MAX_PAGE}")))
}
