//! Knowing that the brokers are up, without asking them for each job.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::{Queue, Result};

/// How long an answer stands.
const FRESH_MS: u64 = 20;

/// For a server that should refuse work during an outage. A recorded job needs only the database, so a dispatch
/// alone would accept it while Redis is down.
pub struct Pulse {
    queue: Queue,
    answered_at: AtomicI64,
}

impl Pulse {
    /// Asks nothing yet.
    pub fn new(queue: &Queue) -> Self {
        Self { queue: queue.clone(), answered_at: AtomicI64::new(0) }
    }

    /// Fails if a Redis is down. An answer stands for 20 ms, so a busy caller rarely waits for one.
    pub async fn check(&self) -> Result<()> {
        if self.queue.now().abs_diff(self.answered_at.load(Relaxed)) < FRESH_MS {
            return Ok(());
        }
        for broker in self.queue.brokers() {
            // The first call may only find out that an idle connection has been closed.
            if broker.epoch().await.is_err() {
                broker.epoch().await?;
            }
        }
        self.answered_at.store(self.queue.now(), Relaxed);
        Ok(())
    }
}
