//! Storing what a chapter's page served. Chapters that arrive together share a commit.

use std::collections::{HashMap, HashSet};

use document::Document;
use jobline_sql::{Db, Rows, Tx, query};

use super::row::BY_KEY;
use crate::fingerprint::Prepared;
use crate::{ChapterId, GapKind, Library, NovelId, Result, Time, VersionId, search};

/// What it takes to fetch a chapter.
#[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
pub struct Target {
    /// The chapter.
    pub id: ChapterId,
    /// Its novel.
    pub novel: NovelId,
    /// The key of its row in the list.
    pub key: String,
    /// Where its text is.
    pub url: String,
    /// Its title in the list. If that is empty, set the page's title here before storing.
    pub title: String,
    /// Its place in the book.
    pub position: i64,
    /// Whether the list marks it as paid.
    pub locked: bool,
    /// Whether it is still to be fetched. If not, a job that runs again has nothing to do.
    pub due: bool,
}

/// The outcome of one fetch.
pub(crate) struct Arrival {
    chapter: ChapterId,
    key: String,
    title: String,
    outcome: std::result::Result<Prepared, GapKind>,
    note: Option<String>,
    at: Time,
}

impl Library {
    /// A chapter that the site lists; none if it has been removed, at the source or here.
    pub async fn target(&self, chapter: ChapterId) -> Result<Option<Target>> {
        self.targets.call(chapter).await
    }

    /// Where each of these chapters is listed.
    pub async fn urls(&self, chapters: &[ChapterId]) -> Result<HashMap<ChapterId, String>> {
        let urls = query("SELECT id, url FROM chapters WHERE id IN $list").list(chapters.iter().copied());
        Ok(urls.all(&self.db).await?.into_iter().collect())
    }

    /// Whether one of the novel's chapters is listed under this key.
    pub async fn lists(&self, novel: NovelId, key: &str) -> Result<bool> {
        let listed = query(format!("SELECT id FROM chapters WHERE {BY_KEY} AND NOT removed LIMIT 1"));
        Ok(listed.bind(novel).bind(key).optional::<(i64,)>(&self.db).await?.is_some())
    }

    /// Stores a chapter's text, durably. A first text is in the book at once; another waits for [`Self::settle`].
    /// Nothing is stored if the chapter has been given another address since `target` was read.
    pub async fn store_chapter(&self, target: &Target, document: Document, warning: Option<String>) -> Result<()> {
        if document.is_empty() {
            return self.record_gap(target, GapKind::Placeholder, "the page has no text").await;
        }
        let prepared = Prepared::new(&document)?;
        drop(document);
        self.arrive(target, Ok(prepared), warning).await
    }

    /// Notes why a chapter's page gave no text. Any text that it has stays, and the message becomes a warning.
    pub async fn record_gap(&self, target: &Target, kind: GapKind, message: &str) -> Result<()> {
        self.arrive(target, Err(kind), Some(message.to_owned())).await
    }

    async fn arrive(
        &self,
        target: &Target,
        outcome: std::result::Result<Prepared, GapKind>,
        note: Option<String>,
    ) -> Result<()> {
        // Postgres refuses a NUL, which would fail every chapter in the commit.
        let (title, note) = (target.title.replace('\0', ""), note.map(|note| note.replace('\0', "")));
        let arrival = Arrival { chapter: target.id, key: target.key.clone(), title, outcome, note, at: self.now() };
        self.arrivals.call(arrival).await
    }
}

/// Chapters whose jobs start together share a query.
pub(crate) async fn read_targets(db: Db, chapters: Vec<ChapterId>) -> Result<Vec<Option<Target>>> {
    let listed = query(
        "SELECT id, novel_id AS novel, key, url, listed_title AS title, position, locked, due
         FROM chapters WHERE id IN $list AND NOT removed",
    );
    let listed: Vec<Target> = listed.list(chapters.iter().copied()).all(&db).await?;
    Ok(chapters.iter().map(|id| listed.iter().find(|target| target.id == *id).cloned()).collect())
}

pub(crate) async fn commit_arrivals(mut tx: Tx, mut arrivals: Vec<Arrival>) -> Result<Vec<()>> {
    let answers = vec![(); arrivals.len()];
    let listed = query("SELECT id, key FROM chapters WHERE id IN $list AND NOT removed /*pg ORDER BY id FOR UPDATE*/");
    let listed = listed.list(arrivals.iter().map(|arrival| arrival.chapter));
    let keys: HashMap<ChapterId, String> = listed.all(&mut tx).await?.into_iter().collect();
    // Where a job ran twice at once, one outcome counts, and a text goes before a failure.
    let mut seen = HashSet::new();
    arrivals.sort_by_key(|arrival| arrival.outcome.is_err());
    arrivals.retain(|arrival| keys.get(&arrival.chapter) == Some(&arrival.key) && seen.insert(arrival.chapter));
    let (texts, gaps): (Vec<_>, Vec<_>) = arrivals.into_iter().partition(|arrival| arrival.outcome.is_ok());
    write_texts(&mut tx, texts).await?;
    write_gaps(&mut tx, &gaps).await?;
    tx.commit().await?;
    Ok(answers)
}

