//! `revisions`.

use anyhow::{Context, Result};
use jobline::cli::{table, time};
use library::{Version, VersionId, plain_text};

use super::Shelf;

#[derive(clap::Args)]
pub struct Revisions {
    /// Its id, its URL, or words of its title
    novel: String,
    /// The chapter's position, as `show --chapters` lists it
    chapter: u32,
    /// Print this version's text, as it was stored
    #[arg(long, value_name = "VERSION")]
    show: Option<i64>,
    /// Put this version in the book, until the site changes the chapter again
    #[arg(long, value_name = "VERSION", conflicts_with = "show")]
    restore: Option<i64>,
}

impl Revisions {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let (library, novel) = (&shelf.library, shelf.find(&self.novel).await?);
        let chapter = shelf.chapters(&novel, &self.chapter.to_string()).await?.pop().context("no such chapter")?.id;
        if let Some(version) = self.show {
            let document = library.version_text(novel.id, chapter, VersionId(version)).await?;
            return Ok(shelf.output.print(&document, |document| plain_text(document, &novel.language))?);
        }
        if let Some(version) = self.restore {
            library.restore_version(novel.id, chapter, VersionId(version)).await?;
            library.refresh_export(novel.id).await?;
        }
        let row = |version: &Version| {
            let state = if version.current { "in the book" } else { "" };
            [version.id.to_string(), time(version.stored_at.0), version.characters.to_string(), state.into()]
        };
        let head = ["version", "stored", "characters", "state"];
        let versions = library.versions(novel.id, chapter).await?;
        Ok(shelf.output.print(&versions, |all| table(head, all.iter().map(row), "The chapter has no text yet."))?)
    }
}
