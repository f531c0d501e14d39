//! `novelsync sync`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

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
    let is_folder = super::library::is_folder(&out);
    check_writable(if is_folder { &out } else { out.parent().unwrap_or(&out) })?;

    let app = wiring::open(&config).await?;
    let task = foreground::with_worker(&app, foreground::sync(&app, &args.url, args.recheck)).await?;
    if let Some(id) = task.novel_id.filter(|_| task.error.is_none()) {
        let novel = app.library.novel(id).await?;
        if novel.chapters > 0 {
            let path = app.library.keep_epub(id, &out, is_folder).await?;
            let counts = format!("chapters: {}, new: {}, edited: {}", novel.chapters, task.added, task.edited);
            // A closed pipe must not hide the gaps, or the exit code that goes with them.
            let _ = writeln!(std::io::stdout(), "The book is in {} ({counts})", path.display());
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
