//! Connecting to the stores.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jobline_sql::{Batcher, Db, Migration};
use tokio_util::task::TaskTracker;

use super::{DEFAULT, Line, Queue, Shared};
use crate::bounds::{check_key, check_name};
use crate::broker::{Broker, DatabaseBroker, RedisBroker, SLICE, Sender};
use crate::clock::Clock;
use crate::record::forget_delivered;
use crate::{Error, JobId, Jobs, Result};

const MIGRATIONS: [Migration; 1] = [Migration {
    sqlite: include_str!("../../migrations/sqlite/0001_start.sql"),
    postgres: include_str!("../../migrations/postgres/0001_start.sql"),
}];
const SET_CLOCK_EVERY: Duration = Duration::from_secs(60);

/// Where a connection's jobs wait.
#[derive(Clone)]
pub enum Connection {
    /// In the queue's database.
    Database,
    /// On Redis lists: `redis://`, `rediss://`, or `redis+sentinel://HOST:PORT,HOST:PORT/SERVICE`.
    Redis(String),
    /// Nowhere: a dispatch runs these jobs itself, and returns when nothing more can start at once.
    /// What must wait is kept in the database, for a later dispatch.
    Sync(Jobs),
}

/// See [`Queue::builder`].
#[must_use]
pub struct QueueBuilder {
    db: Db,
    prefix: String,
    connections: BTreeMap<String, Connection>,
}

impl QueueBuilder {
    pub(super) fn new(db: Db) -> Self {
        Self { db, prefix: "jobline".into(), connections: [(DEFAULT.into(), Connection::Database)].into() }
    }

    /// Puts the default connection on Redis.
    pub fn redis(self, url: impl Into<String>) -> Self {
        self.connection(DEFAULT, Connection::Redis(url.into()))
    }

    /// Adds or replaces a connection. Only one can use the database.
    pub fn connection(mut self, name: impl Into<String>, connection: Connection) -> Self {
        self.connections.insert(name.into(), connection);
        self
    }

    /// Starts every Redis key, so that applications can share a server. The default is `jobline`.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Connects, and brings the tables up to date.
    pub async fn connect(self) -> Result<Queue> {
        check_key("the Redis prefix", &self.prefix)?;
        if self.connections.values().filter(|connection| !matches!(connection, Connection::Redis(_))).count() > 1 {
            return Err(Error::Invalid("only one connection can be a database or sync one".into()));
        }
        self.db.migrate("jobline", &MIGRATIONS).await?;
        let clock = Clock::default();
        clock.set_by(&self.db).await?;
        let mut lines = BTreeMap::new();
        for (name, connection) in &self.connections {
            lines.insert(name.clone(), self.line(name, connection, &clock).await?);
        }
        let queue = Queue(Arc::new_cyclic(|weak| shared(weak, self.db, clock, lines)));
        for name in self.connections.keys() {
            queue.recover(name).await?;
        }
        if queue.db().is_postgres() {
            tokio::spawn(keep_clock(Arc::downgrade(&queue.0)));
        }
        Ok(queue)
    }

    async fn line(&self, name: &str, connection: &Connection, clock: &Clock) -> Result<Line> {
        check_name("the connection", name)?;
        let mut database = None;
        let broker: Arc<dyn Broker> = match connection {
            Connection::Redis(url) if name == DEFAULT => {
                Arc::new(RedisBroker::connect(url, &self.prefix, clock.clone()).await?)
            }
            Connection::Redis(url) => {
                Arc::new(RedisBroker::connect(url, &format!("{}@{name}", self.prefix), clock.clone()).await?)
            }
            Connection::Database | Connection::Sync(_) => {
                database.insert(Arc::new(DatabaseBroker::new(self.db.clone(), clock.clone()))).clone()
            }
        };
        let inline =
            if let Connection::Sync(jobs) = connection { Some((jobs.clone(), Default::default())) } else { None };
        Ok(Line { sender: Sender::new(broker.clone(), JobId::new(clock.now())), broker, database, inline })
    }
}

fn shared(weak: &Weak<Shared>, db: Db, clock: Clock, lines: BTreeMap<String, Line>) -> Shared {
    let chores = TaskTracker::new();
    // A closed tracker still takes tasks, and its `wait` returns whenever it has none.
    chores.close();
    Shared {
        db,
        clock,
        lines,
        chores,
        new_jobs: batcher(weak, |queue| queue.begin_keyed().boxed(), |queue, tx, jobs| queue.add_all(tx, jobs).boxed()),
        claims: batcher(weak, |queue| queue.begin_claims().boxed(), |queue, tx, all| queue.claim_all(tx, all).boxed()),
        reports: batcher(
            weak,
            |queue| queue.begin_reports().boxed(),
            |queue, tx, all| queue.report_all(tx, all).boxed(),
        ),
        admissions: batcher(weak, nothing, |queue, (), calls| for_all(calls.len(), queue.admit())),
        delivered: batcher(weak, nothing, |queue, (), rows| for_all(rows.len(), forget_delivered(queue.db(), rows))),
    }
}

type Prepare<T> = for<'a> fn(&'a Queue) -> BoxFuture<'a, Result<T>>;
type Apply<T, I, O> = for<'a> fn(&'a Queue, T, Vec<I>) -> BoxFuture<'a, Result<Vec<O>>>;

/// A batcher that does not keep its queue alive.
fn batcher<T, I, O>(weak: &Weak<Shared>, prepare: Prepare<T>, apply: Apply<T, I, O>) -> Batcher<I, O, Error>
where
    T: Send + 'static,
    I: Send + 'static,
    O: Send + 'static,
{
    let weak = weak.clone();
    let prepare = move || {
        let queue = weak.upgrade().map(Queue);
        async move {
            let queue = queue.ok_or(jobline_sql::Error::Closed)?;
            Ok((prepare(&queue).await?, queue))
        }
    };
    Batcher::spawn_after(2 * SLICE, prepare, move |(prepared, queue), inputs| async move {
        apply(&queue, prepared, inputs).await
    })
}

fn nothing(_: &Queue) -> BoxFuture<'_, Result<()>> {
    Box::pin(async { Ok(()) })
}

fn for_all<'a>(callers: usize, call: impl Future<Output = Result<()>> + Send + 'a) -> BoxFuture<'a, Result<Vec<()>>> {
    Box::pin(async move { call.await.map(|()| vec![(); callers]) })
}

async fn keep_clock(shared: Weak<Shared>) {
    loop {
        tokio::time::sleep(SET_CLOCK_EVERY).await;
        let Some(shared) = shared.upgrade() else { return };
        // In an outage the last correction stands.
        let _ = shared.clock.set_by(&shared.db).await;
    }
}
