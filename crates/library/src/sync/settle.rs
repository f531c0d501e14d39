//! The end of a sync.

use jobline_sql::{Rows, Tx, query};
use serde::Serialize;

use super::likeness::{Texts, load_texts};
use super::resolve::{Resolution, resolve};
use super::row::{self, Row};
use super::{list, probe};
use crate::library::recount_and_commit;
use crate::{Chapter, ChapterId, EventKind, GapKind, Library, NovelId, Result, events, follow, furniture};

/// The round in which [`Library::settle`] ends the sync with what there is. What is in doubt waits for the next sync.
pub const LAST_ROUND: u32 = 24;
/// How many titles an event names.
const NAMED: usize = 5;
/// If this many of a novel's newest chapters cannot be fetched, the fault is the site's and not one page's.
const UNREADABLE_RUN: usize = 3;

/// What [`Library::settle`] found.
#[derive(Clone, Debug)]
pub enum Settled {
    /// Fetch these, then settle again in the next round.
    Fetch(Vec<ChapterId>),
    /// The sync is over.
    Done(Summary),
}

/// What a sync came to.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// How many chapters got their first text.
    pub added: usize,
    /// How many got a new version.
    pub edited: usize,
    /// How many of the novel's chapters the site has dropped, now or earlier.
    pub removed: usize,
    /// The chapters without text.
    pub gaps: Vec<Chapter>,
    /// The chapters with text and a note.
    pub warnings: Vec<Chapter>,
}

impl Library {
    /// Puts what a sync has fetched in its place, or asks for more chapters first. Count `round` from 0.
    ///
    /// Ending a sync also records its events and plans the novel's next check.
    pub async fn settle(&self, novel: NovelId, round: u32) -> Result<Settled> {
        let mut tx = self.lock(novel).await?;
        let before =
            if row::are_at_rest(&mut tx, novel).await? { Vec::new() } else { row::load(&mut tx, novel).await? };
        let news = before.iter().any(|row| row.fresh || row.changed);
        let texts = if news { load_texts(&mut tx, novel).await? } else { Texts::new() };
        let (mut rows, sightings) = (before.clone(), probe::sightings(&before, &texts));
        probe::cast_doubt(&mut rows, &sightings);
        if round < LAST_ROUND && rows.iter().any(Row::is_waiting) {
            row::update(&mut tx, novel, &before, &rows).await?;
            tx.commit().await?;
            return Ok(Settled::Fetch(list::waiting(&self.db, novel).await?));
        }
        let mut resolution = resolve(&rows, &texts, &sightings);
        drop(rows);
        doubt_short_chapters(&mut resolution.rows, &texts);
        let added = self.announce(&mut tx, novel, &mut resolution.rows).await?;
        let visible = write(&mut tx, novel, before, &mut resolution, &texts).await?;
        if news {
            furniture::learn(&mut tx, novel).await?;
        }
        self.plan_check(&mut tx, novel).await?;
        recount_and_commit(tx, novel, visible || news).await?;
        let (gaps, warnings) =
            self.troubled_chapters(novel).await?.into_iter().partition(|chapter| chapter.gap.is_some());
        let removed = resolution.rows.iter().filter(|row| row.removed).count();
        Ok(Settled::Done(Summary { added, edited: resolution.edited, removed, gaps, warnings }))
    }

