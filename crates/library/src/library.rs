//! The handle that every call goes through.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jobline_sql::{Batcher, Db, Migration, Tx, query};
use tokio::sync::Semaphore;

use crate::follow::{self, Check};
use crate::sync::{self, Arrival};
use crate::{ChapterId, Error, FollowSettings, Format, NovelId, Result, Target, Time};

const MIGRATIONS: &[Migration] = &[Migration {
    sqlite: include_str!("../migrations/sqlite/0001_library.sql"),
    postgres: include_str!("../migrations/postgres/0001_library.sql"),
}];

/// The longest URL that can name a novel or a picture. Postgres cannot index much more.
pub(crate) const MAX_KEY_BYTES: usize = 2000;
/// The most calls that share one query or commit.
const GROUP: usize = 128;
/// The most books that are made at once. Others wait, so that a rush of downloads takes bounded memory.
const EXPORTS: usize = 4;

/// The library in one database. Clones are cheap and share their commits.
#[derive(Clone)]
pub struct Library {
    pub(crate) db: Db,
    pub(crate) follow: FollowSettings,
    pub(crate) targets: Batcher<ChapterId, Option<Target>, Error>,
    pub(crate) arrivals: Batcher<Arrival, (), Error>,
    pub(crate) checks: Batcher<Check, (), Error>,
    pub(crate) export_folder: Option<(Arc<Path>, Format)>,
    pub(crate) exports: Arc<Semaphore>,
    pub(crate) clock_offset: Arc<AtomicI64>,
}

impl Library {
    /// Opens the library, creating or upgrading its tables.
    pub async fn open(db: Db, follow: FollowSettings) -> Result<Self> {
        follow.validate()?;
        db.migrate("library", MIGRATIONS).await?;
        Ok(Self {
            targets: grouped(&db, sync::read_targets),
            arrivals: grouped_in_transaction(&db, sync::commit_arrivals),
            checks: grouped(&db, follow::commit_checks),
            db,
            follow,
            export_folder: None,
            exports: Arc::new(Semaphore::new(EXPORTS)),
            clock_offset: Arc::default(),
        })
    }

    /// The time by this library's clock.
    pub fn now(&self) -> Time {
        Time(jiff::Timestamp::now().as_millisecond() + self.clock_offset.load(Ordering::Relaxed))
    }

    /// Moves the clock forward, so that a test need not wait.
    pub fn advance_clock(&self, by: Duration) {
        self.clock_offset.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }

    /// Begins a transaction that has the novel to itself. A novel is always locked before its chapters.
    pub(crate) async fn lock(&self, novel: NovelId) -> Result<Tx> {
        let mut tx = self.db.begin().await?;
        let found = query("SELECT id FROM novels WHERE id = $1 /*pg FOR NO KEY UPDATE*/").bind(novel);
        found.optional::<(i64,)>(&mut tx).await?.ok_or(Error::NoNovel(novel))?;
        Ok(tx)
    }
}

fn grouped<I: Send + 'static, O: Send + 'static, F>(db: &Db, apply: fn(Db, Vec<I>) -> F) -> Batcher<I, O, Error>
where
    F: Future<Output = Result<Vec<O>>> + Send + 'static,
{
    let db = db.clone();
    Batcher::spawn(GROUP, move |group| apply(db.clone(), group))
}

fn grouped_in_transaction<I: Send + 'static, F>(db: &Db, apply: fn(Tx, Vec<I>) -> F) -> Batcher<I, (), Error>
where
    F: Future<Output = Result<Vec<()>>> + Send + 'static,
{
    let (db, begin) = (db.clone(), |db: Db| async move { Ok(db.begin().await?) });
    Batcher::spawn_after(GROUP, move || begin(db.clone()), apply)
}

/// Brings a locked novel's counts up to date and commits. `visible` says whether its exports have changed.
pub(crate) async fn recount_and_commit(mut tx: Tx, novel: NovelId, visible: bool) -> Result<()> {
    recount(&mut tx, novel, visible).await?;
    Ok(tx.commit().await?)
}

pub(crate) async fn recount(tx: &mut Tx, novel: NovelId, visible: bool) -> Result<()> {
    query(
        "UPDATE novels SET revision = revision + $2,
            (chapters, gaps, new_chapters) = (
                SELECT COUNT(text_id), COUNT(*) - COUNT(text_id), COUNT(*) FILTER (WHERE is_new)
                FROM chapters WHERE novel_id = $1 AND NOT hidden),
            cover_type = (SELECT media_type FROM images WHERE novel_id = $1 AND url IN ($3, novels.cover_url)
                ORDER BY url = $3 DESC LIMIT 1)
         WHERE id = $1",
    )
    .bind(novel)
    .bind(i64::from(visible))
    .bind(crate::images::OWN_COVER)
    .run(tx)
    .await?;
    Ok(())
}
