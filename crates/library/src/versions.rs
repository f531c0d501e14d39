//! The versions of a chapter's text.

use std::collections::HashMap;

use document::Document;
use jobline_sql::{Rows, Target, query};
use serde::Serialize;

use crate::library::recount_and_commit;
use crate::{ChapterId, Error, Library, NovelId, Result, Time, VersionId};

/// One text that a chapter has had.
#[derive(Clone, Debug, PartialEq, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Version {
    /// Its number in this library.
    pub id: VersionId,
    /// When it was first seen.
    pub stored_at: Time,
    /// The length of its story.
    pub characters: i64,
    /// Whether it is the one in the book.
    pub current: bool,
}

impl Library {
    /// A chapter's versions, oldest first.
    pub async fn versions(&self, novel: NovelId, chapter: ChapterId) -> Result<Vec<Version>> {
        self.chapter(novel, chapter).await?;
        let versions = query(
            "SELECT t.id, t.stored_at, t.characters, t.id = c.text_id AS current
             FROM texts t JOIN chapters c ON c.id = t.chapter_id WHERE c.id = $1 ORDER BY t.id",
        );
        Ok(versions.bind(chapter).all(&self.db).await?)
    }

    /// The text of one version, exactly as it was stored.
    pub async fn version_text(&self, novel: NovelId, chapter: ChapterId, version: VersionId) -> Result<Document> {
        let body = query(
            "SELECT t.body FROM texts t JOIN chapters c ON c.id = t.chapter_id
             WHERE c.novel_id = $1 AND c.id = $2 AND t.id = $3",
        );
        let body: Option<(Vec<u8>,)> = body.bind(novel).bind(chapter).bind(version).optional(&self.db).await?;
        parse(&body.ok_or(Error::NoVersion(version))?.0)
    }

    /// Puts a version in the book. It stays there until the site changes the chapter again.
    pub async fn restore_version(&self, novel: NovelId, chapter: ChapterId, version: VersionId) -> Result<()> {
        let mut tx = self.lock(novel).await?;
        let restore = query(
            "UPDATE chapters SET text_id = $3, gap = NULL, note = NULL
             WHERE novel_id = $1 AND id = $2 AND EXISTS (SELECT 1 FROM texts WHERE id = $3 AND chapter_id = $2)",
        );
        match restore.bind(novel).bind(chapter).bind(version).run(&mut tx).await? {
            0 => Err(Error::NoVersion(version)),
            _ => recount_and_commit(tx, novel, true).await,
        }
    }
}

/// The versions that a novel's chapters show, in order.
pub(crate) async fn shown(target: impl Into<Target<'_>>, novel: NovelId) -> Result<Vec<VersionId>> {
    let select = query("SELECT text_id FROM chapters WHERE novel_id = $1 AND text_id IS NOT NULL ORDER BY position");
    Ok(select.bind(novel).column(target).await?)
}

/// The stored form of those of these versions that exist.
pub(crate) async fn bodies(target: impl Into<Target<'_>>, ids: Vec<VersionId>) -> Result<HashMap<VersionId, Vec<u8>>> {
    let bodies =
        query("SELECT t.id, t.body FROM $rows JOIN texts t ON t.id = r.id").rows(Rows::new().column("id", ids));
    Ok(bodies.all(target).await?.into_iter().collect())
}

pub(crate) fn parse(body: &[u8]) -> Result<Document> {
    serde_json::from_slice(body).map_err(|error| Error::Failed(format!("a stored chapter cannot be read: {error}")))
}
