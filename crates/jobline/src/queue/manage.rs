//! Controlling queues, keys and workers. Each call covers all connections.

use std::time::Duration;

use super::Queue;
use crate::bounds::{check_key, check_name};
use crate::clock::millis;
use crate::record::forget_delivered;
use crate::{JobId, Result, marks};

pub(crate) const RESTART_MARK: &str = "restart";

impl Queue {
    /// Stops all workers from starting a queue's jobs, until it is resumed. Running jobs finish.
    pub async fn pause(&self, queue: &str) -> Result<()> {
        self.set_paused(queue, true).await
    }

    /// Undoes [`Queue::pause`].
    pub async fn resume(&self, queue: &str) -> Result<()> {
        self.set_paused(queue, false).await
    }

    async fn set_paused(&self, queue: &str, paused: bool) -> Result<()> {
        check_name("the queue", queue)?;
        for broker in self.brokers() {
            broker.set_paused(queue, paused).await?;
        }
        Ok(())
    }

    /// Removes a queue's waiting, delayed and parked jobs, and counts them. Recorded ones end as cancelled.
    pub async fn clear(&self, queue: &str) -> Result<u64> {
        check_name("the queue", queue)?;
        let (mut count, mut recorded) = (0, Vec::new());
        self.relay().await?;
        let insurance = JobId::new(self.now());
        for broker in self.brokers() {
            let mut emptied = false;
            while !emptied {
                self.insure_clear(insurance, queue).await?;
                let tickets = broker.clear(queue).await?;
                (count, emptied) = (count + tickets.len() as u64, tickets.is_empty());
                recorded.extend(tickets.iter().map(crate::envelope::read_ticket).filter(|(_, delivery)| *delivery > 0));
            }
        }
        // Only now, so that the callbacks which this sets off are not cleared too.
        for copies in recorded.chunks(crate::broker::SLICE) {
            self.cancel_cleared(copies).await?;
            self.insure_clear(insurance, queue).await?;
        }
        forget_delivered(self.db(), vec![insurance]).await?;
        self.run_sync_jobs().await.map(|()| count)
    }

    /// Blocks a key for a while: no job with a limit on it starts, and no permit for it is given.
    /// A longer hold that is already in place stands.
    pub async fn hold(&self, key: &str, wait: Duration) -> Result<()> {
        check_key("a limit's key", key)?;
        for broker in self.brokers() {
            broker.hold(key, millis(wait)).await?;
        }
        Ok(())
    }

    /// Asks every running worker to finish its jobs and stop, for its process manager to start it afresh.
    pub async fn restart_workers(&self) -> Result<()> {
        marks::write(self.db(), RESTART_MARK, &JobId::new(self.now()).to_string()).await.map(drop)
    }

    /// Checks that the database and every broker answer.
    pub async fn ping(&self) -> Result<()> {
        self.db().ping().await?;
        for broker in self.brokers() {
            broker.epoch().await?;
        }
        Ok(())
    }

    /// Settings of the brokers that put jobs at risk, each with what to change.
    pub async fn warnings(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for broker in self.brokers() {
            warnings.extend(broker.warnings().await?);
        }
        Ok(warnings)
    }
}
