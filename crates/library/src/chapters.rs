//! Reading chapters.

use document::Document;
use jobline_sql::query;
use serde::Serialize;

use crate::ids::stored_enum;
use crate::{ChapterId, Error, Library, NovelId, Result, Time, VersionId};

const SELECT: &str = "SELECT c.id, c.serial, c.position, c.title, c.volume, c.url, c.removed, c.hidden, c.is_new,
        c.text_id AS version, COALESCE(t.characters, 0) AS characters, t.stored_at, c.note,
        CASE WHEN c.text_id IS NULL THEN COALESCE(c.gap, 'pending') END AS gap,
        (SELECT COUNT(*) FROM texts WHERE chapter_id = c.id) AS versions
    FROM chapters c LEFT JOIN texts t ON t.id = c.text_id WHERE c.novel_id = $1";

stored_enum! {
    /// Why a listed chapter has no text.
    GapKind {
        /// Fetching it failed.
        Failed = "failed",
        /// It has not been fetched yet.
        Pending = "pending",
        /// Its page is not there.
        Missing = "missing",
        /// It is paid, or for members.
        Locked = "locked",
        /// The site has no real text for it yet.
        Placeholder = "placeholder",
        /// A login, a bot check, an age gate or robots.txt is in the way.
        Blocked = "blocked",
        /// Its text needs the site's font or script.
        Protected = "protected",
    }
}

/// A chapter, without its text.
#[derive(Clone, Debug, PartialEq, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Chapter {
    /// Its number in this library.
    pub id: ChapterId,
    /// Counts the novel's chapters in the order in which they were first listed. It never changes.
    #[serde(skip)]
    pub serial: i64,
    /// Its place in the book, from 1. Hidden and removed chapters have places too.
    pub position: i64,
    /// Its title.
    pub title: String,
    /// The heading that it stands under.
    pub volume: Option<String>,
    /// Where it was last listed.
    pub url: String,
    /// Whether the site has dropped it.
    pub removed: bool,
    /// Whether the reader has left it out of the book.
    pub hidden: bool,
    /// Whether it counts among [`crate::Novel::new_chapters`].
    pub is_new: bool,
    /// The version that is shown, unless it has no text.
    pub version: Option<VersionId>,
    /// How many versions are stored.
    pub versions: i64,
    /// The length of its story.
    pub characters: i64,
    /// When the version that is shown was stored.
    pub stored_at: Option<Time>,
    /// Why it has no text.
    pub gap: Option<GapKind>,
    /// More about the gap, or a warning about the text.
    pub note: Option<String>,
}

/// A chapter, ready to read.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Reading {
    /// The chapter.
    pub chapter: Chapter,
    /// Its text, without the lines that the site puts in every chapter; none for a gap.
    #[schema(value_type = Option<Object>)]
    pub document: Option<Document>,
    /// The chapter before it that is not hidden.
    pub previous: Option<ChapterId>,
    /// The chapter after it that is not hidden.
    pub next: Option<ChapterId>,
}

impl Library {
    /// A novel's chapters in reading order, with its gaps and its hidden and removed chapters.
    pub async fn chapters(&self, novel: NovelId) -> Result<Vec<Chapter>> {
        self.chapters_between(novel, 1, u32::MAX).await
    }

    /// The chapters at these positions, both included.
    pub async fn chapters_between(&self, novel: NovelId, first: u32, last: u32) -> Result<Vec<Chapter>> {
        let between = query(format!("{SELECT} AND c.position BETWEEN $2 AND $3 ORDER BY c.position, c.id"));
        Ok(between.bind(novel).bind(first).bind(last).all(&self.db).await?)
    }

    /// The chapters that have a gap or a warning, in reading order. Hidden ones have neither.
    pub async fn troubled_chapters(&self, novel: NovelId) -> Result<Vec<Chapter>> {
        let text =
            format!("{SELECT} AND NOT c.hidden AND (c.text_id IS NULL OR c.note IS NOT NULL) ORDER BY c.position");
        Ok(query(text).bind(novel).all(&self.db).await?)
    }

    /// One chapter.
    pub async fn chapter(&self, novel: NovelId, id: ChapterId) -> Result<Chapter> {
        let chapter = query(format!("{SELECT} AND c.id = $2")).bind(novel).bind(id).optional(&self.db).await?;
        chapter.ok_or(Error::NoChapter(id))
    }

    /// One chapter with its text and its neighbours.
    pub async fn read(&self, novel: NovelId, id: ChapterId) -> Result<Reading> {
        let chapter = self.chapter(novel, id).await?;
        let neighbours = query(
            "SELECT
                (SELECT id FROM chapters WHERE novel_id = $1 AND NOT hidden AND position < $2 ORDER BY position DESC LIMIT 1),
                (SELECT id FROM chapters WHERE novel_id = $1 AND NOT hidden AND position > $2 ORDER BY position LIMIT 1)",
        );
        let (previous, next) = neighbours.bind(novel).bind(chapter.position).one(&self.db).await?;
        let mut document = None;
        if let Some(version) = chapter.version {
            let (text, furniture) = tokio::try_join!(self.version_text(novel, id, version), self.furniture(novel))?;
            furniture.strip(document.insert(text));
        }
        Ok(Reading { chapter, document, previous, next })
    }
}
