//! How a connection to each database is opened.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, PgConnection, SqliteConnection};
use url::Url;

use crate::pool::Dial;
use crate::{Error, Result};

/// A prepared statement keeps its plan, so one made for an empty table must still use the index.
const POSTGRES_SESSION: &str = "SET enable_seqscan = off; SET jit = off";

#[derive(Clone)]
pub(crate) struct Sqlite(pub SqliteConnectOptions);

#[derive(Clone)]
pub(crate) struct Postgres {
    pub options: PgConnectOptions,
    /// Marks a transaction pooler, which cannot keep prepared statements.
    pub pooled: bool,
}

impl Sqlite {
    pub fn at(path: &Path) -> Result<Self> {
        if path.as_os_str().is_empty() || path == Path::new(":memory:") {
            return Err(Error::Url("SQLite needs the path of a file".into()));
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(Self::PATIENCE)
            .row_buffer_size(256)
            .disable_statement_logging();
        Ok(Self(options))
    }
}

impl Dial for Sqlite {
    type Connection = SqliteConnection;

    /// A write waits for the writers ahead of it, in this process or another.
    const PATIENCE: Duration = Duration::from_secs(120);

    async fn open(&self) -> sqlx::Result<SqliteConnection> {
        self.0.connect().await
    }

    /// Switching a new file to WAL ignores the busy timeout, so processes that start together must retry.
    fn may_pass(error: &sqlx::Error) -> bool {
        const BUSY: u32 = 5;
        let code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
        code.is_some_and(|code| code & 0xff == BUSY)
    }
}

impl Postgres {
    pub fn at(url: &str) -> Result<Self> {
        let mut url = Url::parse(url).map_err(|error| Error::Url(error.to_string()))?;
        let (ours, theirs): (Vec<_>, Vec<_>) = url.query_pairs().into_owned().partition(|(key, _)| key == "pgbouncer");
        url.query_pairs_mut().clear().extend_pairs(theirs);
        let options = PgConnectOptions::from_str(url.as_str())
            .map_err(|error| Error::Url(error.to_string()))?
            .extra_float_digits(None)
            .disable_statement_logging();
        Ok(Self { options, pooled: ours.iter().any(|(_, value)| value.eq_ignore_ascii_case("true")) })
    }
}

impl Dial for Postgres {
    type Connection = PgConnection;

    /// Short, so that callers learn promptly that the server is down.
    const PATIENCE: Duration = Duration::from_secs(3);

    async fn open(&self) -> sqlx::Result<PgConnection> {
        let mut connection = self.options.connect().await?;
        if !self.pooled {
            sqlx::Executor::execute(&mut connection, POSTGRES_SESSION).await?;
        }
        Ok(connection)
    }

    fn may_pass(error: &sqlx::Error) -> bool {
        match error {
            sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::ConnectionRefused,
            sqlx::Error::Database(error) => error.is_transient_in_connect_phase(),
            _ => false,
        }
    }
}
