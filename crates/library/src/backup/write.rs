//! Making a backup, while syncs go on.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use jobline_sql::query;
use serde_json::value::RawValue;
use tokio::runtime::Handle;

use super::BackupReport;
use super::format::{FORMAT, NOVEL_COLUMNS, NovelRecord, Record};
use crate::export::write_atomically;
use crate::sync::row;
use crate::{ChapterId, Download, Error, Library, NovelId, Result, VersionId};

/// How many chapters' texts are read at a time.
const BATCH: usize = 32;

impl Library {
    /// Writes the whole library to `path`. A file that is there stays whole until the new one replaces it.
    /// An empty library, which a wrong setting is enough to open, does not replace a larger file.
    pub async fn backup(&self, path: &Path) -> Result<BackupReport> {
        let (library, path) = (self.clone(), path.to_owned());
        let old_size = path.metadata().map_or(0, |old| old.len());
        let write_unless_empty = move |file: &mut std::fs::File| match write(library, file)? {
            report if report.novels == 0 && old_size > file.metadata()?.len() => Err(Error::Invalid(
                "the library is empty, so the file was not replaced; check data_dir and database_url".into(),
            )),
            report => Ok(report),
        };
        tokio::task::spawn_blocking(move || write_atomically(&path, write_unless_empty)).await?
    }

    /// Makes a backup to be sent.
    pub async fn backup_download(&self) -> Result<Download> {
        let (library, name) = (self.clone(), format!("novelsync-{}.jsonl.gz", &self.now().to_string()[..10]));
        tokio::task::spawn_blocking(|| Download::make(name, |file| write(library, file).map(drop))).await?
    }
}

/// Runs on a blocking thread.
fn write(library: Library, file: &mut std::fs::File) -> Result<BackupReport> {
    let out = BufWriter::with_capacity(1 << 17, GzEncoder::new(file, Compression::new(2)));
    let mut writer = Writer { library, out, report: BackupReport::default() };
    Handle::current().block_on(writer.library())?;
    writer.out.into_inner().map_err(|error| error.into_error())?.finish()?;
    Ok(writer.report)
}

struct Writer<W> {
    library: Library,
    out: W,
    report: BackupReport,
}

impl<W: Write> Writer<W> {
    fn line(&mut self, record: &Record<&RawValue>) -> Result<()> {
        serde_json::to_writer(&mut self.out, record)?;
        Ok(self.out.write_all(b"\n")?)
    }

    async fn library(&mut self) -> Result<()> {
        self.line(&Record::NovelsyncBackup { format: FORMAT })?;
        for (novel,) in query("SELECT id FROM novels ORDER BY id").all(&self.library.db).await? {
            self.novel(novel).await?;
        }
        self.line(&Record::End { novels: self.report.novels })
    }

    async fn novel(&mut self, id: NovelId) -> Result<()> {
        let db = self.library.db.clone();
        let place = "(SELECT serial FROM chapters c WHERE c.id = n.read_chapter_id) AS read_chapter";
        let novel = query(format!("SELECT {NOVEL_COLUMNS}, {place} FROM novels n WHERE id = $1")).bind(id);
        let keys = query("SELECT key FROM novel_keys WHERE novel_id = $1 ORDER BY key").bind(id);
        let keys: Vec<_> = keys.column(&db).await?;
        // It may have been removed since the list was read.
        let Some(novel) = novel.optional::<NovelRecord>(&db).await? else { return Ok(()) };
        self.line(&Record::Novel(Box::new(NovelRecord { keys, ..novel })))?;
        self.report.novels += 1;
        let rows = row::load(&db, id).await?;
        rows.iter().try_for_each(|row| self.line(&Record::Chapter(Box::new(row.clone()))))?;
        for batch in rows.chunks(BATCH) {
            self.texts(batch.iter().map(|row| (row.id, row.serial)).collect()).await?;
        }
        for (url, _) in self.library.image_types(id).await? {
            let Some(picture) = self.library.image(id, &url).await? else { continue };
            self.line(&Record::Image { url, base64: BASE64_STANDARD.encode(picture.bytes) })?;
            self.report.images += 1;
        }
        Ok(())
    }

    async fn texts(&mut self, serials: HashMap<ChapterId, i64>) -> Result<()> {
        let texts = query("SELECT id, chapter_id, stored_at, body FROM texts WHERE chapter_id IN $list");
        let mut texts: Vec<(VersionId, ChapterId, i64, Vec<u8>)> =
            texts.list(serials.keys().copied()).all(&self.library.db).await?;
        texts.sort_by_key(|(id, ..)| *id);
        self.report.texts += texts.len();
        texts.iter().try_for_each(|(id, chapter, stored_at, body)| {
            let document = serde_json::from_slice(body)?;
            self.line(&Record::Text { id: *id, chapter: serials[chapter], stored_at: *stored_at, document })
        })
    }
}
