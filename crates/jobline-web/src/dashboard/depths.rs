//! The depths of the queues. A database has to count its jobs one by one, which takes too long for a page once
//! there are about a million. Long queues are therefore counted behind the page, which shows the count before.

use std::sync::Arc;

use jobline::{Queue, QueueStatus, Result};
use tokio::sync::{Mutex, watch};

/// In jobs, over all queues.
const LONG: u64 = 100_000;
/// An older count is not shown: the page waits for a new one.
const OLDEST_MS: i64 = 60_000;

#[derive(Clone)]
pub struct Count {
    pub queues: Vec<QueueStatus>,
    pub at: i64,
}

impl Count {
    pub fn waiting(&self) -> u64 {
        self.queues.iter().map(|queue| queue.ready + queue.delayed + queue.parked).sum()
    }

    pub fn is_long(&self) -> bool {
        self.waiting() > LONG
    }
}

#[derive(Default)]
pub struct Depths {
    last: watch::Sender<Option<Count>>,
    /// Held while counting behind a page, so that many viewers cause one count at a time.
    counting: Arc<Mutex<()>>,
}

impl Depths {
    pub async fn get(&self, queue: &Queue) -> Result<Count> {
        let usable = self.last.borrow().clone().filter(|last| last.is_long() && queue.now() - last.at < OLDEST_MS);
        let Some(last) = usable else { return recount(queue, &self.last).await };
        if let Ok(turn) = self.counting.clone().try_lock_owned() {
            let (queue, last) = (queue.clone(), self.last.clone());
            tokio::spawn(async move {
                let _turn = turn;
                recount(&queue, &last).await
            });
        }
        Ok(last)
    }

    /// Makes the next page show what an operator has just changed.
    pub async fn forget(&self) {
        let _turn = self.counting.lock().await;
        self.last.send_replace(None);
    }
}

/// After a failure the next page counts for itself, and so shows the error.
async fn recount(queue: &Queue, last: &watch::Sender<Option<Count>>) -> Result<Count> {
    let at = queue.now();
    let count = queue.queues().await.map(|queues| Count { queues, at });
    last.send_replace(count.clone().ok());
    count
}
