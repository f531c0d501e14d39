//! The commands that read and change the library.

mod choices;
mod export;
mod reading;
mod revisions;
mod syncing;
mod url_file;

use std::path::PathBuf;

use anyhow::{Result, bail};
use jobline::cli::{Output, count};
use jobs::RuleFolder;
use library::{Chapter, ExportOptions, Library, Novel, NovelId, NovelQuery};

pub use self::export::is_folder;
use crate::config::Config;
use crate::wiring;

/// A command's own arguments, and `--json`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct With<A: clap::Args> {
    #[command(flatten)]
    args: A,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download novels into the library, and follow those that are unfinished
    Add(With<syncing::Add>),
    /// Bring followed novels up to date
    Update(With<syncing::Update>),
    /// List the novels in the library
    List(With<reading::List>),
    /// Show a novel with its gaps, or with all its chapters
    Show(With<reading::Show>),
    /// Search titles, authors and text
    Search(With<reading::Search>),
    /// Write a stored novel as EPUB, text, Markdown or JSON
    Export(With<export::Export>),
    /// Check novels for new chapters from now on
    Follow(With<choices::Novels>),
    /// Stop checking novels; their text stays
    Unfollow(With<choices::Novels>),
    /// Correct a novel's title, author or cover
    Edit(With<choices::Edit>),
    /// Leave chapters out of a book; their text stays
    Hide(With<choices::Chapters>),
    /// Put hidden chapters back
    Unhide(With<choices::Chapters>),
    /// List, print or restore the versions of a chapter
    #[command(alias = "versions")]
    Revisions(With<revisions::Revisions>),
    /// Delete novels with all their text, after asking
    Remove(With<choices::Remove>),
    /// Write the whole library to one file
    Backup(With<File>),
    /// Add the novels of a backup to the library
    Restore(With<File>),
}

#[derive(clap::Args)]
pub struct File {
    /// The backup, such as library.jsonl.gz
    file: PathBuf,
}

impl Command {
    pub async fn run(self, config: Config) -> Result<()> {
        let open = async |output| Shelf::open(&config, output).await;
        match self {
            Self::Add(With { args, output }) => args.run(&config, output).await,
            Self::Update(With { args, output }) => args.run(&config, output).await,
            Self::List(With { args, output }) => args.run(open(output).await?).await,
            Self::Show(With { args, output }) => args.run(open(output).await?).await,
            Self::Search(With { args, output }) => args.run(open(output).await?).await,
            Self::Export(With { args, output }) => args.run(open(output).await?).await,
            Self::Follow(With { args, output }) => args.follow(open(output).await?, true).await,
            Self::Unfollow(With { args, output }) => args.follow(open(output).await?, false).await,
            Self::Edit(With { args, output }) => args.run(open(output).await?).await,
            Self::Hide(With { args, output }) => args.hide(open(output).await?, true).await,
            Self::Unhide(With { args, output }) => args.hide(open(output).await?, false).await,
            Self::Revisions(With { args, output }) => args.run(open(output).await?).await,
            Self::Remove(With { args, output }) => args.run(open(output).await?).await,
            Self::Backup(With { args, output }) => args.backup(open(output).await?).await,
            Self::Restore(With { args, output }) => args.restore(open(output).await?).await,
        }
    }
}

impl File {
    async fn backup(self, shelf: Shelf<'_>) -> Result<()> {
        let report = shelf.library.backup(&self.file).await?;
        let (novels, texts) = (count(report.novels as u64, "novel"), count(report.texts as u64, "text"));
        Ok(shelf.output.print(&report, |_| format!("Wrote {} ({novels}, {texts})", self.file.display()))?)
    }

    async fn restore(self, shelf: Shelf<'_>) -> Result<()> {
        let report = shelf.library.restore(&self.file).await?;
        shelf.output.print(&report, |report| {
            let skipped =
                report.skipped.iter().map(|title| format!("Left as it is, since the library has it: {title}\n"));
            skipped.chain([format!("Restored {}", count(report.restored as u64, "novel"))]).collect()
        })?;
        shelf.library.refresh_exports().await?;
        Ok(())
    }
}

/// What these commands share. It needs no queue, so they work while Redis is down.
struct Shelf<'a> {
    library: Library,
    config: &'a Config,
    output: Output,
}

impl<'a> Shelf<'a> {
    async fn open(config: &'a Config, output: Output) -> Result<Self> {
        Ok(Self { library: wiring::library(config, config.database().await?).await?, config, output })
    }

    /// The novel with this id, URL or title, or the only one whose title or author holds these words.
    async fn find(&self, name: &str) -> Result<Novel> {
        Ok(self.look_up(name).await?.0)
    }

    async fn find_all(&self, names: &[String]) -> Result<Vec<Novel>> {
        let mut novels = Vec::new();
        for name in names {
            novels.push(self.find(name).await?);
        }
        Ok(novels)
    }

    /// Also says whether the novel was named in full.
    async fn look_up(&self, name: &str) -> Result<(Novel, bool)> {
        let name = name.trim();
        if let Ok(id) = name.parse() {
            return Ok((self.library.novel(NovelId(id)).await?, true));
        }
        if let Some(url) = fetch::parse_url(name).ok().filter(|_| name.contains(['.', '/'])) {
            let rules = RuleFolder::new(self.config.rules_dir()?).current();
            if let Some(novel) = self.library.find_novel(&rules.book_key(&rules.book_url(&url))).await? {
                return Ok((novel, true));
            }
        }
        let found = self.library.novels(&NovelQuery { search: name.into(), ..NovelQuery::default() }).await?.novels;
        let (exact, partial): (Vec<_>, _) =
            found.into_iter().partition(|novel| novel.title.to_lowercase() == name.to_lowercase());
        match (&exact[..], &partial[..]) {
            ([novel], _) => Ok((novel.clone(), true)),
            ([], [novel]) if !name.is_empty() => Ok((novel.clone(), false)),
            ([], [] | [_]) => bail!("the library has no novel `{name}`; `novelsync list` shows what it has"),
            _ => {
                let some: Vec<_> = exact.iter().chain(&partial).take(5).map(label).collect();
                bail!("`{name}` fits several novels, so give an id: {}", some.join("; "))
            }
        }
    }

    /// The chapters in a range of positions, such as `5` or `5-20`.
    async fn chapters(&self, novel: &Novel, range: &str) -> Result<Vec<Chapter>> {
        let mut bounds = ExportOptions::default();
        bounds.set_range(range)?;
        let chapters =
            self.library.chapters_between(novel.id, bounds.first.unwrap_or(1), bounds.last.unwrap_or(u32::MAX)).await?;
        anyhow::ensure!(!chapters.is_empty(), "{} has no chapter {range}", label(novel));
        Ok(chapters)
    }
}

/// Such as "The Salt Road (id 3)".
fn label(novel: &Novel) -> String {
    jobline::cli::printable(&format!("{} (id {})", novel.title, novel.id))
}
