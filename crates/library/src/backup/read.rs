//! Reading a backup, which may be damaged or not a backup at all.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use document::Document;
use flate2::read::MultiGzDecoder;

use super::format::{FORMAT, NovelRecord, Record};
use crate::library::MAX_KEY_BYTES;
use crate::sync::row::Row;
use crate::{Error, MAX_CHAPTERS, Picture, Result};

/// The longest line, after decompression. It holds the largest picture.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// Removed chapters come on top of those that a list may have.
const MAX_ROWS: usize = 5 * MAX_CHAPTERS;
/// The end of the year 9999, in milliseconds.
const LAST_TIME: i64 = 253_402_300_799_000;

/// The records of a file, each checked against those before it, so that none can fail in the database.
pub(super) struct Reader {
    lines: BufReader<MultiGzDecoder<File>>,
    line: Vec<u8>,
    number: usize,
    novels: usize,
    serials: HashSet<i64>,
    /// Whether the current novel's chapters are over.
    past_chapters: bool,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::file(path, error))?;
        let lines = BufReader::with_capacity(1 << 17, MultiGzDecoder::new(file));
        let mut reader =
            Self { lines, line: Vec::new(), number: 0, novels: 0, serials: HashSet::new(), past_chapters: true };
        match reader.parse() {
            Ok(Record::NovelsyncBackup { format: FORMAT }) => Ok(reader),
            Ok(Record::NovelsyncBackup { format }) => {
                Err(Error::Invalid(format!("the backup has format {format}, which needs a later novelsync")))
            }
            _ => Err(Error::Invalid("the file is not a backup: that is gzip, as `novelsync backup` writes it".into())),
        }
    }

    /// The next record; none after the last, once the file has proved whole.
    pub fn next(&mut self) -> Result<Option<Record<Document>>> {
        let checked = self.parse().and_then(|record| self.check(&record).map(|()| record));
        match checked.map_err(|why| Error::Invalid(format!("the backup is damaged at line {}: {why}", self.number)))? {
            Record::End { .. } => Ok(None),
            record => Ok(Some(record)),
        }
    }

    fn parse(&mut self) -> Checked<Record<Document>> {
        self.line.clear();
        self.number += 1;
        let read = (&mut self.lines).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut self.line);
        match read.map_err(|error| error.to_string())? as u64 {
            0 => Err("it ends too soon".into()),
            1..=MAX_LINE_BYTES => serde_json::from_slice(&self.line).map_err(|error| error.to_string()),
            _ => Err(format!("the line is over the limit of {} MB", MAX_LINE_BYTES >> 20)),
        }
    }

    fn check(&mut self, record: &Record<Document>) -> Checked<()> {
        match record {
            Record::NovelsyncBackup { .. } => Err("a second header".into()),
            Record::Novel(novel) => {
                self.serials.clear();
                (self.novels, self.past_chapters) = (self.novels + 1, false);
                check_novel(novel)
            }
            Record::Chapter(row) => {
                require(
                    !self.past_chapters && self.serials.insert(row.serial),
                    "a chapter is out of place or repeated",
                )?;
                require(self.serials.len() <= MAX_ROWS, &format!("a novel is over the limit of {MAX_ROWS} chapters"))?;
                check_chapter(row)
            }
            Record::Text { chapter, stored_at, .. } => {
                self.past_chapters = true;
                require(self.serials.contains(chapter), "a text belongs to no chapter")?;
                check_times([Some(*stored_at)])
            }
            Record::Image { url, base64 } => {
                self.past_chapters = true;
                require(self.novels > 0 && is_key(url), "a picture has no novel or no usable URL")?;
                picture(base64).map(drop).map_err(|error| error.to_string())
            }
            Record::End { novels } => {
                require(*novels == self.novels, "novels are missing")?;
                // Reading on makes gzip verify its checksum.
                require(
                    self.lines.fill_buf().map_err(|error| error.to_string())?.is_empty(),
                    "there is more after the end",
                )
            }
        }
    }
}

type Checked<T> = std::result::Result<T, String>;

pub(super) fn picture(base64: &str) -> Result<Picture> {
    Picture::new(BASE64_STANDARD.decode(base64).map_err(|error| Error::Invalid(error.to_string()))?)
}

fn require(holds: bool, otherwise: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn is_key(key: &str) -> bool {
    key.len() <= MAX_KEY_BYTES && !key.contains('\0')
}

fn check_novel(novel: &NovelRecord) -> Checked<()> {
    require(!novel.keys.is_empty() && novel.keys.iter().all(|key| is_key(key)), "a novel has no usable key")?;
    require((0.0..=1.0).contains(&novel.read_progress), "a place in a chapter is not between 0 and 1")?;
    check_times([Some(novel.added_at), Some(novel.updated_at), novel.cadence.map(i64::saturating_abs)])?;
    check_times([novel.synced_at, novel.checked_at, novel.next_check_at])?;
    let optional =
        [&novel.author, &novel.cover_url, &novel.synopsis, &novel.own_title, &novel.own_author, &novel.attention];
    check_words(
        &novel.url,
        [&novel.uid, &novel.title, &novel.language].into_iter().chain(optional.into_iter().flatten()),
    )
}

fn check_chapter(row: &Row) -> Checked<()> {
    require((1..1 << 31).contains(&row.serial), "a chapter's serial number is out of range")?;
    let (listing, optional) = (&row.listing, [&row.listing.volume, &row.listing.stamp, &row.note]);
    check_words(
        &listing.url,
        [&row.title, &listing.title, &listing.key].into_iter().chain(optional.into_iter().flatten()),
    )
}

/// Pages link to the URL, and Postgres stores no NUL.
fn check_words<'a>(url: &'a String, words: impl Iterator<Item = &'a String>) -> Checked<()> {
    require(url.starts_with("http://") || url.starts_with("https://"), "a URL is neither http nor https")?;
    require(words.chain([url]).all(|word| !word.contains('\0')), "a name holds a NUL character")
}

fn check_times<const N: usize>(times: [Option<i64>; N]) -> Checked<()> {
    require(times.into_iter().flatten().all(|time| (0..=LAST_TIME).contains(&time)), "a time is out of range")
}
