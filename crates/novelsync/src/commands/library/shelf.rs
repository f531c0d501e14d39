//! Opening the library, and finding what the user names in it.

use anyhow::{Result, bail};
use jobline::cli::Output;
use jobs::RuleFolder;
use library::{Chapter, ExportOptions, Library, Novel, NovelId, NovelQuery};

use crate::config::Config;
use crate::wiring;

/// What these commands share. It needs no queue, so they work while Redis is down.
pub struct Shelf<'a> {
    pub library: Library,
    pub config: &'a Config,
    pub output: Output,
}

impl<'a> Shelf<'a> {
    pub async fn open(config: &'a Config, output: Output) -> Result<Self> {
        Ok(Self { library: wiring::library(config, config.database().await?).await?, config, output })
    }

    /// The novel with this id, URL or title, or the only one whose title or author holds these words.
    pub async fn find(&self, name: &str) -> Result<Novel> {
        Ok(self.look_up(name).await?.0)
    }

    pub async fn find_all(&self, names: &[String]) -> Result<Vec<Novel>> {
        let mut novels = Vec::new();
        for name in names {
            novels.push(self.find(name).await?);
        }
        Ok(novels)
    }

    /// Also says whether the novel was named in full.
    pub async fn look_up(&self, name: &str) -> Result<(Novel, bool)> {
        let name = name.trim();
        let id = name.parse().map(NovelId).ok();
        if let Some(id) = id {
            match self.library.novel(id).await {
                Err(library::Error::NoNovel(_)) => {}
                found => return Ok((found?, true)),
            }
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
            // A wrong id must not pass for part of a title.
            ([], _) if let Some(id) = id => Err(library::Error::NoNovel(id).into()),
            ([], [novel]) if !name.is_empty() => Ok((novel.clone(), false)),
            ([], [] | [_]) => bail!("the library has no novel `{name}`; `novelsync list` shows what it has"),
            _ => {
                let some: Vec<_> = exact.iter().chain(&partial).take(5).map(label).collect();
                bail!("`{name}` fits several novels, so give an id: {}", some.join("; "))
            }
        }
    }

    /// The chapters in a range of positions, such as `5` or `5-20`.
    pub async fn chapters(&self, novel: &Novel, range: &str) -> Result<Vec<Chapter>> {
        let mut bounds = ExportOptions::default();
        bounds.set_range(range)?;
        let chapters =
            self.library.chapters_between(novel.id, bounds.first.unwrap_or(1), bounds.last.unwrap_or(u32::MAX)).await?;
        anyhow::ensure!(!chapters.is_empty(), "{} has no chapter {range}", label(novel));
        Ok(chapters)
    }
}

/// Such as "The Salt Road (id 3)".
pub fn label(novel: &Novel) -> String {
    jobline::cli::printable(&format!("{} (id {})", novel.title, novel.id))
}
