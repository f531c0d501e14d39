//! Trading the token for a session cookie.

use std::net::SocketAddr;
use std::sync::PoisonError;
use std::time::Instant;

use axum::Form;
use axum::extract::{ConnectInfo, Query, State};
use axum::http::header::{ORIGIN, RETRY_AFTER, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use jobline_web::Problem;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::SESSION_COOKIE;
use super::attempts::MAX_ATTEMPTS;
use super::token::SESSION_LENGTH;
use crate::{Api, Routes};

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(sign_in))
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(sign_out))
}

#[derive(Deserialize, ToSchema)]
struct SignIn {
    token: String,
}

#[derive(Deserialize)]
struct Onward {
    next: Option<String>,
}

/// Sign a browser in
#[utoipa::path(post, path = "/sign-in", responses((status = 303, description = "The session cookie")),
    request_body(content = SignIn, content_type = "application/x-www-form-urlencoded"))]
async fn sign_in(
    State(api): State<Api>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Query(Onward { next }): Query<Onward>,
    headers: HeaderMap,
    Form(form): Form<SignIn>,
) -> Response {
    let right = api.auth.token.is(form.token.trim().as_bytes());
    let mut attempts = api.auth.attempts.lock().unwrap_or_else(PoisonError::into_inner);
    if let Err(wait) = attempts.admit(peer.ip(), right, Instant::now()) {
        let detail = format!("the limit of {MAX_ATTEMPTS} wrong tokens a minute has been reached");
        let wait = [(RETRY_AFTER, wait.as_secs() + 1)];
        return (wait, Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)).into_response();
    }
    if !right {
        tracing::warn!(from = %peer.ip(), "a sign-in had the wrong token");
        return Problem::new(StatusCode::UNAUTHORIZED, "the token is wrong").into_response();
    }
    let next = next.as_deref().filter(|next| is_our_page(next)).unwrap_or("/");
    with_session(&api.auth.token.start_session(api.app.queue.now()), SESSION_LENGTH.as_secs(), &headers, next)
}

/// Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
fn is_our_page(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

/// Sign a browser out
#[utoipa::path(post, path = "/sign-out", responses((status = 303, description = "The cookie is removed")))]
async fn sign_out(headers: HeaderMap) -> Response {
    with_session("", 0, &headers, "/sign-in")
}

fn with_session(session: &str, seconds: u64, request: &HeaderMap, next: &str) -> Response {
    // TLS ends at a proxy, so only the browser can say that it is in use.
    let tls = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if tls { "; Secure" } else { "" };
    let cookie = format!("{SESSION_COOKIE}={session}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
