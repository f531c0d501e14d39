//! Who may ask: whoever has the token, or a session that it has signed.

mod attempts;
pub mod sign_in;
mod token;

use std::sync::Mutex;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jobline_web::Problem;

use self::attempts::Attempts;
use self::token::Token;
pub use self::token::generate_token;
use crate::Api;

pub const SESSION_COOKIE: &str = "novelsync_session";

pub struct Auth {
    token: Token,
    attempts: Mutex<Attempts>,
}

impl Auth {
    pub fn new(token: &str) -> Self {
        Self { token: Token::new(token), attempts: Mutex::default() }
    }

    /// E-readers and feed readers know only HTTP Basic. Any user name will do.
    fn accepts(&self, authorization: &[u8], basic: bool) -> bool {
        let (scheme, value) = split_at(authorization, b' ');
        if basic && scheme.eq_ignore_ascii_case(b"basic") {
            return BASE64_STANDARD.decode(value.trim_ascii()).is_ok_and(|pair| self.token.is(split_at(&pair, b':').1));
        }
        scheme.eq_ignore_ascii_case(b"bearer") && self.token.is(value)
    }
}

/// The layer around every route that is not public.
pub async fn require(State(api): State<Api>, request: Request, next: Next) -> Response {
    let basic = takes_basic(request.uri().path());
    let authorization = request.headers().get(AUTHORIZATION);
    if authorization.is_some_and(|value| api.auth.accepts(value.as_bytes(), basic))
        || cookies(request.headers(), SESSION_COOKIE).any(|value| api.auth.token.has_signed(value, api.app.queue.now()))
    {
        return next.run(request).await;
    }
    let detail = match (basic, authorization) {
        (true, _) => "give the token as the password, with any user name",
        (false, Some(_)) => "the token is wrong; send `Authorization: Bearer TOKEN`",
        (false, None) => "the token is missing; send `Authorization: Bearer TOKEN`",
    };
    let challenge = if basic { r#"Basic realm="novelsync", charset="UTF-8""# } else { r#"Bearer realm="novelsync""# };
    ([(WWW_AUTHENTICATE, challenge)], Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
}

pub fn takes_basic(path: &str) -> bool {
    path == "/opds" || path.starts_with("/opds/")
}

/// The values of the cookies with this name.
pub fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    // Other programs on the same host may have set cookies that are not ASCII.
    let pairs = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}

fn split_at(bytes: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == separator);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}
