//! Bringing a schema up to date.

use crate::{Db, Result, query};

/// One change of a schema, in both dialects. Use `include_str!`.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct Migration {
    pub sqlite: &'static str,
    pub postgres: &'static str,
}

const CREATE: &str = "CREATE TABLE IF NOT EXISTS schema_versions (name TEXT PRIMARY KEY, version BIGINT NOT NULL)";
const READ: &str = "SELECT version FROM schema_versions WHERE name = $1";
const WRITE: &str = "INSERT INTO schema_versions VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET version = $2";

impl Db {
    /// Applies those of `migrations` that the schema called `name` lacks, all or none.
    ///
    /// Many processes may call this at once. A newer schema is left alone, so old workers run during an upgrade.
    pub async fn migrate(&self, name: &str, migrations: &[Migration]) -> Result<()> {
        let wanted = migrations.len() as i64;
        // The usual start takes no lock. On a new database this read fails, for want of the table.
        if matches!(query(READ).bind(name).optional::<(i64,)>(self).await, Ok(Some((version,))) if version >= wanted) {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        tx.lock("schema_versions").await?;
        tx.script(CREATE).await?;
        let (version,): (i64,) = query(READ).bind(name).optional(&mut tx).await?.unwrap_or_default();
        for migration in migrations.iter().skip(version as usize) {
            tx.script(if self.is_postgres() { migration.postgres } else { migration.sqlite }).await?;
        }
        query(WRITE).bind(name).bind(wanted.max(version)).run(&mut tx).await?;
        tx.commit().await
    }
}
