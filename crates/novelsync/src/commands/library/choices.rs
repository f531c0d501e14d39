//! `follow`, `unfollow`, `edit`, `hide`, `unhide` and `remove`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jobline::cli::count;
use library::{MAX_IMAGE_BYTES, Novel};

use super::{Shelf, label};
use crate::commands::read_file::read_file;

#[derive(clap::Args)]
pub struct Novels {
    /// Each is an id, a URL, or words of a title
    #[arg(required = true, value_name = "NOVEL")]
    novels: Vec<String>,
}

impl Novels {
    pub(super) async fn follow(self, shelf: Shelf<'_>, followed: bool) -> Result<()> {
        let mut novels = shelf.find_all(&self.novels).await?;
        for novel in &mut novels {
            shelf.library.set_followed(novel.id, followed).await?;
            *novel = shelf.library.novel(novel.id).await?;
        }
        Ok(shelf
            .output
            .print(&novels, |novels| each(if followed { "Following" } else { "No longer following" }, novels))?)
    }
}

fn each(verb: &str, novels: &[Novel]) -> String {
    novels.iter().map(|novel| format!("{verb} {}\n", label(novel))).collect()
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Edit {
    /// Its id, its URL, or words of its title
    novel: String,
    /// Your own title; "" goes back to the site's
    #[arg(long, group = "change")]
    title: Option<String>,
    /// Your own name for the author; "" goes back to the site's
    #[arg(long, group = "change")]
    author: Option<String>,
    /// Your own cover: a JPEG, PNG, WebP or GIF file
    #[arg(long, value_name = "FILE", group = "change")]
    cover: Option<PathBuf>,
    /// Go back to the site's cover
    #[arg(long, group = "change", conflicts_with = "cover")]
    site_cover: bool,
}

impl Edit {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let (library, id) = (&shelf.library, shelf.find(&self.novel).await?.id);
        if let Some(path) = &self.cover {
            library.set_cover(id, Some(read_file(path, MAX_IMAGE_BYTES)?)).await?;
        } else if self.site_cover {
            library.set_cover(id, None).await?;
        }
        library.rename(id, self.title.as_deref(), self.author.as_deref()).await?;
        shelf.output.print(&library.novel(id).await?, |novel| format!("Changed {}", label(novel)))?;
        Ok(library.refresh_export(id).await?)
    }
}

#[derive(clap::Args)]
pub struct Chapters {
    /// Its id, its URL, or words of its title
    novel: String,
    /// Positions as `show --chapters` lists them, such as 5 or 7-9
    #[arg(required = true, value_delimiter = ',')]
    chapters: Vec<String>,
}

impl Chapters {
    pub(super) async fn hide(self, shelf: Shelf<'_>, hidden: bool) -> Result<()> {
        let (novel, mut chapters) = (shelf.find(&self.novel).await?, Vec::new());
        for range in self.chapters.iter().filter(|range| !range.trim().is_empty()) {
            chapters.extend(shelf.chapters(&novel, range).await?);
        }
        shelf.library.hide(novel.id, &Vec::from_iter(chapters.iter().map(|chapter| chapter.id)), hidden).await?;
        chapters.iter_mut().for_each(|chapter| chapter.hidden = hidden);
        let verb = if hidden { "Hid" } else { "Put back" };
        shelf.output.print(&chapters, |all| {
            all.iter().map(|one| format!("{verb} #{} {}\n", one.position, one.title)).collect()
        })?;
        Ok(shelf.library.refresh_export(novel.id).await?)
    }
}

#[derive(clap::Args)]
pub struct Remove {
    #[command(flatten)]
    which: Novels,
    /// Do not ask; each novel must then be named by its id, its URL or its whole title
    #[arg(long, short)]
    yes: bool,
}

impl Remove {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let mut novels = Vec::new();
        for name in &self.which.novels {
            let (novel, in_full) = shelf.look_up(name).await?;
            ensure!(in_full || !self.yes, "`{name}` is only part of a name; to remove {}, give its id", label(&novel));
            if !novels.contains(&novel) {
                novels.push(novel);
            }
        }
        ensure!(self.yes || confirm(&novels)?, "nothing was removed; answer `y`, or pass --yes");
        for novel in &novels {
            shelf.library.remove(novel.id).await?;
        }
        Ok(shelf.output.print(&novels, |novels| each("Removed", novels))?)
    }
}

fn confirm(novels: &[Novel]) -> Result<bool> {
    novels.iter().for_each(|novel| eprintln!("{}: {}", label(novel), count(novel.chapters as u64, "chapter")));
    eprint!("Delete all this text for good, with what the site no longer has? [y/N] ");
    let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
