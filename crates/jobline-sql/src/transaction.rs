//! Transactions, on connections that are never reused in an unknown state.

use sqlx::AssertSqlSafe;

use crate::connections::{Postgres, Sqlite};
use crate::db::Pools;
use crate::pool::Lent;
use crate::query::{Connection, within_deadline};
use crate::{Db, Erased, Result, query};

/// A frozen process must not keep its locks, so Postgres ends a transaction that it leaves idle.
const BEGIN_POSTGRES: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";

const KEYED_POSTGRES: &str = "; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL plan_cache_mode = force_generic_plan";

/// A write transaction. Dropping it rolls it back.
///
/// On SQLite it holds the only writer: pass it, not the [`Db`], to every write until it ends.
/// On Postgres it fails if it is left idle for 10 seconds.
pub struct Tx {
    connection: Option<Pooled>,
    open: bool,
    /// Statements that undo what the beginning did to the connection.
    after: &'static str,
    /// Set while a statement runs. If its future is dropped, the connection is closed rather than reused.
    pub(crate) busy: bool,
}

enum Pooled {
    Sqlite(Lent<Sqlite>),
    Postgres(Lent<Postgres>, bool),
}

impl Db {
    /// Begins a write transaction.
    pub async fn begin(&self) -> Result<Tx> {
        self.begin_with("", "").await
    }

    /// Begins a write transaction whose joins all look up a few keys in an index.
    ///
    /// Postgres keeps a prepared statement's plan. Made while a table was small, it may otherwise read the whole
    /// table for each join, long after that has grown.
    pub async fn begin_keyed(&self) -> Result<Tx> {
        self.begin_with(KEYED_POSTGRES, "").await
    }

    /// Like [`Db::begin_keyed`], but its commit does not wait for the disk. A power failure may undo it, whole, until
    /// a later commit has been synced.
    pub async fn begin_unsynced(&self) -> Result<Tx> {
        let postgres = [KEYED_POSTGRES, "; SET LOCAL synchronous_commit = off"].concat();
        let mut tx = self.begin_with(&postgres, "PRAGMA synchronous = NORMAL; ").await?;
        if !tx.is_postgres() {
            tx.after = "; PRAGMA synchronous = FULL";
        }
        Ok(tx)
    }

    async fn begin_with(&self, postgres_settings: &str, sqlite_settings: &str) -> Result<Tx> {
        let mut tx = self.acquire(true).await?;
        tx.open = true;
        if tx.is_postgres() {
            tx.script(&[BEGIN_POSTGRES, postgres_settings].concat()).await?;
        } else {
            // A deferred transaction that reads first can fail at its first write, despite the busy timeout.
            tx.script(&[sqlite_settings, "BEGIN IMMEDIATE"].concat()).await?;
        }
        Ok(tx)
    }

    /// A connection for one statement, which must be ended with [`Tx::commit`].
    pub(crate) async fn single(&self, writes: bool) -> Result<Tx> {
        // Outside a transaction, a pooler may prepare a statement on one server and run it on another.
        if self.is_pooled() { self.begin().await } else { self.acquire(writes).await }
    }

    fn acquire(&self, writes: bool) -> Erased<'_, Tx> {
        Box::pin(async move {
            let connection = match &self.0 {
                Pools::Sqlite { writer, .. } if writes => Pooled::Sqlite(writer.get().await?),
                Pools::Sqlite { readers, .. } => Pooled::Sqlite(readers.get().await?),
                Pools::Postgres(pool) => Pooled::Postgres(pool.get().await?, pool.target().pooled),
            };
            Ok(Tx { connection: Some(connection), open: false, after: "", busy: false })
        })
    }
}

impl Tx {
    /// Commits.
    pub async fn commit(mut self) -> Result<()> {
        self.end("COMMIT").await
    }

    /// Rolls back.
    pub async fn rollback(mut self) -> Result<()> {
        self.end("ROLLBACK").await
    }

    async fn end(&mut self, statement: &str) -> Result<()> {
        if self.open {
            self.script(&[statement, self.after].concat()).await?;
            self.open = false;
        }
        Ok(())
    }

    /// Waits until no other transaction holds the lock called `name`, and holds it until this one ends.
    pub async fn lock(&mut self, name: &str) -> Result<()> {
        if self.is_postgres() {
            query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))").bind(name).run(self).await?;
        }
        Ok(())
    }

    /// Runs statements that take no arguments.
    pub fn script<'a>(&'a mut self, statements: &'a str) -> Erased<'a, ()> {
        Box::pin(async move {
            let script = sqlx::raw_sql(AssertSqlSafe(statements));
            self.busy = true;
            match self.connection() {
                Connection::Sqlite(connection) => _ = script.execute(connection).await?,
                Connection::Postgres(connection, _) => _ = within_deadline(script.execute(connection)).await?,
            }
            self.busy = false;
            Ok(())
        })
    }

    /// Whether this is Postgres rather than SQLite.
    pub fn is_postgres(&self) -> bool {
        matches!(self.connection, Some(Pooled::Postgres(..)))
    }

    pub(crate) fn connection(&mut self) -> Connection<'_> {
        match self.connection.as_mut().expect("only drop takes the connection") {
            Pooled::Sqlite(connection) => Connection::Sqlite(connection),
            Pooled::Postgres(connection, pooled) => Connection::Postgres(connection, *pooled),
        }
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        if self.open && !self.busy {
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                // Marked busy, so that the connection is closed if the task never runs.
                let tx = Tx { connection: self.connection.take(), open: true, after: self.after, busy: true };
                runtime.spawn(tx.rollback());
                return;
            }
        } else if !self.busy {
            return;
        }
        match self.connection.take() {
            Some(Pooled::Sqlite(connection)) => drop(Lent::take(connection)),
            Some(Pooled::Postgres(connection, _)) => drop(Lent::take(connection)),
            None => {}
        }
    }
}
