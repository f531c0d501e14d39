//! Opening a database.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, PgPool, SqlitePool};
use url::Url;

use crate::{Error, Result};

const POSTGRES_CONNECTIONS: u32 = 10;
/// Short, so that callers learn promptly that the server is down.
const POSTGRES_ACQUIRE: Duration = Duration::from_secs(3);
/// A prepared statement keeps its plan, so one made for an empty table must still use the index.
const POSTGRES_SESSION: &str = "SET enable_seqscan = off; SET jit = off";
/// How long a write waits for the writers ahead of it, in this process or another.
const SQLITE_BUSY: Duration = Duration::from_secs(120);

/// A SQLite file or a Postgres database. Clones share their connections.
#[derive(Clone)]
pub struct Db(pub(crate) Pools);

#[derive(Clone)]
pub(crate) enum Pools {
    /// SQLite has one writer at a time. Queueing for one connection is fairer than its busy handler.
    Sqlite { writer: SqlitePool, readers: SqlitePool },
    /// `pooled` marks a transaction pooler, which cannot keep prepared statements.
    Postgres { pool: PgPool, pooled: bool },
}

impl Db {
    /// Opens `sqlite://PATH` or `postgres://...`. Behind a transaction pooler, add `?pgbouncer=true`.
    pub async fn connect(url: &str) -> Result<Self> {
        let url = url.trim();
        match url.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, rest)) if scheme == "sqlite" => Self::sqlite(rest.strip_prefix("//").unwrap_or(rest)).await,
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => Self::postgres(url).await,
            _ => Err(Error::Url("it must start with postgres:// or sqlite://".into())),
        }
    }

    /// Opens a SQLite file, creating it if it is missing. Commits are synced to disk.
    pub async fn sqlite(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.as_os_str().is_empty() || path == Path::new(":memory:") {
            return Err(Error::Url("SQLite needs the path of a file".into()));
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(SQLITE_BUSY)
            .row_buffer_size(256)
            .disable_statement_logging();
        let db = Self::over_sqlite(options);
        // Switching a new file to WAL ignores the busy timeout, so processes that start together must retry.
        let began = Instant::now();
        loop {
            match db.ping().await {
                Err(error) if is_busy(&error) && began.elapsed() < SQLITE_BUSY => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(5..50))).await;
                }
                opened => return opened.map(|()| db),
            }
        }
    }

    async fn postgres(url: &str) -> Result<Self> {
        let mut url = Url::parse(url).map_err(|error| Error::Url(error.to_string()))?;
        let (ours, theirs): (Vec<_>, Vec<_>) = url.query_pairs().into_owned().partition(|(key, _)| key == "pgbouncer");
        url.query_pairs_mut().clear().extend_pairs(theirs);
        let pooled = ours.iter().any(|(_, value)| value.eq_ignore_ascii_case("true"));
        let options = PgConnectOptions::from_str(url.as_str())
            .map_err(|error| Error::Url(error.to_string()))?
            .extra_float_digits(None)
            .disable_statement_logging();
        // A pool retries a refused connection until it times out, and then hides the cause.
        let first = tokio::time::timeout(POSTGRES_ACQUIRE * 3, options.connect()).await.map_err(|_| Error::Timeout)?;
        first?.close().await?;
        Ok(Self::over_postgres(options, pooled))
    }

    fn over_sqlite(options: SqliteConnectOptions) -> Self {
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .acquire_timeout(SQLITE_BUSY)
                .test_before_acquire(false)
                .connect_lazy_with(options.clone())
        };
        Self(Pools::Sqlite { writer: pool(1), readers: pool(4) })
    }

    fn over_postgres(options: PgConnectOptions, pooled: bool) -> Self {
        let pool = PgPoolOptions::new()
            .max_connections(POSTGRES_CONNECTIONS)
            .acquire_timeout(POSTGRES_ACQUIRE)
            .idle_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    if !pooled {
                        sqlx::raw_sql(POSTGRES_SESSION).execute(connection).await?;
                    }
                    Ok(())
                })
            })
            .before_acquire(|connection, used| {
                Box::pin(async move {
                    let fresh = used.idle_for < Duration::from_millis(500);
                    Ok(fresh
                        || matches!(tokio::time::timeout(POSTGRES_ACQUIRE / 3, connection.ping()).await, Ok(Ok(()))))
                })
            })
            .connect_lazy_with(options);
        Self(Pools::Postgres { pool, pooled })
    }

    /// The same database through connections of its own, which belong to the calling runtime.
    pub fn separate(&self) -> Self {
        match &self.0 {
            Pools::Sqlite { writer, .. } => Self::over_sqlite((*writer.connect_options()).clone()),
            Pools::Postgres { pool, pooled } => Self::over_postgres((*pool.connect_options()).clone(), *pooled),
        }
    }

    /// Checks that the database answers.
    pub async fn ping(&self) -> Result<()> {
        crate::query("SELECT 1").run(self).await.map(drop)
    }

    /// The pool, if this is Postgres.
    pub fn postgres_pool(&self) -> Option<&PgPool> {
        match &self.0 {
            Pools::Postgres { pool, .. } => Some(pool),
            Pools::Sqlite { .. } => None,
        }
    }

    /// The file, if this is SQLite.
    pub fn path(&self) -> Option<PathBuf> {
        match &self.0 {
            Pools::Sqlite { writer, .. } => Some(writer.connect_options().get_filename().to_owned()),
            Pools::Postgres { .. } => None,
        }
    }

    /// Whether this is Postgres rather than SQLite.
    pub fn is_postgres(&self) -> bool {
        self.postgres_pool().is_some()
    }

    /// Whether this is Postgres behind a transaction pooler, where nothing outlasts a transaction.
    pub fn is_pooled(&self) -> bool {
        matches!(self.0, Pools::Postgres { pooled: true, .. })
    }

    /// Waits for connections in use, then closes them all.
    pub async fn close(&self) {
        match &self.0 {
            Pools::Sqlite { writer, readers } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres { pool, .. } => pool.close().await,
        }
    }
}

fn is_busy(error: &Error) -> bool {
    const SQLITE_BUSY_CODE: u32 = 5;
    let Error::Driver(error) = error else { return false };
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<u32>().ok());
    code.is_some_and(|code| code & 0xff == SQLITE_BUSY_CODE)
}
