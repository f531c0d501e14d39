//! Who may ask: whoever has the token, or a session that was begun with it.

mod attempts;
mod sessions;
pub mod sign_in;
mod token;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jobline::Queue;
use jobline_web::Problem;

use self::attempts::{Attempts, MAX_ATTEMPTS};
use self::token::Token;
pub use self::token::{SAFE_TOKEN_LENGTH, generate_token};
use crate::Api;

pub const SESSION_COOKIE: &str = "novelsync_session";

/// The token, the sessions, and the count of wrong attempts.
pub struct Auth {
    queue: Queue,
    token: Token,
    attempts: Mutex<Attempts>,
}

/// How a token came.
#[derive(PartialEq)]
enum Way {
    Form,
    /// A program with an outdated token sends it again and again. That is one guess.
    Header,
}

enum Verdict {
    Right,
    Wrong,
    LockedOut(Duration),
}

impl Auth {
    /// Creates the table of sessions, if it is missing.
    pub async fn open(queue: &Queue, token: &str) -> jobline::Result<Self> {
        queue.db().migrate("api", &sessions::MIGRATIONS).await?;
        Ok(Self { queue: queue.clone(), token: Token::new(token), attempts: Mutex::default() })
    }

    /// A lockout protects a short token only if it refuses the right one too. A long one needs no such protection,
    /// and so its holders cannot be locked out by a guesser at their address.
    fn judge(&self, offered: &[u8], way: Way, from: IpAddr) -> Verdict {
        let right = self.token.is(offered);
        if right && !self.token.can_be_guessed() {
            return Verdict::Right;
        }
        let (mut attempts, now) = (self.attempts.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        match attempts.wait(from, now) {
            Some(wait) => Verdict::LockedOut(wait),
            None if right => Verdict::Right,
            None => {
                if attempts.count(from, (way == Way::Header).then(|| self.token.sign(offered)), now) {
                    tracing::warn!(%from, "a request had the wrong token");
                }
                Verdict::Wrong
            }
        }
    }
}

/// The layer around every route that is not public.
pub async fn require(
    State(api): State<Api>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let basic = takes_basic(request.uri().path());
    let verdict = offered(request.headers(), basic).map(|token| api.auth.judge(&token, Way::Header, peer.ip()));
    if matches!(verdict, Some(Verdict::Right)) {
        return next.run(request).await;
    }
    match (api.auth.has_session(request.headers()).await, verdict) {
        (Ok(true), _) => next.run(request).await,
        (Err(error), _) => Problem::from(error).into_response(),
        (_, Some(Verdict::LockedOut(wait))) => locked_out(wait),
        (_, verdict) => challenge(basic, verdict.is_some()),
    }
}

/// E-readers and feed readers know only HTTP Basic. Any user name will do.
fn offered(request: &HeaderMap, basic: bool) -> Option<Vec<u8>> {
    let (scheme, value) = split_at(request.get(AUTHORIZATION)?.as_bytes(), b' ');
    if basic && scheme.eq_ignore_ascii_case(b"basic") {
        return Some(split_at(&BASE64_STANDARD.decode(value.trim_ascii()).ok()?, b':').1.into());
    }
    scheme.eq_ignore_ascii_case(b"bearer").then(|| value.into())
}

fn challenge(basic: bool, was_wrong: bool) -> Response {
    let detail = match (basic, was_wrong) {
        (true, _) => "give the token as the password, with any user name",
        (false, true) => "the token is wrong; send `Authorization: Bearer TOKEN`",
        (false, false) => "the token is missing; send `Authorization: Bearer TOKEN`",
    };
    let challenge = if basic { r#"Basic realm="novelsync", charset="UTF-8""# } else { r#"Bearer realm="novelsync""# };
    ([(WWW_AUTHENTICATE, challenge)], Problem::new(StatusCode::UNAUTHORIZED, detail)).into_response()
}

fn locked_out(wait: Duration) -> Response {
    let detail = format!("the limit of {MAX_ATTEMPTS} wrong tokens a minute has been reached");
    ([(RETRY_AFTER, wait.as_secs() + 1)], Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)).into_response()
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