fn outcomes(arrivals: &[Arrival]) -> Rows {
    Rows::new()
        .column("chapter", arrivals.iter().map(|arrival| arrival.chapter))
        .column("note", arrivals.iter().map(|arrival| arrival.note.as_ref()))
        .column("at", arrivals.iter().map(|arrival| arrival.at))
}

async fn write_texts(tx: &mut Tx, arrivals: Vec<Arrival>) -> Result<()> {
    let outcomes = (outcomes(&arrivals).column("title", arrivals.iter().map(|arrival| &arrival.title)))
        .column("digest", arrivals.iter().map(|arrival| arrival.outcome.as_ref().map_or(0, |text| text.digest)));
    let texts = arrivals.into_iter().filter_map(|arrival| Some((arrival.chapter, arrival.at, arrival.outcome.ok()?)));
    insert_texts(tx, texts.collect()).await?;
    // The warning about a notice stays for as long as the site serves that notice.
    let note = query(
        "UPDATE chapters AS c SET text_id = COALESCE(c.text_id, t.id), served_id = t.id, due = FALSE, tried = TRUE,
            fresh = c.fresh OR c.text_id IS NULL, changed = c.changed OR COALESCE(c.served_id <> t.id, FALSE),
            gap = CASE WHEN c.gap = 'placeholder' AND c.served_id = t.id AND c.text_id <> t.id THEN c.gap END,
            note = CASE WHEN c.gap = 'placeholder' AND c.served_id = t.id AND c.text_id <> t.id THEN c.note ELSE r.note END,
            title = CASE WHEN c.title = '' THEN r.title ELSE c.title END, fetched_at = r.at
         FROM $rows JOIN texts t ON t.chapter_id = r.chapter AND t.digest = r.digest WHERE c.id = r.chapter",
    );
    note.rows(outcomes).run(tx).await?;
    Ok(())
}

/// Stores and indexes those texts that their chapters do not have yet. Gives their ids by chapter and digest.
pub(crate) async fn insert_texts(
    tx: &mut Tx,
    mut texts: Vec<(ChapterId, Time, Prepared)>,
) -> Result<HashMap<(ChapterId, i64), VersionId>> {
    let rows = Rows::new()
        .column("chapter", texts.iter().map(|(chapter, ..)| *chapter))
        .column("digest", texts.iter().map(|(.., text)| text.digest))
        .column("print", texts.iter().map(|(.., text)| text.print))
        .column("characters", texts.iter().map(|(.., text)| text.characters))
        .column("at", texts.iter().map(|(_, at, _)| *at))
        .column("sketch", texts.iter_mut().map(|(.., text)| std::mem::take(&mut text.sketch)))
        .column("body", texts.iter_mut().map(|(.., text)| std::mem::take(&mut text.body)));
    let insert = query(
        "INSERT INTO texts (chapter_id, digest, print, characters, stored_at, sketch, body)
         SELECT chapter, digest, print, characters, at, sketch, body FROM $rows WHERE true
         ON CONFLICT DO NOTHING RETURNING chapter_id, digest, id",
    );
    let inserted = insert.rows(rows).all(&mut *tx).await?;
    let ids: HashMap<_, _> = inserted.into_iter().map(|(chapter, digest, id)| ((chapter, digest), id)).collect();
    let mut unindexed = ids.clone();
    let signatures = texts
        .into_iter()
        .filter_map(|(chapter, _, text)| Some((unindexed.remove(&(chapter, text.digest))?, text.signature)));
    search::add(tx, signatures.collect()).await?;
    Ok(ids)
}

/// A failure is tried again at the next sync. Other gaps are answers, which a chapter with text need not ask for twice.
async fn write_gaps(tx: &mut Tx, arrivals: &[Arrival]) -> Result<()> {
    let kinds = arrivals.iter().map(|arrival| arrival.outcome.as_ref().err().map(|kind| kind.as_str()));
    let note = query(
        "UPDATE chapters SET gap = r.gap, note = r.note, tried = TRUE, fetched_at = r.at,
            due = text_id IS NULL OR r.gap = 'failed'
         FROM $rows WHERE id = r.chapter AND due",
    );
    note.rows(outcomes(arrivals).column("gap", kinds)).run(tx).await?;
    Ok(())
}
