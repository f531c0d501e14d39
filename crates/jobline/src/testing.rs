//! Testing your own jobs, through the real worker on a temporary SQLite file.
//!
//! These functions panic when a store fails.

use std::ops::Deref;
use std::time::Duration;

use jobline_sql::query;
use jobline_sql::testing::TestDb;

use crate::envelope::Envelope;
use crate::{Job, Jobs, Queue, Worker};

/// A queue whose jobs run only when the test says, and whose clock the test can move. It derefs to [`Queue`].
pub struct TestQueue {
    queue: Queue,
    jobs: Jobs,
    _file: TestDb,
}

impl TestQueue {
    /// An empty queue for these jobs.
    pub async fn new(jobs: Jobs) -> Self {
        let file = TestDb::sqlite().await;
        let queue = Queue::builder(file.db.clone()).connect().await.expect("a test queue");
        Self { queue, jobs, _file: file }
    }

    /// Runs jobs, and those that they lead to, until none can start without time passing.
    pub async fn drain(&self) {
        drain(&self.queue, &self.jobs).await;
    }

    /// Moves the clock forward.
    pub async fn advance(&self, by: Duration) {
        advance(&self.queue, by).await;
    }

    /// The jobs of this kind that have been dispatched and wait to run, delayed ones too, in the order they are due.
    pub async fn dispatched<J: Job>(&self) -> Vec<J> {
        self.queue.relay().await.expect("the outbox");
        let select = query("SELECT body FROM jobline_jobs WHERE worker IS NULL ORDER BY due, ticket");
        let bodies: Vec<Vec<u8>> = select.column(self.queue.db()).await.expect("the waiting jobs");
        let jobs = bodies.into_iter().filter_map(|body| Envelope::parse(body).ok()).filter(|job| job.kind() == J::NAME);
        jobs.map(|job| serde_json::from_slice(job.payload()).expect("a payload of this kind")).collect()
    }
}

impl Deref for TestQueue {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

/// [`TestQueue::drain`] for a queue on any store.
pub async fn drain(queue: &Queue, jobs: &Jobs) {
    Worker::new(queue, jobs.clone()).drain().await.expect("a drained queue");
}

/// [`TestQueue::advance`] for a queue on any store. Only this handle and its clones see the new time.
pub async fn advance(queue: &Queue, by: Duration) {
    queue.flush().await;
    queue.0.clock.advance(by);
}

/// Waits until `look` finds something, and panics after four minutes. `what` completes "waited in vain for ...".
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = std::time::Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(240), "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
