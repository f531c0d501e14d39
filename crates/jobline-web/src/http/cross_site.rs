//! Telling when another site's page makes a browser send a request, with the cookies that it holds for us.

use axum::extract::Request;
use axum::http::Method;

/// Whether the request could change something or opens a WebSocket, and comes from a page of another origin.
pub fn is_forged(request: &Request) -> bool {
    let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let only_reads = matches!(*request.method(), Method::GET | Method::HEAD) && header("upgrade").is_none();
    // A browser never adds a bearer token by itself, as it does cookies and Basic passwords.
    if only_reads || header("authorization").is_some_and(|value| value.starts_with("Bearer ")) {
        return false;
    }
    if let Some(site) = header("sec-fetch-site") {
        return !matches!(site, "same-origin" | "none");
    }
    // Browsers leave that header out of WebSockets and plain HTTP. A request with no `Origin` is not a browser's.
    header("origin").is_some_and(|origin| {
        let (_, from) = origin.split_once("://").unwrap_or_default();
        let hosts = [header("host"), header("x-forwarded-host"), request.uri().authority().map(|host| host.as_str())];
        !hosts.into_iter().flatten().any(|host| host.eq_ignore_ascii_case(from))
    })
}
