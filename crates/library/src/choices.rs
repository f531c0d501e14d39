//! What the reader decides. No sync undoes any of it.

use jobline_sql::query;

use crate::library::recount_and_commit;
use crate::novels::index_names;
use crate::{ChapterId, Error, Library, NovelId, Result};

/// The longest title or author's name that a reader may give.
pub const MAX_NAME_CHARACTERS: usize = 1000;

impl Library {
    /// Corrects the title, the author or both. `None` changes nothing; a blank name goes back to the site's.
    pub async fn rename(&self, novel: NovelId, title: Option<&str>, author: Option<&str>) -> Result<()> {
        let (title, author) = (title.map(tidy).transpose()?, author.map(tidy).transpose()?);
        let mut tx = self.lock(novel).await?;
        let rename = query(
            "UPDATE novels SET own_title = NULLIF(COALESCE($2, own_title), ''),
                own_author = NULLIF(COALESCE($3, own_author), '') WHERE id = $1",
        );
        rename.bind(novel).bind(title).bind(author).run(&mut tx).await?;
        index_names(&mut tx, novel).await?;
        recount_and_commit(tx, novel, true).await
    }

    /// Leaves chapters out of the book, or puts them back. Their text stays stored.
    pub async fn hide(&self, novel: NovelId, chapters: &[ChapterId], hidden: bool) -> Result<()> {
        let mut tx = self.lock(novel).await?;
        let mut chapters = chapters.to_vec();
        chapters.sort();
        for chapter in chapters {
            let hide = query("UPDATE chapters SET hidden = $3 WHERE novel_id = $1 AND id = $2");
            if hide.bind(novel).bind(chapter).bind(hidden).run(&mut tx).await? == 0 {
                return Err(Error::NoChapter(chapter));
            }
        }
        recount_and_commit(tx, novel, true).await
    }

    /// Remembers the reader's place, `progress` being from 0 to 1. Chapters up to it are no longer new.
    pub async fn set_place(&self, novel: NovelId, chapter: ChapterId, progress: f64) -> Result<()> {
        let position = self.chapter(novel, chapter).await?.position;
        let progress = if progress.is_nan() { 0.0 } else { progress.clamp(0.0, 1.0) };
        let place = query("UPDATE novels SET read_chapter_id = $2, read_progress = $3 WHERE id = $1");
        place.bind(novel).bind(chapter).bind(progress).run(&self.db).await?;
        let mut tx = self.lock(novel).await?;
        let read = query("UPDATE chapters SET is_new = FALSE WHERE novel_id = $1 AND is_new AND position <= $2");
        match read.bind(novel).bind(position).run(&mut tx).await? {
            0 => Ok(tx.commit().await?),
            _ => recount_and_commit(tx, novel, false).await,
        }
    }

    /// Deletes a novel with all its text. A file in the export folder stays.
    pub async fn remove(&self, novel: NovelId) -> Result<()> {
        match query("DELETE FROM novels WHERE id = $1").bind(novel).run(&self.db).await? {
            0 => Err(Error::NoNovel(novel)),
            _ => Ok(()),
        }
    }
}

fn tidy(name: &str) -> Result<String> {
    if name.chars().count() > MAX_NAME_CHARACTERS {
        return Err(Error::Invalid(format!("a title or name may have at most {MAX_NAME_CHARACTERS} characters")));
    }
    Ok(name.replace(char::is_control, " ").trim().to_owned())
}
