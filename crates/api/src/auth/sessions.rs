//! Browsers that are signed in. They are kept in the database, so that every server knows of a sign-out.

use std::time::Duration;

use axum::http::HeaderMap;
use jobline::sql::{Migration, query};
use jobline::{Error, Result};

use super::{Auth, SESSION_COOKIE, cookies, generate_token};

pub const SESSION_LENGTH: Duration = Duration::from_secs(30 * 24 * 3600);

const TABLE: &str = include_str!("../../migrations/0001_sessions.sql");
pub const MIGRATIONS: [Migration; 1] = [Migration { sqlite: TABLE, postgres: TABLE }];

impl Auth {
    /// Gives the value of the new session's cookie.
    pub(super) async fn start_session(&self) -> Result<String> {
        let (db, now) = (self.queue.db(), self.queue.now());
        let session = generate_token().map_err(|error| Error::System(error.to_string()))?;
        query("DELETE FROM sessions WHERE expires_at <= $1").bind(now).run(db).await?;
        let insert = query("INSERT INTO sessions VALUES ($1, $2)").bind(self.token.sign(session.as_bytes()));
        insert.bind(now + SESSION_LENGTH.as_millis() as i64).run(db).await?;
        Ok(session)
    }

    pub(super) async fn has_session(&self, request: &HeaderMap) -> Result<bool> {
        let Some(signature) = self.signature(request) else { return Ok(false) };
        let select = query("SELECT expires_at FROM sessions WHERE signature = $1").bind(signature);
        Ok(select.optional::<(i64,)>(self.queue.db()).await?.is_some_and(|(end,)| self.queue.now() < end))
    }

    pub(super) async fn end_session(&self, request: &HeaderMap) -> Result<()> {
        query("DELETE FROM sessions WHERE signature = $1").bind(self.signature(request)).run(self.queue.db()).await?;
        Ok(())
    }

    fn signature(&self, request: &HeaderMap) -> Option<String> {
        cookies(request, SESSION_COOKIE).next().map(|session| self.token.sign(session.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header::COOKIE;
    use jobline::Jobs;
    use jobline::testing::TestQueue;

    use super::*;

    #[tokio::test]
    async fn a_session_ends_with_time_and_with_its_token() {
        let queue = TestQueue::new(Jobs::new()).await;
        let (auth, other) = (Auth::open(&queue, "first").await.unwrap(), Auth::open(&queue, "second").await.unwrap());
        let cookie = format!("{SESSION_COOKIE}={}", auth.start_session().await.unwrap());
        let request = HeaderMap::from_iter([(COOKIE, cookie.parse().unwrap())]);
        assert!(auth.has_session(&request).await.unwrap() && !other.has_session(&request).await.unwrap());
        queue.advance(SESSION_LENGTH).await;
        assert!(!auth.has_session(&request).await.unwrap());
    }
}
