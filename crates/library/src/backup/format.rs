//! The backup file: gzip around one JSON record a line. Every name here is stored data.
//!
//! After the header, each novel is followed by its chapters in reading order, then their texts, then its pictures.
//! The last record counts the novels, so that a file cut between two lines is noticed.

use serde::{Deserialize, Serialize};

use crate::VersionId;
use crate::sync::row::Row;

/// Raised only when an older release could not restore the file rightly. New fields need no new number.
pub(super) const FORMAT: u32 = 1;

/// One line. A document is written as it is stored, and read as a [`document::Document`].
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record<D> {
    NovelsyncBackup {
        format: u32,
    },
    Novel(Box<NovelRecord>),
    Chapter(Box<Row>),
    /// `chapter` is a serial number. The id means something only to the chapters of this file.
    Text {
        id: VersionId,
        chapter: i64,
        stored_at: i64,
        document: D,
    },
    Image {
        url: String,
        base64: String,
    },
    End {
        novels: usize,
    },
}

/// The columns of [`NovelRecord`] that are copied as they are.
pub(super) const NOVEL_COLUMNS: &str = "uid, url, title, author, cover_url, synopsis, language, finished, own_title, \
    own_author, own_follow, attention, read_progress, added_at, updated_at, cadence, synced_at, checked_at, next_check_at";

/// The schema describes the fields.
#[derive(Default, Serialize, Deserialize, sqlx::FromRow)]
#[serde(default)]
pub(super) struct NovelRecord {
    #[sqlx(skip)]
    pub keys: Vec<String>,
    pub uid: String,
    pub url: String,
    pub title: String,
    pub author: Option<String>,
    pub cover_url: Option<String>,
    pub synopsis: Option<String>,
    pub language: String,
    pub finished: bool,
    pub own_title: Option<String>,
    pub own_author: Option<String>,
    pub own_follow: Option<bool>,
    pub attention: Option<String>,
    /// The serial number of the chapter being read.
    pub read_chapter: Option<i64>,
    pub read_progress: f64,
    pub added_at: i64,
    pub updated_at: i64,
    pub cadence: Option<i64>,
    pub synced_at: Option<i64>,
    pub checked_at: Option<i64>,
    pub next_check_at: Option<i64>,
}
