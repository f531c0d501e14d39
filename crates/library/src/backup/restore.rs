//! Restoring a backup, in transactions that hold whole novels.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use document::Document;
use jobline_sql::{Tx, query};
use tokio::runtime::Handle;

use super::RestoreReport;
use super::format::{NOVEL_COLUMNS, NovelRecord, Record};
use super::read::{Reader, picture};
use crate::fingerprint::Prepared;
use crate::library::recount;
use crate::novels::index_names;
use crate::sync::identity::add_keys;
use crate::sync::insert_texts;
use crate::sync::row::{self, Row};
use crate::{ChapterId, Library, NovelId, Result, Time, VersionId, furniture, images};

/// Texts are inserted once this many bytes of them wait.
const BATCH_BYTES: usize = 1 << 20;
/// Short novels share a commit for this long, which is what other writers may have to wait.
const TURN: Duration = Duration::from_millis(100);

impl Library {
    /// Adds the novels of a backup. One that the library has already is left as it is, so a restore that was
    /// interrupted can be run again. The whole file is checked first: a damaged one changes nothing.
    pub async fn restore(&self, path: &Path) -> Result<RestoreReport> {
        let (library, path, runtime) = (self.clone(), path.to_owned(), Handle::current());
        tokio::task::spawn_blocking(move || runtime.block_on(restore(library, path))).await?
    }
}

async fn restore(library: Library, path: PathBuf) -> Result<RestoreReport> {
    let mut reader = Reader::open(&path)?;
    while reader.next()?.is_some() {}
    let (mut reader, mut report) = (Reader::open(&path)?, RestoreReport::default());
    let mut next = reader.next()?;
    while next.is_some() {
        let mut tx = library.db.begin().await?;
        tx.lock("novel_keys").await?;
        let began = Instant::now();
        while let Some(Record::Novel(novel)) = next.take_if(|record| !is_part(record) && began.elapsed() < TURN) {
            let title = novel.own_title.clone().unwrap_or_else(|| novel.title.clone());
            let Some(mut novel) = Restoring::begin(&mut tx, *novel).await? else {
                report.skipped.push(title);
                next = reader.next()?;
                continue;
            };
            next = reader.next()?;
            while let Some(part) = next.take_if(|record| is_part(record)) {
                novel.add(part).await?;
                next = reader.next()?;
            }
            novel.finish().await?;
            report.restored += 1;
        }
        tx.commit().await?;
        // The parts of a novel that was skipped are passed outside a transaction.
        while next.as_ref().is_some_and(is_part) {
            next = reader.next()?;
        }
    }
    Ok(report)
}

fn is_part(record: &Record<Document>) -> bool {
    !matches!(record, Record::Novel(_))
}

struct Restoring<'a> {
    tx: &'a mut Tx,
    id: NovelId,
    read_chapter: Option<i64>,
    /// With the file's version ids, until the end.
    rows: Vec<Row>,
    /// By serial number, once the rows are inserted.
    chapters: HashMap<i64, ChapterId>,
    waiting: Vec<(ChapterId, Time, Prepared)>,
    waiting_bytes: usize,
    /// From a chapter and the file's id of a text to its digest, and from that to its id here.
    digests: HashMap<(ChapterId, VersionId), i64>,
    versions: HashMap<(ChapterId, i64), VersionId>,
}

impl<'a> Restoring<'a> {
    async fn begin(tx: &'a mut Tx, novel: NovelRecord) -> Result<Option<Self>> {
        let known = query("SELECT novel_id FROM novel_keys WHERE key IN $list").list(&novel.keys);
        if known.optional::<(NovelId,)>(&mut *tx).await?.is_some() {
            return Ok(None);
        }
        let places: Vec<_> = (1..=NOVEL_COLUMNS.split(',').count()).map(|n| format!("${n}")).collect();
        let insert = query(format!("INSERT INTO novels ({NOVEL_COLUMNS}) VALUES ({}) RETURNING id", places.join(", ")));
        let insert = insert.bind(novel.uid).bind(novel.url).bind(novel.title).bind(novel.author).bind(novel.cover_url);
        let insert = insert.bind(novel.synopsis).bind(novel.language).bind(novel.finished).bind(novel.own_title);
        let insert = insert.bind(novel.own_author).bind(novel.own_follow).bind(novel.attention);
        let insert = insert.bind(novel.read_progress).bind(novel.added_at).bind(novel.updated_at).bind(novel.cadence);
        let (id,) = insert.bind(novel.synced_at).bind(novel.checked_at).bind(novel.next_check_at).one(&mut *tx).await?;
        add_keys(tx, id, novel.keys.iter().map(String::as_str)).await?;
        let (rows, chapters, waiting, waiting_bytes, digests, versions) = Default::default();
        Ok(Some(Self {
            tx,
            id,
            read_chapter: novel.read_chapter,
            rows,
            chapters,
            waiting,
            waiting_bytes,
            digests,
            versions,
        }))
    }

    async fn add(&mut self, record: Record<Document>) -> Result<()> {
        match record {
            Record::Chapter(row) => self.rows.push(Row { position: self.rows.len() as i64 + 1, ..*row }),
            Record::Text { id, chapter, stored_at, document } => {
                self.insert_rows().await?;
                let (chapter, text) = (self.chapters[&chapter], Prepared::new(&document)?);
                self.digests.insert((chapter, id), text.digest);
                self.waiting_bytes += text.body.len() + text.signature.0.len();
                self.waiting.push((chapter, Time(stored_at), text));
                if self.waiting_bytes >= BATCH_BYTES {
                    self.insert_texts().await?;
                }
            }
            Record::Image { url, base64 } => images::insert(self.tx, self.id, &url, picture(&base64)?).await?,
            _ => {}
        }
        Ok(())
    }

    async fn insert_rows(&mut self) -> Result<()> {
        if self.chapters.is_empty() {
            self.chapters = row::insert(self.tx, self.id, &self.rows.iter().collect::<Vec<_>>()).await?;
            self.rows.iter_mut().for_each(|row| row.id = self.chapters[&row.serial]);
        }
        Ok(())
    }

    async fn insert_texts(&mut self) -> Result<()> {
        self.waiting_bytes = 0;
        self.versions.extend(insert_texts(self.tx, std::mem::take(&mut self.waiting)).await?);
        Ok(())
    }

    async fn finish(mut self) -> Result<()> {
        self.insert_rows().await?;
        self.insert_texts().await?;
        let relink = |row: &Row| {
            let here =
                |id: Option<VersionId>| self.versions.get(&(row.id, *self.digests.get(&(row.id, id?))?)).copied();
            // A sync that ran during the backup may have moved a text. Its chapter is then fetched again.
            let (text_id, served_id) = (here(row.text_id), here(row.text_id).and(here(row.served_id)));
            let changed = row.changed && served_id.is_some();
            Row {
                text_id,
                served_id: served_id.or(text_id),
                changed,
                due: row.due || served_id.is_none(),
                ..row.clone()
            }
        };
        row::update(self.tx, self.id, &self.rows, &self.rows.iter().map(relink).collect::<Vec<_>>()).await?;
        let place = self.read_chapter.and_then(|serial| self.chapters.get(&serial)).map(|chapter| chapter.0);
        if place.is_some() {
            let keep = query("UPDATE novels SET read_chapter_id = $2 WHERE id = $1");
            keep.bind(self.id).bind(place).run(&mut *self.tx).await?;
        }
        index_names(self.tx, self.id).await?;
        furniture::learn(self.tx, self.id).await?;
        recount(self.tx, self.id, true).await
    }
}
