//! Reading novels.

use jobline_sql::{Query, Target, Tx, query};
use serde::{Deserialize, Serialize};

use crate::search::checked_query;
use crate::words::fold;
use crate::{ChapterId, Error, Library, NovelId, Result, Time};

pub(crate) const COLUMNS: &str = "id, uid, url, COALESCE(own_title, title) AS title, title AS site_title,
    COALESCE(own_author, author) AS author, author AS site_author, synopsis, language, finished, cover_type,
    cover_type IS NOT NULL AS has_cover,
    next_check_at IS NOT NULL AS followed, chapters, gaps, new_chapters, attention, read_chapter_id, read_progress,
    added_at, updated_at, synced_at, checked_at, full_pass_at, next_check_at";

/// A novel, as the reader sees it.
#[derive(Clone, Debug, PartialEq, Serialize, sqlx::FromRow, utoipa::ToSchema)]
pub struct Novel {
    /// Its number in this library.
    pub id: NovelId,
    /// A UUID that it keeps for good, also through a move or a backup.
    pub uid: String,
    /// Its page, where it was last seen.
    pub url: String,
    /// The reader's title for it, or else the site's.
    pub title: String,
    /// The site's title.
    pub site_title: String,
    /// The reader's name for the author, or else the site's.
    pub author: Option<String>,
    /// The site's name for the author.
    pub site_author: Option<String>,
    /// Plain text, one paragraph a line.
    pub synopsis: Option<String>,
    /// A BCP 47 tag.
    pub language: String,
    /// Whether the site calls it complete.
    pub finished: bool,
    /// Whether [`Library::cover`] has a picture.
    pub has_cover: bool,
    /// The media type of that picture.
    #[serde(skip)]
    pub cover_type: Option<String>,
    /// Whether it is checked for changes.
    pub followed: bool,
    /// How many chapters have text. Counts leave out hidden chapters, and lag while a sync runs.
    pub chapters: i64,
    /// How many listed chapters have none.
    pub gaps: i64,
    /// How many chapters came after the first sync and have not been reached by the reader.
    pub new_chapters: i64,
    /// What the reader should look into.
    pub attention: Option<String>,
    /// The chapter being read.
    pub read_chapter_id: Option<ChapterId>,
    /// How far into that chapter, from 0 to 1.
    pub read_progress: f64,
    /// When it was added.
    pub added_at: Time,
    /// When a chapter last arrived.
    pub updated_at: Time,
    /// When a sync last ended.
    pub synced_at: Option<Time>,
    /// When a sync or a check last saw the site.
    pub checked_at: Option<Time>,
    /// When every page of its list was last read.
    pub full_pass_at: Option<Time>,
    /// When it will be checked.
    pub next_check_at: Option<Time>,
}

/// Which novels to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct NovelQuery {
    /// Each of its words must be part of the title or the author's name.
    pub search: String,
    /// Only those that are followed, or only those that are not.
    pub followed: Option<bool>,
    /// How to sort them.
    pub order: Order,
    /// How many to skip.
    pub offset: u32,
    /// The most to give.
    pub limit: Option<u32>,
}

/// The order of a list of novels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// The one with the newest chapter first.
    #[default]
    Updated,
    /// By title.
    Title,
    /// The last added first.
    Added,
}

/// A part of a list of novels.
#[derive(Clone, Debug, Serialize)]
pub struct NovelPage {
    /// How many match, whatever the offset and limit.
    pub total: i64,
    /// Those in this part.
    pub novels: Vec<Novel>,
}

impl Library {
    /// One novel.
    pub async fn novel(&self, id: NovelId) -> Result<Novel> {
        read(&self.db, id).await
    }

    /// Lists or searches novels.
    pub async fn novels(&self, wanted: &NovelQuery) -> Result<NovelPage> {
        let words: Vec<_> = checked_query(&wanted.search)?.split_whitespace().map(fold).collect();
        let mut filter = String::from(match wanted.followed {
            None => "TRUE",
            Some(true) => "next_check_at IS NOT NULL",
            Some(false) => "next_check_at IS NULL",
        });
        filter.extend((1..=words.len()).map(|n| format!(" AND /*pg strpos*/ /*sqlite instr*/(names, ${n}) > 0")));
        let order = match wanted.order {
            Order::Updated => "updated_at DESC, id DESC",
            Order::Title => "names /*pg COLLATE \"C\"*/, id",
            Order::Added => "id DESC",
        };
        let with_words = |text: String| words.iter().fold(query(text), Query::bind);
        let (limit, offset) = (words.len() + 1, words.len() + 2);
        let page = with_words(format!(
            "SELECT {COLUMNS} FROM novels WHERE {filter} ORDER BY {order} LIMIT ${limit} OFFSET ${offset}"
        ));
        let novels = page.bind(wanted.limit.unwrap_or(u32::MAX)).bind(wanted.offset).all(&self.db);
        let total = with_words(format!("SELECT COUNT(*) FROM novels WHERE {filter}")).one(&self.db);
        let (novels, (total,)) = tokio::try_join!(novels, total)?;
        Ok(NovelPage { total, novels })
    }
}

pub(crate) async fn read(target: impl Into<Target<'_>>, id: NovelId) -> Result<Novel> {
    let novel = query(format!("SELECT {COLUMNS} FROM novels WHERE id = $1")).bind(id).optional(target).await?;
    novel.ok_or(Error::NoNovel(id))
}

/// Makes a novel's titles and authors searchable, after any of them has changed.
pub(crate) async fn index_names(tx: &mut Tx, id: NovelId) -> Result<Novel> {
    let novel = read(&mut *tx, id).await?;
    let names = [Some(&novel.title), novel.author.as_ref(), Some(&novel.site_title), novel.site_author.as_ref()];
    let names: Vec<_> = names.into_iter().flatten().map(|name| fold(name)).collect();
    query("UPDATE novels SET names = $2 WHERE id = $1").bind(id).bind(names.join("\n")).run(tx).await?;
    Ok(novel)
}
