//! A queue on empty stores, and ways to run it.

use std::ops::Deref;
use std::time::Duration;

use jobline::sql::testing::TestDb;
use jobline::sql::{Db, query};
use jobline::{FailedFilter, FailedJob, JobId, Jobs, Queue, QueueBuilder, State, Stopped, Worker, WorkflowInfo};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::act::{Act, Stage};

pub struct Rig {
    queue: Queue,
    pub stage: Stage,
    pub store: TestDb,
    /// The key prefix, if the broker is Redis.
    prefix: Option<String>,
}

/// A worker that runs beside the test.
pub struct Started(oneshot::Sender<()>, JoinHandle<jobline::Result<Stopped>>);

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn redis_url() -> String {
    std::env::var("TEST_REDIS_URL").expect("TEST_REDIS_URL, which scripts/with-servers sets")
}

pub fn new_prefix() -> String {
    format!("test-{}-{}", std::process::id(), fastrand::u64(..))
}

/// Waits, generously, for something that must come true.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    jobline::testing::eventually(what, async || holds().await.then_some(())).await;
}

pub fn start(worker: Worker) -> Started {
    let (stop, stopped) = oneshot::channel();
    Started(stop, tokio::spawn(worker.run_until(async { _ = stopped.await })))
}

impl Started {
    pub async fn stop(self) -> Stopped {
        _ = self.0.send(());
        self.1.await.unwrap().unwrap()
    }

    pub async fn ended(self) -> Stopped {
        self.1.await.unwrap().unwrap()
    }
}

fn builder(db: Db, prefix: Option<&String>) -> QueueBuilder {
    prefix.into_iter().fold(Queue::builder(db), |builder, prefix| builder.redis(redis_url()).prefix(prefix))
}

impl Rig {
    pub async fn sqlite() -> Self {
        Self::on(TestDb::sqlite().await, None).await
    }

    pub async fn postgres() -> Self {
        Self::on(TestDb::postgres().await, None).await
    }

    pub async fn redis() -> Self {
        Self::on(TestDb::postgres().await, Some(new_prefix())).await
    }

    async fn on(store: TestDb, prefix: Option<String>) -> Self {
        let queue = builder(store.db.clone(), prefix.as_ref()).connect().await.unwrap();
        Self { queue, stage: Stage::default(), store, prefix }
    }

    /// The same stores, as another process would open them.
    pub async fn builder(&self) -> QueueBuilder {
        builder(Db::connect(&self.store.url).await.unwrap(), self.prefix.as_ref())
    }

    pub async fn elsewhere(&self) -> Queue {
        self.builder().await.connect().await.unwrap()
    }

    pub fn jobs(&self) -> Jobs {
        Jobs::new().register::<Act>(self.stage.clone())
    }

    pub fn worker(&self) -> Worker {
        Worker::new(self, self.jobs())
    }

    /// Runs what can run, and returns the names of the jobs that started.
    pub async fn drain(&self) -> Vec<String> {
        jobline::testing::drain(self, &self.jobs()).await;
        self.stage.take_starts()
    }

    /// For jobs that run in parallel.
    pub async fn drain_sorted(&self) -> Vec<String> {
        let mut names = self.drain().await;
        names.sort();
        names
    }

    pub async fn after(&self, wait: Duration) -> Vec<String> {
        jobline::testing::advance(self, wait).await;
        self.drain().await
    }

    pub async fn until_started(&self, jobs: usize) {
        until("the jobs start", async || self.stage.starts().len() >= jobs).await;
    }

    pub async fn state(&self, id: JobId) -> State {
        self.job(id).await.unwrap().unwrap().state
    }

    pub async fn progress(&self, id: JobId) -> WorkflowInfo {
        self.workflow(id).await.unwrap().unwrap()
    }

    /// Total, succeeded, failed, skipped and pending.
    pub async fn counts(&self, id: JobId) -> [u64; 5] {
        let progress = self.progress(id).await;
        [progress.total, progress.succeeded, progress.failed, progress.skipped, progress.pending]
    }

    pub async fn failures(&self) -> Vec<FailedJob> {
        self.failed_jobs(&FailedFilter::default(), 0, 1000).await.unwrap()
    }

    pub async fn rows(&self, table: &str) -> i64 {
        query(format!("SELECT COUNT(*) FROM jobline_{table}")).one::<(i64,)>(self.db()).await.unwrap().0
    }

    /// Jobs in the broker, in any state.
    pub async fn in_broker(&self) -> u64 {
        self.queues()
            .await
            .unwrap()
            .iter()
            .map(|queue| queue.ready + queue.delayed + queue.parked + queue.running)
            .sum()
    }
}

impl Deref for Rig {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}
