//! Applying a site's list of chapters.

use std::collections::HashSet;

use jobline_sql::{Db, query};

use super::guess;
use super::row::{self, BY_KEY, Listing, Row};
use crate::library::recount_and_commit;
use crate::{ChapterId, Error, Library, NovelId, Result};

/// The most chapters that one list may have.
pub const MAX_CHAPTERS: usize = 100_000;
/// New chapters are stored in transactions of this many, so that a long list holds up no other writer.
const INSERT: usize = 100;

/// A row of a site's list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Link {
    /// The site's id for the chapter, or its URL without the host.
    pub key: String,
    /// Where its text is.
    pub url: String,
    /// Its title.
    pub title: String,
    /// The heading that it stands under.
    pub volume: Option<String>,
    /// Text that changes when the chapter is revised, such as its date.
    pub stamp: Option<String>,
    /// Whether the list marks it as paid.
    pub locked: bool,
}

/// A site's list.
#[derive(Clone, Debug, Default)]
pub struct List {
    /// In reading order. Of rows with the same key, the first counts.
    pub links: Vec<Link>,
    /// Whether every page was read. Only then does a chapter that is not listed count as removed.
    pub complete: bool,
    /// How many unchanged chapters to fetch again in search of edits, those fetched longest ago first.
    pub recheck: usize,
}

impl From<&Link> for Listing {
    fn from(link: &Link) -> Self {
        let Link { key, url, title, volume, stamp, locked } = link.clone();
        Self { key, url, title, volume, stamp, locked }
    }
}

impl Library {
    /// Puts a novel's chapters in the site's order, and says which to fetch: the new, the missing, the revised, and
    /// a few that show whether the rest are what they seem. An empty list changes nothing.
    pub async fn apply_list(&self, novel: NovelId, list: &List) -> Result<Vec<ChapterId>> {
        within_limit(list.links.len())?;
        let mut keys = HashSet::new();
        let listings: Vec<_> = list.links.iter().filter(|link| keys.insert(&link.key)).map(Listing::from).collect();
        let mut tx = self.lock(novel).await?;
        let before = row::load(&mut tx, novel).await?;
        if listings.is_empty() {
            return Err(Error::EmptyList { stored: before.iter().filter(|row| row.text_id.is_some()).count() });
        }
        let mut after = guess::apply(&before, &listings, list.complete);
        recheck(&mut after, list.recheck);
        row::delete(&mut tx, &before, &after).await?;
        let visible = row::update(&mut tx, novel, &before, &after).await?;
        let begin = query("UPDATE novels SET list_epoch = list_epoch + 1 WHERE id = $1 RETURNING list_epoch");
        let (epoch,): (i64,) = begin.bind(novel).one(&mut tx).await?;
        let new: Vec<_> = after.iter().filter(|row| row.id == ChapterId::default()).collect();
        for (index, rows) in new.chunks(INSERT).enumerate() {
            if index > 0 {
                tx.commit().await?;
                tx = self.db.begin().await?;
                let ours = query("SELECT id FROM novels WHERE id = $1 AND list_epoch = $2 /*pg FOR NO KEY UPDATE*/");
                if ours.bind(novel).bind(epoch).optional::<(i64,)>(&mut tx).await?.is_none() {
                    return Err(Error::Failed("another sync changed the list of chapters meanwhile".into()));
                }
            }
            row::insert(&mut tx, novel, rows).await?;
        }
        if list.complete {
            let end = query("UPDATE novels SET full_pass_at = $2 WHERE id = $1");
            end.bind(novel).bind(self.now()).run(&mut tx).await?;
        }
        recount_and_commit(tx, novel, visible).await?;
        waiting(&self.db, novel).await
    }

    /// Adds a chapter to the end of a novel that has no list, unless its key is known. Gives its id either way.
    pub async fn append_link(&self, novel: NovelId, link: &Link) -> Result<ChapterId> {
        let mut tx = self.lock(novel).await?;
        let state = query(format!(
            "SELECT (SELECT MAX(id) FROM chapters WHERE {BY_KEY}),
                COALESCE((SELECT MAX(serial) FROM chapters WHERE novel_id = $1), 0),
                COALESCE((SELECT MAX(position) FROM chapters WHERE novel_id = $1), 0)"
        ));
        let (known, serial, position): (Option<_>, i64, i64) = state.bind(novel).bind(&link.key).one(&mut tx).await?;
        if let Some(known) = known {
            return Ok(known);
        }
        within_limit(position as usize + 1)?;
        let new = Row { serial: serial + 1, position: position + 1, ..Row::new(link.into()) };
        let id = row::insert(&mut tx, novel, &[&new]).await?[&new.serial];
        tx.commit().await?;
        Ok(id)
    }
}

fn within_limit(chapters: usize) -> Result<()> {
    let refusal = || Error::Invalid(format!("the book is over the limit of {MAX_CHAPTERS} chapters"));
    (chapters <= MAX_CHAPTERS).then_some(()).ok_or_else(refusal)
}

fn recheck(rows: &mut [Row], count: usize) {
    let mut resting: Vec<_> = rows.iter_mut().filter(|row| !row.removed && (!row.due || row.tried)).collect();
    // Among those of one day the latest go first, since authors mend what they have just written.
    resting.sort_by_key(|row| (row.fetched_at.map(|time| time / 86_400_000), -row.position));
    resting.into_iter().take(count).for_each(|row| (row.due, row.tried) = (true, false));
}

/// The chapters that this sync has yet to fetch, in reading order.
pub(super) async fn waiting(db: &Db, novel: NovelId) -> Result<Vec<ChapterId>> {
    let waiting = query(
        "SELECT id FROM chapters WHERE novel_id = $1 AND due AND NOT tried AND NOT removed
            AND (text_id IS NOT NULL OR NOT hidden) ORDER BY position",
    );
    Ok(waiting.bind(novel).column(db).await?)
}
