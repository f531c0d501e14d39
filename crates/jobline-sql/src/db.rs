//! An open database.

use std::path::{Path, PathBuf};

use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;

use crate::connections::{Postgres, Sqlite};
use crate::pool::{Dial, Pool};
use crate::{Error, Result};

const POSTGRES_CONNECTIONS: usize = 10;
const SQLITE_READERS: usize = 4;

/// A SQLite file or a Postgres database. Clones share their connections.
#[derive(Clone)]
pub struct Db(pub(crate) Pools);

#[derive(Clone)]
pub(crate) enum Pools {
    /// SQLite has one writer at a time. Queueing for one connection is fairer than its busy handler.
    Sqlite {
        writer: Pool<Sqlite>,
        readers: Pool<Sqlite>,
    },
    Postgres(Pool<Postgres>),
}

impl Db {
    /// Opens `sqlite://PATH` or `postgres://...`. Behind a transaction pooler, add `?pgbouncer=true`.
    pub async fn connect(url: &str) -> Result<Self> {
        let url = url.trim();
        match url.split_once(':').map(|(scheme, rest)| (scheme.to_ascii_lowercase(), rest)) {
            Some((scheme, rest)) if scheme == "sqlite" => Self::sqlite(rest.strip_prefix("//").unwrap_or(rest)).await,
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => {
                Self(Pools::Postgres(Pool::new(Postgres::at(url)?, POSTGRES_CONNECTIONS))).answering().await
            }
            _ => Err(Error::Url("it must start with postgres:// or sqlite://".into())),
        }
    }

    /// Opens a SQLite file, creating it if it is missing. Commits are synced to disk.
    pub async fn sqlite(path: impl AsRef<Path>) -> Result<Self> {
        let file = Sqlite::at(path.as_ref())?;
        let (writer, readers) = (Pool::new(file.clone(), 1), Pool::new(file, SQLITE_READERS));
        Self(Pools::Sqlite { writer, readers }).answering().await
    }

    async fn answering(self) -> Result<Self> {
        self.ping().await.map(|()| self)
    }

    /// The same database through connections of its own, which belong to the calling runtime.
    pub fn separate(&self) -> Self {
        Self(match &self.0 {
            Pools::Sqlite { writer, readers } => {
                Pools::Sqlite { writer: writer.separate(), readers: readers.separate() }
            }
            Pools::Postgres(pool) => Pools::Postgres(pool.separate()),
        })
    }

    /// Checks that the database answers.
    pub async fn ping(&self) -> Result<()> {
        crate::query("SELECT 1").run(self).await.map(drop)
    }

    /// A new sqlx pool on this database, if it is Postgres.
    pub fn postgres_pool(&self) -> Option<PgPool> {
        let Pools::Postgres(pool) = &self.0 else { return None };
        Some(PgPoolOptions::new().acquire_timeout(Postgres::PATIENCE).connect_lazy_with(pool.target().options.clone()))
    }

    /// The file, if this is SQLite.
    pub fn path(&self) -> Option<PathBuf> {
        let Pools::Sqlite { writer, .. } = &self.0 else { return None };
        Some(writer.target().0.get_filename().to_owned())
    }

    /// Whether this is Postgres rather than SQLite.
    pub fn is_postgres(&self) -> bool {
        matches!(self.0, Pools::Postgres(_))
    }

    /// Whether this is Postgres behind a transaction pooler, where nothing outlasts a transaction.
    pub fn is_pooled(&self) -> bool {
        matches!(&self.0, Pools::Postgres(pool) if pool.target().pooled)
    }

    /// Closes the idle connections now, and the others when they are done.
    pub async fn close(&self) {
        match &self.0 {
            Pools::Sqlite { writer, readers } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.close().await,
        }
    }
}
