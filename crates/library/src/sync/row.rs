//! A chapter's whole row, which a sync loads, rearranges in memory and writes back.

use std::collections::HashMap;

use jobline_sql::{Rows, Target, Tx, query};
use serde::{Deserialize, Serialize};

use crate::{ChapterId, GapKind, NovelId, Result, VersionId};

const COLUMNS: &str = "serial, position, key, url, title, listed_title, volume, stamp, locked, removed, hidden, is_new,
    text_id, served_id, gap, note, due, tried, fresh, changed, guessed, fetched_at";

/// Finds a chapter of novel `$1` by its key `$2`. Postgres cannot index all of a long one.
pub(super) const BY_KEY: &str = "novel_id = $1 AND key = $2 /*pg AND left(key, 400) = left($2, 400)*/";

/// A backup holds these fields under these names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
#[serde(default)]
pub(crate) struct Row {
    /// Zero until it is inserted.
    #[serde(skip)]
    pub id: ChapterId,
    pub serial: i64,
    pub position: i64,
    /// The title that goes with the text.
    pub title: String,
    #[sqlx(flatten)]
    pub listing: Listing,
    pub removed: bool,
    pub hidden: bool,
    pub is_new: bool,
    /// The version in the book.
    pub text_id: Option<VersionId>,
    /// The version that the site last served.
    pub served_id: Option<VersionId>,
    /// Why the last fetch brought no text for the book.
    pub gap: Option<GapKind>,
    pub note: Option<String>,
    /// It is to be fetched, and stays so until that succeeds.
    pub due: bool,
    /// This sync has fetched it, or failed to.
    pub tried: bool,
    /// Its first text came in this sync, and may yet turn out to be another chapter's.
    pub fresh: bool,
    /// The site has served another text, which waits to be settled.
    pub changed: bool,
    /// It got its listing by its title alone, or has come back after a removal.
    pub guessed: bool,
    pub fetched_at: Option<i64>,
}

/// The row of the site's list that a chapter stands in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
#[serde(default)]
pub(crate) struct Listing {
    pub key: String,
    pub url: String,
    #[sqlx(rename = "listed_title")]
    pub title: String,
    pub volume: Option<String>,
    pub stamp: Option<String>,
    pub locked: bool,
}

impl Row {
    /// A chapter that has not been fetched.
    pub fn new(listing: Listing) -> Self {
        Self { title: listing.title.clone(), listing, due: true, ..Self::default() }
    }

    /// Whether this sync has yet to fetch it. [`super::list::waiting`] asks the same in SQL.
    pub fn is_waiting(&self) -> bool {
        self.due && !self.tried && !self.removed && (self.text_id.is_some() || !self.hidden)
    }

    /// Forgets what the sync that is ending did with it.
    pub fn unmark(&mut self) {
        (self.tried, self.fresh, self.changed) = (false, false, false);
    }

    /// What a book shows of it. A gap names its address.
    fn shown(&self) -> impl PartialEq {
        (self.position, &self.title, &self.listing.volume, self.removed, self.text_id.ok_or(&self.listing.url))
    }

    /// What is left of it when the site no longer lists it: nothing, unless it has text.
    pub fn into_removed(self) -> Option<Self> {
        self.text_id?;
        let served_id = if self.changed { self.text_id } else { self.served_id };
        Some(Self { removed: true, due: false, changed: false, gap: None, note: None, served_id, ..self })
    }
}

/// Merges the rows of a list, each with the index that it had among the stored rows, with the stored rows that are
/// left over. Each of those stays behind the row that it followed. Numbers the result.
pub(super) fn arrange(listed: Vec<(Option<usize>, Row)>, left: Vec<(usize, Row)>, last_serial: i64) -> Vec<Row> {
    let mut anchors: Vec<_> = listed.iter().filter_map(|(index, _)| *index).collect();
    anchors.sort_unstable();
    let mut followers: HashMap<Option<usize>, Vec<Row>> = HashMap::new();
    for (index, row) in left {
        let anchor = anchors[..anchors.partition_point(|anchor| *anchor < index)].last();
        followers.entry(anchor.copied()).or_default().push(row);
    }
    let mut rows = followers.remove(&None).unwrap_or_default();
    for (index, row) in listed {
        rows.push(row);
        rows.extend(index.and_then(|index| followers.remove(&Some(index))).unwrap_or_default());
    }
    let mut serials = last_serial + 1..;
    for (row, position) in rows.iter_mut().zip(1..) {
        row.position = position;
        if row.serial == 0 {
            row.serial = serials.next().unwrap_or_default();
        }
    }
    rows
}