    /// Records that the sync has ended and what it brought, and counts the new chapters. The first sync is no news.
    async fn announce(&self, tx: &mut Tx, novel: NovelId, rows: &mut [Row]) -> Result<usize> {
        let now = self.now();
        let known = query("SELECT synced_at IS NOT NULL FROM novels WHERE id = $1").bind(novel);
        let (known,): (bool,) = known.one(&mut *tx).await?;
        rows.iter_mut().for_each(|row| row.is_new |= row.fresh && known);
        let added: Vec<_> = rows.iter().filter(|row| row.fresh).collect();
        if !added.is_empty() {
            follow::note_arrival(tx, novel, now).await?;
            if known {
                events::add(tx, novel, EventKind::NewChapters, &count_and_name(&added, "new chapter"), now).await?;
            }
        }
        let stuck = |row: &&Row| {
            matches!(row.gap, Some(GapKind::Blocked | GapKind::Protected | GapKind::Missing | GapKind::Failed))
        };
        let stuck: Vec<_> = rows.iter().filter(|row| row.text_id.is_none() && !row.hidden).filter(stuck).collect();
        let attention = (!stuck.is_empty()).then(|| count_and_name(&stuck, "missing chapter"));
        let newest = rows.iter().rev().filter(|row| !row.removed).take(UNREADABLE_RUN);
        let unreadable =
            newest.filter(|row| stuck.iter().any(|stuck| stuck.serial == row.serial)).count() == UNREADABLE_RUN;
        events::set_attention(tx, novel, attention.as_deref(), unreadable, now).await?;
        query("UPDATE novels SET synced_at = $2, checked_at = $2 WHERE id = $1").bind(novel).bind(now).run(tx).await?;
        Ok(added.len())
    }
}

/// A new chapter that is far shorter than the rest may be a notice. It is kept, and fetched once more at the next sync.
fn doubt_short_chapters(rows: &mut [Row], texts: &Texts) {
    let measure = |row: &Row| Some(texts.get(&row.text_id?)?.characters as usize).filter(|length| *length > 0);
    let (mut rows, lengths): (Vec<_>, Vec<_>) =
        rows.iter_mut().filter_map(|row| measure(row).map(|length| (row, length))).unzip();
    for index in sources::outliers(&lengths) {
        let row = &mut rows[index];
        if row.fresh {
            row.due = true;
            row.note.get_or_insert_with(|| "it is far shorter than the other chapters, and may be a notice".into());
        }
    }
}

/// Such as "2 new chapters: Salt; Reeds".
fn count_and_name(rows: &[&Row], noun: &str) -> String {
    let titles: Vec<_> = rows.iter().take(NAMED).map(|row| row.title.as_str()).collect();
    let (plural, more) = (if rows.len() == 1 { "" } else { "s" }, if rows.len() > NAMED { "; …" } else { "" });
    format!("{} {noun}{plural}: {}{more}", rows.len(), titles.join("; "))
}

/// Writes the resolution, without the marks of this sync. Says whether a book would show a change.
async fn write(
    tx: &mut Tx,
    novel: NovelId,
    mut before: Vec<Row>,
    resolution: &mut Resolution,
    texts: &Texts,
) -> Result<bool> {
    // For most rows this is the only change, so they need not be sent.
    let unmark = query(
        "UPDATE chapters SET tried = FALSE, fresh = FALSE, changed = FALSE
         WHERE novel_id = $1 AND (tried OR fresh OR changed)",
    );
    unmark.bind(novel).run(&mut *tx).await?;
    before.iter_mut().for_each(Row::unmark);
    let rows = &mut resolution.rows;
    for row in rows.iter_mut() {
        row.unmark();
        if !row.due && !row.removed && row.gap.is_none() && !row.listing.title.is_empty() {
            row.title.clone_from(&row.listing.title);
        }
        row.guessed &= row.due;
    }
    let new: Vec<_> = rows.iter().filter(|row| row.id == ChapterId::default()).collect();
    let ids = row::insert(tx, novel, &new).await?;
    let visible = row::update(tx, novel, &before, rows).await?;
    query("DELETE FROM texts WHERE id IN $list").list(resolution.copies.iter().copied()).run(&mut *tx).await?;
    // A text moves to its chapter before the row that it arrived in is deleted.
    let served =
        rows.iter().filter_map(|row| Some((texts.get(&row.served_id?)?, ids.get(&row.serial).unwrap_or(&row.id))));
    let (moved, owners): (Vec<_>, Vec<_>) =
        served.filter(|(text, owner)| text.chapter_id != **owner).map(|(text, owner)| (text.id, *owner)).unzip();
    let moves = Rows::new().column("version", moved).column("owner", owners);
    query("UPDATE texts SET chapter_id = r.owner FROM $rows WHERE id = r.version").rows(moves).run(&mut *tx).await?;
    row::delete(tx, &before, rows).await?;
    Ok(visible)
}
