//! The pages of a novel's list as they were last read: where concurrent jobs leave them, and the cache of checks.

use jobline_sql::query;

use crate::{Library, NovelId, Result, Time};

const SELECT: &str = "SELECT number, fetched_at, content FROM list_pages WHERE novel_id = $1";

/// A page of a list.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct SavedPage {
    /// Its place among the pages.
    pub number: i64,
    /// When the site last served or confirmed it.
    pub fetched_at: Time,
    /// Whatever the caller keeps of it, such as its request, validators and rows as JSON.
    pub content: String,
}

impl Library {
    /// Stores a page in place of any with its number.
    pub async fn save_list_page(&self, novel: NovelId, page: &SavedPage) -> Result<()> {
        let save = query(
            "INSERT INTO list_pages (novel_id, number, fetched_at, content) SELECT id, $2, $3, $4 FROM novels WHERE id = $1
             ON CONFLICT (novel_id, number) DO UPDATE SET fetched_at = excluded.fetched_at, content = excluded.content",
        );
        save.bind(novel).bind(page.number).bind(page.fetched_at).bind(&page.content).run(&self.db).await?;
        Ok(())
    }

    /// One page.
    pub async fn list_page(&self, novel: NovelId, number: i64) -> Result<Option<SavedPage>> {
        Ok(query(format!("{SELECT} AND number = $2")).bind(novel).bind(number).optional(&self.db).await?)
    }

    /// All pages, in order.
    pub async fn list_pages(&self, novel: NovelId) -> Result<Vec<SavedPage>> {
        Ok(query(format!("{SELECT} ORDER BY number")).bind(novel).all(&self.db).await?)
    }

    /// Forgets the page with this number and all after it.
    pub async fn truncate_list(&self, novel: NovelId, from: i64) -> Result<()> {
        query("DELETE FROM list_pages WHERE novel_id = $1 AND number >= $2")
            .bind(novel)
            .bind(from)
            .run(&self.db)
            .await?;
        Ok(())
    }
}
