//! The watchdog for tasks that have stopped moving.

use std::time::Duration;

use jobline::alerts::Trouble;
use jobline::{State, WorkflowFilter};

use super::{Error, NAME, Reason, Tasks};
use crate::steps::{QUEUES, RETRY};

const STUCK: &str = "stuck_task";

impl Tasks<'_> {
    /// Every task that ought to be moving. Its progress is part of the trouble's name, so the trouble lasts for
    /// `patience` only if the task stands still that long. A wait that a site or the operator asked for resets it.
    pub async fn standstills(self, patience: Duration) -> Result<Vec<Trouble>, Error> {
        let (queue, mut troubles) = (&self.0.queue, Vec::new());
        if patience.is_zero()
            || queue.queues().await?.iter().any(|queue| queue.paused && QUEUES.contains(&&*queue.name))
        {
            return Ok(troubles);
        }
        let mut filter = WorkflowFilter { name: Some(NAME.into()), finished: Some(false), ..Default::default() };
        loop {
            let workflows = queue.workflows(&filter).await?;
            let Some(last) = workflows.last() else { return Ok(troubles) };
            filter.before = Some(last.id);
            for workflow in workflows.into_iter().filter(|workflow| workflow.state != State::Waiting) {
                let task = self.describe(workflow, None).await?;
                if task.waiting.is_none_or(|waiting| waiting.reason != Reason::SiteAsked) {
                    let subject = format!("{} at {} of {}", task.id, task.processed_items, task.total_items);
                    let message = format!(
                        "The sync of {} has made no progress for {patience:?}. Its jobs move to the queue {RETRY}.",
                        task.url
                    );
                    troubles.push(Trouble { patience, ..Trouble::new(STUCK, subject, message) });
                }
            }
        }
    }

    /// If this incident is a standstill, delivers its task's jobs afresh on the queue `retry`.
    pub async fn requeue_if_stuck(self, incident: &Trouble) -> Result<(), Error> {
        if let Some((task, _)) = incident.subject.split_once(' ').filter(|_| incident.kind == STUCK) {
            self.0.queue.requeue(task.parse()?, RETRY).await?;
        }
        Ok(())
    }
}
