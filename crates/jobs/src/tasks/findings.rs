//! What a sync found out, kept beside its workflow.

use std::time::Duration;

use jobline::sql::{Migration, query};
use jobline::{Error, JobId, Queue, Result};
use library::NovelId;
use serde::{Deserialize, Serialize};

use crate::list::Pass;

pub(crate) const MIGRATIONS: [Migration; 1] = [Migration {
    sqlite: include_str!("../../migrations/sqlite/0001_start.sql"),
    postgres: include_str!("../../migrations/postgres/0001_start.sql"),
}];
/// Longer than finished workflows are kept.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
/// The library has them all.
const MOST_NAMED: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Findings {
    pub novel: Option<NovelId>,
    pub title: Option<String>,
    /// Which pages of the novel's list are this sync's.
    pub pass: Pass,
    /// The task that took over, because this one's URL was not the book's own.
    pub continued_as: Option<JobId>,
    /// Whether what follows has been worked out.
    pub concluded: bool,
    pub error: Option<String>,
    pub added: usize,
    pub edited: usize,
    pub gap_count: usize,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<String>,
}

/// Something that a book lacks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Gap {
    /// A chapter's title, or the part of the list.
    pub title: String,
    /// Why it is missing.
    pub reason: String,
}

impl Findings {
    pub async fn load(queue: &Queue, task: JobId) -> Result<Option<Self>> {
        let select = query("SELECT findings FROM sync_findings WHERE task = $1").bind(task);
        let row: Option<(String,)> = select.optional(queue.db()).await?;
        row.map(|(json,)| serde_json::from_str(&json).map_err(unreadable)).transpose()
    }

    pub async fn save(&self, queue: &Queue, task: JobId) -> Result<()> {
        let upsert = query(
            "INSERT INTO sync_findings VALUES ($1, $2, $3)
             ON CONFLICT (task) DO UPDATE SET findings = excluded.findings, updated_at = excluded.updated_at",
        );
        upsert
            .bind(task)
            .bind(serde_json::to_string(self).map_err(unreadable)?)
            .bind(queue.now())
            .run(queue.db())
            .await?;
        Ok(())
    }

    pub async fn prune(queue: &Queue) -> Result<()> {
        let delete = query("DELETE FROM sync_findings WHERE updated_at < $1");
        delete.bind(queue.now() - RETENTION.as_millis() as i64).run(queue.db()).await?;
        Ok(())
    }

    pub fn report(&mut self, mut gaps: Vec<Gap>, mut warnings: Vec<String>) {
        self.gap_count = gaps.len();
        gaps.truncate(MOST_NAMED);
        warnings.truncate(MOST_NAMED);
        (self.gaps, self.warnings) = (gaps, warnings);
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Unreadable(error.to_string())
}
