//! News for the reader: new chapters, and novels that need attention.

use std::time::Duration;

use jobline_sql::{Tx, query};
use serde::Serialize;

use crate::ids::stored_enum;
use crate::{Library, NovelId, Result, Time};

/// A novel's older events are dropped when it gets a new one.
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

const SELECT: &str = "SELECT e.id, e.kind, e.novel_id, COALESCE(n.own_title, n.title) AS title, n.url, n.uid,
    e.message, e.at FROM events e JOIN novels n ON n.id = e.novel_id";

stored_enum! {
    /// What an event tells of.
    EventKind {
        /// Something is wrong that a retry will not mend.
        Attention = "attention",
        /// Chapters have arrived.
        NewChapters = "new_chapters",
    }
}

/// Something that happened to a novel.
#[derive(Clone, Debug, PartialEq, Serialize, sqlx::FromRow)]
pub struct Event {
    /// Later events have higher numbers.
    pub id: i64,
    /// What it tells of.
    pub kind: EventKind,
    /// The novel.
    pub novel_id: NovelId,
    /// The novel's title.
    pub title: String,
    /// The novel's page on its site.
    pub url: String,
    /// The novel's UUID.
    #[serde(skip)]
    pub uid: String,
    /// Plain text for the reader.
    pub message: String,
    /// When it happened.
    pub at: Time,
}

impl Library {
    /// Says why the novel cannot be read at its site, or that all is well again. A spell of trouble makes one event.
    pub async fn set_attention(&self, novel: NovelId, why: Option<&str>) -> Result<()> {
        let mut tx = self.lock(novel).await?;
        set_attention(&mut tx, novel, why, why.is_some(), self.now()).await?;
        Ok(tx.commit().await?)
    }

    /// The latest events, newest first.
    pub async fn events(&self, limit: u32) -> Result<Vec<Event>> {
        Ok(query(format!("{SELECT} ORDER BY e.id DESC LIMIT $1")).bind(limit).all(&self.db).await?)
    }

    /// Takes the oldest events that nobody has taken. They are the caller's to pass on once it commits the
    /// transaction, which it may use to do so.
    pub async fn take_events(&self, limit: u32) -> Result<Option<(Tx, Vec<Event>)>> {
        // The usual answer needs no writer.
        if query("SELECT id FROM events WHERE NOT announced LIMIT 1").optional::<(i64,)>(&self.db).await?.is_none() {
            return Ok(None);
        }
        let mut tx = self.db.begin().await?;
        let oldest = query(format!("{SELECT} WHERE NOT announced ORDER BY e.id LIMIT $1 /*pg FOR UPDATE OF e*/"));
        let events: Vec<Event> = oldest.bind(limit).all(&mut tx).await?;
        let mark = query("UPDATE events SET announced = TRUE WHERE id IN $list");
        mark.list(events.iter().map(|event| event.id)).run(&mut tx).await?;
        Ok(Some((tx, events)))
    }
}

pub(crate) async fn set_attention(
    tx: &mut Tx,
    novel: NovelId,
    why: Option<&str>,
    unreadable: bool,
    now: Time,
) -> Result<()> {
    let was_well = query("SELECT attention IS NULL FROM novels WHERE id = $1").bind(novel);
    let (was_well,): (bool,) = was_well.one(&mut *tx).await?;
    let update = query("UPDATE novels SET attention = $2, unreadable = $3 WHERE id = $1");
    update.bind(novel).bind(why).bind(unreadable).run(&mut *tx).await?;
    match why {
        Some(why) if was_well => add(tx, novel, EventKind::Attention, why, now).await,
        _ => Ok(()),
    }
}

pub(crate) async fn add(tx: &mut Tx, novel: NovelId, kind: EventKind, message: &str, now: Time) -> Result<()> {
    let prune = query("DELETE FROM events WHERE novel_id = $1 AND at < $2");
    prune.bind(novel).bind(now.0 - KEPT_FOR.as_millis() as i64).run(&mut *tx).await?;
    let add = query("INSERT INTO events (novel_id, kind, message, at) VALUES ($1, $2, $3, $4)");
    add.bind(novel).bind(kind.as_str()).bind(message).bind(now).run(tx).await?;
    Ok(())
}
