//! Books as files. Chapters stream through, so memory does not grow with the text.
//!
//! Nothing in a file depends on the time or on this library's ids, so the same content gives the same bytes.

mod book;
mod epub;
mod files;
mod folder;
mod json;
mod labels;
mod markdown;
mod options;
mod package;
mod stream;
mod text;
mod xhtml;

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use jobline_sql::query;

use self::book::Book;
pub use self::files::file_name;
pub(crate) use self::files::write_atomically;
use self::files::{own_file, stamp};
pub use self::folder::ExportSettings;
pub use self::options::{ExportOptions, Format, Script, Split};
use self::stream::Source;
pub use self::text::plain_text;
pub use self::xhtml::{Xml, html};
use crate::{Error, Library, NovelId, Result};

/// A finished export in a temporary file, which is gone once it is closed.
#[derive(Debug)]
pub struct Download {
    /// Positioned at its start.
    pub file: File,
    /// Its size in bytes.
    pub length: u64,
    /// A name to save it under.
    pub name: String,
}

impl Download {
    pub(crate) fn make(name: String, write: impl FnOnce(&mut File) -> Result<()>) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        write(&mut file)?;
        file.rewind()?;
        Ok(Self { length: file.metadata()?.len(), file, name })
    }
}

impl Library {
    /// Writes a book to `path`. A file that is there stays whole until the new one replaces it.
    pub async fn export_file(&self, novel: NovelId, options: &ExportOptions, path: &Path) -> Result<()> {
        self.write_book(self.book(novel, options).await?, path.to_owned()).await
    }

    /// Writes a novel's EPUB to `out`, or under its title if that is a folder, and gives the path. If the last call
    /// wrote that very file, and neither it nor the book has changed since, it is left alone.
    pub async fn keep_epub(&self, novel: NovelId, out: &Path, is_folder: bool) -> Result<PathBuf> {
        // Read before the book, so that a change that comes meanwhile leaves the file stale.
        let state = query("SELECT revision, kept_file FROM novels WHERE id = $1").bind(novel);
        let (revision, kept): (i64, Option<String>) = state.optional(&self.db).await?.ok_or(Error::NoNovel(novel))?;
        let about = self.novel(novel).await?;
        let path = if is_folder { own_file(&about, Format::Epub, out) } else { out.to_owned() };
        // What a book says of a gap can change without a new revision.
        if about.gaps > 0 || kept.is_none() || kept != stamp(&path, revision) {
            self.export_file(novel, &ExportOptions::default(), &path).await?;
            let keep = query("UPDATE novels SET kept_file = $2 WHERE id = $1");
            keep.bind(novel).bind(stamp(&path, revision)).run(&self.db).await?;
        }
        Ok(path)
    }

    /// Writes a book, or each part of it, into `folder` under its title. Gives the paths.
    /// An earlier export of the same book is replaced; beside any other file of that name, the new one gets a number.
    pub async fn export_into(
        &self,
        novel: NovelId,
        options: &ExportOptions,
        split: Option<Split>,
        folder: &Path,
    ) -> Result<Vec<PathBuf>> {
        let parts = self.book(novel, options).await?.split(split);

        let mut paths = Vec::new();
        for part in parts {
            let path = own_file(&part.novel, options.format, folder);
            self.write_book(part, path.clone()).await?;
            paths.push(path);
        }
        Ok(paths)
    }

    /// Makes a book to be sent. It is whole before its first byte leaves, so a failure cannot pass for a short book.
    pub async fn export_download(&self, novel: NovelId, options: &ExportOptions) -> Result<Download> {
        let source = Source::new(self, self.book(novel, options).await?).await?;
        tokio::task::spawn_blocking(move || Download::make(source.book.file_name(), |file| write(&source, file)))
            .await?
    }

    async fn write_book(&self, book: Book, path: PathBuf) -> Result<()> {
        let source = Source::new(self, book).await?;
        tokio::task::spawn_blocking(move || write_atomically(&path, |file| write(&source, file))).await?
    }
}

fn write(source: &Source, file: &mut File) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 17, file);
    match source.book.options.format {
        Format::Epub => epub::write(source, &mut out),
        Format::Txt => text::write(source, &mut out),
        Format::Markdown => markdown::write(source, &mut out),
        Format::Json => json::write(source, &mut out),
    }?;
    Ok(out.flush()?)
}
