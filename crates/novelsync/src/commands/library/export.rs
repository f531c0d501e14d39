//! `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use library::{ExportOptions, Format, Script, Split};
use serde_json::json;

use super::Shelf;

#[derive(clap::Args)]
pub struct Export {
    /// Its id, its URL, or words of its title
    novel: String,
    /// The file to write, or the folder to write in [default: the book's title, here]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
    /// epub, txt, md or json [default: by the file's name, else epub]
    #[arg(long, short)]
    format: Option<Format>,
    /// Only the chapters at these positions, such as 5-20, 5- or -20
    #[arg(long, value_name = "RANGE", allow_hyphen_values = true)]
    chapters: Option<String>,
    /// One file for each `volume`, or for each run of this many chapters
    #[arg(long, value_name = "volume|COUNT")]
    split: Option<Split>,
    /// Leave out the author's notes
    #[arg(long)]
    no_notes: bool,
    /// Set an EPUB in columns from right to left, as Japanese books are
    #[arg(long)]
    vertical: bool,
    /// Convert Chinese to `simplified` or `traditional`
    #[arg(long)]
    script: Option<Script>,
}

impl Export {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let out = self.out.unwrap_or_default();
        let named = format_of(&out).filter(|_| !out.is_dir());
        ensure!(named.is_none() || self.split.is_none(), "--split writes several files, so --out must be a folder");
        let format = self.format.or(named).unwrap_or_default();
        ensure!(!self.vertical || format == Format::Epub, "only an EPUB can be vertical");
        let (without_notes, vertical, script) = (self.no_notes, self.vertical, self.script);
        let mut options = ExportOptions { format, without_notes, vertical, script, ..ExportOptions::default() };
        self.chapters.iter().try_for_each(|range| options.set_range(range))?;

        let novel = shelf.find(&self.novel).await?;
        let files = if self.split.is_some() || is_folder(&out) {
            shelf.library.export_into(novel.id, &options, self.split, &out).await?
        } else {
            shelf.library.export_file(novel.id, &options, &out).await?;
            vec![out]
        };
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let text = |_: &_| files.iter().map(|file| format!("Wrote {file}\n")).collect();
        shelf.output.print(&json!({ "files": files, "gaps": novel.gaps }), text)?;
        if novel.gaps > 0 {
            eprintln!("warning: the novel has gaps, which the book marks; `novelsync show {}` lists them", novel.id);
        }
        Ok(())
    }
}

fn format_of(path: &Path) -> Option<Format> {
    path.extension()?.to_str()?.parse().ok()
}

/// Whether `--out` names a folder to write in, rather than the file itself.
pub fn is_folder(out: &Path) -> bool {
    out.as_os_str().is_empty() || out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/")
}
