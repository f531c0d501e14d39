//! `novelsync sync`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use library::{ExportOptions, Novel, file_name};

use crate::config::Config;
use crate::{foreground, wiring};

#[derive(clap::Args)]
pub struct Args {
    /// The address of the novel, or of one of its chapters
    pub url: String,
    /// The file to write, or the folder to write it in [default: the book's title, here]
    #[arg(long, short, value_name = "FILE.epub")]
    pub out: Option<PathBuf>,
    /// Fetch stored chapters again too, to find edits that the site's list does not show
    #[arg(long)]
    pub recheck: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    fetch::parse_url(&args.url)?;
    let out = args.out.unwrap_or_default();
    let is_folder = out.as_os_str().is_empty() || out.is_dir() || out.as_os_str().as_encoded_bytes().ends_with(b"/");
    check_writable(if is_folder { &out } else { out.parent().unwrap_or(&out) })?;

    let app = wiring::open(&config).await?;
    let recheck = if args.recheck { usize::MAX } else { 0 };
    let task = foreground::with_worker(&app, foreground::sync(&app, &args.url, recheck)).await?;
    if let Some(id) = task.novel_id.filter(|_| task.error.is_none()) {
        let novel = app.library.novel(id).await?;
        if novel.chapters > 0 {
            let path = if is_folder { own_file(&out, &novel) } else { out };
            app.library.export_file(id, &ExportOptions::default(), &path).await?;
            let counts = format!("chapters: {}, new: {}, edited: {}", novel.chapters, task.added, task.edited);
            // A closed pipe must not hide the gaps, or the exit code that goes with them.
            let _ = writeln!(std::io::stdout(), "Wrote {} ({counts})", path.display());
        }
    }
    foreground::report(&task)
}

/// Before the download rather than an hour into it.
fn check_writable(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    ensure!(existing.is_dir(), "cannot write in {}: it is not a folder", existing.display());
    tempfile::tempfile_in(existing).with_context(|| format!("cannot write in {}", existing.display()))?;
    Ok(())
}

/// The first name for the book that no other file has. An earlier export of the same novel is replaced.
fn own_file(folder: &Path, novel: &Novel) -> PathBuf {
    let mut path = folder.join(file_name(&novel.title, "epub"));
    for number in 2.. {
        if !path.exists() || package_of(&path).is_some_and(|package| package.contains(&novel.uid)) {
            break;
        }
        path = folder.join(file_name(&format!("{} ({number})", novel.title), "epub"));
    }
    path
}

/// The start of an EPUB's package document, where its identifier is.
fn package_of(epub: &Path) -> Option<String> {
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(File::open(epub).ok()?)).ok()?;
    let index = (0..archive.len())
        .rfind(|index| archive.by_index_raw(*index).is_ok_and(|file| file.name_raw().ends_with(b".opf")))?;
    let mut start = Vec::new();
    archive.by_index(index).ok()?.take(1 << 16).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).into_owned())
}
