//! Finding words in chapters.

mod index;
mod phrases;

use std::collections::HashSet;

use jobline_sql::{Rows, query};
use serde::Serialize;

pub(crate) use self::index::{Signature, add};
use self::phrases::Phrases;
use crate::{ChapterId, Error, Library, Novel, NovelId, NovelQuery, Result, versions};

/// The longest search.
pub const MAX_QUERY_CHARACTERS: usize = 200;
/// How many candidates are read at a time.
const BATCH: usize = 32;

/// A chapter that holds what was searched for.
#[derive(Clone, Debug, PartialEq, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Hit {
    /// The novel.
    pub novel_id: NovelId,
    /// Its title.
    pub novel_title: String,
    /// The chapter.
    pub chapter_id: ChapterId,
    /// Its place in the book.
    pub position: i64,
    /// Its title.
    pub chapter_title: String,
    /// The text around the match.
    #[sqlx(skip)]
    pub excerpt: String,
}

#[derive(sqlx::FromRow)]
struct Candidate {
    #[sqlx(flatten)]
    hit: Hit,
    body: Vec<u8>,
}

/// What a search found.
#[derive(Clone, Debug, Serialize, utoipa::ToSchema)]
pub struct Found {
    /// By title or author.
    pub novels: Vec<Novel>,
    /// By text.
    pub chapters: Vec<Hit>,
}

impl Library {
    /// Searches titles, authors and text, or the text of one novel alone. `limit` holds for each kind of result.
    pub async fn search(&self, search: &str, novel: Option<NovelId>, limit: u32) -> Result<Found> {
        let words = search.replace(phrases::QUOTES, " ");
        if words.trim().is_empty() {
            return Err(Error::Invalid("give a word to search for".into()));
        }
        let names =
            NovelQuery { search: words, limit: Some(if novel.is_some() { 0 } else { limit }), ..NovelQuery::default() };
        let (named, chapters) = tokio::try_join!(self.novels(&names), self.search_text(search, novel, limit as usize))?;
        Ok(Found { novels: named.novels, chapters })
    }
    /// The chapters that hold every word and "quoted phrase" of `search`, the last stored first. Letter case and
    /// punctuation do not count, and Chinese, Japanese or Korean matches anywhere in a sentence.
    pub async fn search_text(&self, search: &str, novel: Option<NovelId>, limit: usize) -> Result<Vec<Hit>> {
        let Some(phrases) = Phrases::parse(checked_query(search)?) else { return Ok(Vec::new()) };
        let mut candidates = index::candidates(&self.db, &phrases.signature()).await?;
        if let Some(novel) = novel {
            let shown: HashSet<_> = versions::shown(&self.db, novel).await?.into_iter().collect();
            candidates.retain(|id| shown.contains(id));
        }
        let mut hits = Vec::new();
        for batch in candidates.chunks(BATCH) {
            let read = query(
                "SELECT n.id AS novel_id, COALESCE(n.own_title, n.title) AS novel_title, c.id AS chapter_id, c.position,
                    c.title AS chapter_title, t.body
                 FROM $rows JOIN texts t ON t.id = r.id JOIN chapters c ON c.id = t.chapter_id AND c.text_id = t.id
                    JOIN novels n ON n.id = c.novel_id
                 WHERE NOT c.hidden ORDER BY t.id DESC",
            );
            let read = read.rows(Rows::new().column("id", batch.iter().copied()));
            for Candidate { hit, body } in read.all(&self.db).await? {
                if hits.len() == limit {
                    return Ok(hits);
                }
                hits.extend(phrases.excerpt(&versions::parse(&body)?.text()).map(|excerpt| Hit { excerpt, ..hit }));
            }
        }
        Ok(hits)
    }
}

pub(crate) fn checked_query(search: &str) -> Result<&str> {
    match search.chars().count() {
        ..=MAX_QUERY_CHARACTERS => Ok(search),
        _ => Err(Error::Invalid(format!("a search may have at most {MAX_QUERY_CHARACTERS} characters"))),
    }
}
