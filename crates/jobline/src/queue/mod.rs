//! The handle to the stores.

mod builder;
mod dispatch;
mod manage;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

use jobline_sql::{Batcher, Db, Tx};
use tokio_util::task::TaskTracker;

use crate::broker::{Broker, DatabaseBroker, Sender};
use crate::clock::Clock;
use crate::flow::Planned;
use crate::record::{Claim, Claimed, Report, Successor};
use crate::{Error, JobId, Jobs, Result};
pub use builder::{Connection, QueueBuilder};
pub use dispatch::Dispatched;
pub(crate) use manage::RESTART_MARK;
pub(crate) use status::About;
pub use status::{KeyStatus, QueueStatus, RunningJob, WorkerStatus};

/// The name of the default queue, and of the default connection.
pub const DEFAULT: &str = "default";

/// Dispatches jobs, and reads and controls the queue. Clones share their connections.
///
/// It belongs to the Tokio runtime that connected it.
#[derive(Clone)]
pub struct Queue(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    db: Db,
    pub clock: Clock,
    lines: BTreeMap<String, Line>,
    new_jobs: Batcher<(JobId, Planned), Dispatched, Error>,
    pub claims: Batcher<Claim, Claimed, Error>,
    pub reports: Batcher<Arc<Report>, Option<Successor>, Error>,
    admissions: Batcher<(), (), Error>,
    delivered: Batcher<JobId, (), Error>,
    /// Follow-ups that no caller waits for. Workers' duties make up for any that are lost.
    chores: TaskTracker,
}

/// A named broker.
pub(crate) struct Line {
    pub broker: Arc<dyn Broker>,
    pub sender: Sender,
    /// The same broker, if it is in the queue's database.
    database: Option<Arc<DatabaseBroker>>,
    /// For the `sync` driver: the jobs to run, and a lock that lets one dispatcher at a time run them.
    inline: Option<(Jobs, tokio::sync::Mutex<()>)>,
}

impl Queue {
    /// Connects to `sqlite://PATH` or `postgres://...`, with jobs waiting in that database. Creates its tables.
    pub async fn connect(database_url: &str) -> Result<Self> {
        Self::builder(Db::connect(database_url).await?).connect().await
    }

    /// For Redis or several brokers: `Queue::builder(db).redis(url).connect()`.
    pub fn builder(db: Db) -> QueueBuilder {
        QueueBuilder::new(db)
    }

    /// The database that keeps workflows and failed jobs.
    pub fn db(&self) -> &Db {
        &self.0.db
    }

    /// The time by the database's clock, in milliseconds since 1970.
    pub fn now(&self) -> i64 {
        self.0.clock.now()
    }

    /// The names of the connections.
    pub fn connections(&self) -> impl Iterator<Item = &str> {
        self.0.lines.keys().map(String::as_str)
    }

    /// Waits for the tidying that follows a dispatch. A program that is about to exit should call it: nothing is
    /// lost otherwise, but recorded jobs may lose their place in line.
    pub async fn flush(&self) {
        self.0.chores.wait().await;
    }

    pub(crate) async fn begin_keyed(&self) -> Result<Tx> {
        Ok(self.db().begin_keyed().await?)
    }

    pub(crate) fn line(&self, connection: &str) -> Result<&Line> {
        self.0.lines.get(connection).ok_or_else(|| {
            let known = self.connections().collect::<Vec<_>>().join(", ");
            Error::Invalid(format!("there is no connection called {connection:?}; there is: {known}"))
        })
    }

    pub(crate) fn brokers(&self) -> impl Iterator<Item = &dyn Broker> {
        self.0.lines.values().map(|line| &*line.broker)
    }

    /// With the name of its connection.
    pub(crate) fn database_broker(&self) -> Option<(&str, &DatabaseBroker)> {
        self.0.lines.iter().find_map(|(name, line)| Some((name.as_str(), line.database.as_deref()?)))
    }

    pub(crate) fn unreserve_soon(&self, steps: Vec<JobId>) {
        let queue = self.clone();
        self.0.chores.spawn(async move { queue.unreserve(steps).await });
    }

    pub(crate) fn admit_soon(&self) {
        let queue = self.clone();
        self.0.chores.spawn(async move { queue.0.admissions.call(()).await });
    }

    pub(crate) fn forget_soon(&self, outbox_row: JobId) {
        let queue = self.clone();
        self.0.chores.spawn(async move { queue.0.delivered.call(outbox_row).await });
    }
}
