//! Trading the token for a session cookie.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, Query, State};
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use jobline_web::{Problem, RawBody};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::sessions::SESSION_LENGTH;
use super::{SESSION_COOKIE, Verdict, Way, locked_out};
use crate::{Answer, Api, Routes};

/// In bytes. Anyone may send this form.
const MAX_FORM: usize = 4096;

pub fn public_routes() -> Routes {
    Routes::new().routes(routes!(sign_in))
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(sign_out))
}

#[derive(ToSchema)]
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
    RawBody(body): RawBody<MAX_FORM>,
) -> Answer<Response> {
    let token = form_urlencoded::parse(&body).find(|(name, _)| name == "token").map(|(_, token)| token.into_owned());
    let form = SignIn { token: token.ok_or_else(|| Problem::invalid("the form needs the field `token`"))? };
    match api.auth.judge(form.token.trim().as_bytes(), Way::Form, peer.ip()) {
        Verdict::LockedOut(wait) => Ok(locked_out(wait)),
        Verdict::Wrong => Err(Problem::new(StatusCode::UNAUTHORIZED, "the token is wrong").into()),
        Verdict::Right => {
            let next = next.as_deref().filter(|next| is_our_page(next)).unwrap_or("/");
            Ok(with_session(&api.auth.start_session().await?, SESSION_LENGTH.as_secs(), &headers, next))
        }
    }
}

/// Browsers read `//host` and `/\host` as another site, and drop tabs and line breaks first.
fn is_our_page(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

/// Sign a browser out
#[utoipa::path(post, path = "/sign-out", responses((status = 303, description = "The session has ended")))]
async fn sign_out(State(api): State<Api>, headers: HeaderMap) -> Answer<Response> {
    api.auth.end_session(&headers).await?;
    Ok(with_session("", 0, &headers, "/sign-in"))
}

fn with_session(session: &str, seconds: u64, request: &HeaderMap, next: &str) -> Response {
    // TLS ends at a proxy, so only the browser can say that it is in use.
    let tls = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if tls { "; Secure" } else { "" };
    let cookie = format!("{SESSION_COOKIE}={session}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
