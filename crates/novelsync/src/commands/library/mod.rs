//! The commands that read and change the library.

mod backup;
mod choices;
mod export;
mod reading;
mod revisions;
mod shelf;
mod syncing;
mod url_file;

use anyhow::Result;
use jobline::cli::Output;

pub use self::export::is_folder;
use self::shelf::{Shelf, label};
use crate::config::Config;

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
    Backup(With<backup::File>),
    /// Add the novels of a backup to the library
    Restore(With<backup::File>),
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