pub(super) fn last_serial(rows: &[Row]) -> i64 {
    rows.iter().map(|row| row.serial).max().unwrap_or(0)
}

/// A novel's rows in reading order. They are locked in the order of their ids, as a commit of chapters does.
pub(crate) async fn load(target: impl Into<Target<'_>>, novel: NovelId) -> Result<Vec<Row>> {
    let load = query(format!("SELECT id, {COLUMNS} FROM chapters WHERE novel_id = $1 /*pg ORDER BY id FOR UPDATE*/"));
    let mut rows: Vec<Row> = load.bind(novel).all(target).await?;
    rows.sort_by_key(|row| (row.position, row.id));
    Ok(rows)
}

/// Whether every chapter has its text and title, and no sync has touched any. There is then nothing to settle.
pub(super) async fn are_at_rest(tx: &mut Tx, novel: NovelId) -> Result<bool> {
    let stirred = query(
        "SELECT id FROM chapters WHERE novel_id = $1 AND (due OR tried OR fresh OR changed OR guessed OR removed
            OR text_id IS NULL OR listed_title NOT IN (title, '')) LIMIT 1",
    );
    Ok(stirred.bind(novel).optional::<(i64,)>(tx).await?.is_none())
}

/// Inserts rows, and gives the id that each serial number got.
pub(crate) async fn insert(tx: &mut Tx, novel: NovelId, rows: &[&Row]) -> Result<HashMap<i64, ChapterId>> {
    let insert =
        format!("INSERT INTO chapters (novel_id, {COLUMNS}) SELECT $1, {COLUMNS} FROM $rows RETURNING serial, id");
    Ok(query(insert).bind(novel).rows(table(rows)).all(tx).await?.into_iter().collect())
}

/// Writes those rows of `after` that differ from what they were `before`. Says whether a book would show it.
pub(crate) async fn update(tx: &mut Tx, novel: NovelId, before: &[Row], after: &[Row]) -> Result<bool> {
    let before: HashMap<_, _> = before.iter().map(|row| (row.id, row)).collect();
    let changed: Vec<_> = after.iter().filter(|row| before.get(&row.id).is_some_and(|old| old != row)).collect();
    // Setting the serial number, even to itself, would rewrite its index.
    let names = COLUMNS.split(',').skip(1).map(str::trim);
    let assignments: Vec<_> = names.map(|name| format!("{name} = r.{name}")).collect();
    let update = format!(
        "UPDATE chapters SET {} FROM $rows WHERE novel_id = $1 AND chapters.serial = r.serial",
        assignments.join(", ")
    );
    query(update).bind(novel).rows(table(&changed)).run(tx).await?;
    Ok(before.len() != after.len()
        || after.iter().any(|row| before.get(&row.id).is_none_or(|old| old.shown() != row.shown())))
}

/// Deletes the rows that were there `before` and are not `after`.
pub(super) async fn delete(tx: &mut Tx, before: &[Row], after: &[Row]) -> Result<()> {
    let kept: std::collections::HashSet<_> = after.iter().map(|row| row.id).collect();
    let gone = before.iter().map(|row| row.id).filter(|id| !kept.contains(id));
    query("DELETE FROM chapters WHERE id IN $list").list(gone).run(tx).await?;
    Ok(())
}

fn table(rows: &[&Row]) -> Rows {
    let rows = || rows.iter().copied();
    Rows::new()
        .column("serial", rows().map(|row| row.serial))
        .column("position", rows().map(|row| row.position))
        .column("key", rows().map(|row| &row.listing.key))
        .column("url", rows().map(|row| &row.listing.url))
        .column("title", rows().map(|row| &row.title))
        .column("listed_title", rows().map(|row| &row.listing.title))
        .column("volume", rows().map(|row| row.listing.volume.as_ref()))
        .column("stamp", rows().map(|row| row.listing.stamp.as_ref()))
        .column("locked", rows().map(|row| row.listing.locked))
        .column("removed", rows().map(|row| row.removed))
        .column("hidden", rows().map(|row| row.hidden))
        .column("is_new", rows().map(|row| row.is_new))
        .column("text_id", rows().map(|row| row.text_id.map(|id| id.0)))
        .column("served_id", rows().map(|row| row.served_id.map(|id| id.0)))
        .column("gap", rows().map(|row| row.gap.map(GapKind::as_str)))
        .column("note", rows().map(|row| row.note.as_ref()))
        .column("due", rows().map(|row| row.due))
        .column("tried", rows().map(|row| row.tried))
        .column("fresh", rows().map(|row| row.fresh))
        .column("changed", rows().map(|row| row.changed))
        .column("guessed", rows().map(|row| row.guessed))
        .column("fetched_at", rows().map(|row| row.fetched_at))
}
