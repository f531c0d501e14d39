//! Removing what finished long ago, a slice at a time.

use std::time::Duration;

use jobline_sql::query;
use serde::Serialize;

use super::State;
use super::unit::Unit;
use crate::broker::SLICE;
use crate::clock::millis;
use crate::{JobId, Queue, Result};

/// What [`Queue::prune`] removed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Pruned {
    /// Tracked jobs.
    pub jobs: u64,
    /// Workflows.
    pub workflows: u64,
}

impl Queue {
    /// Removes the workflows and tracked jobs that finished at least `age` ago, and frees their idempotency keys.
    /// One with a job among the failed jobs is kept, so that it can still be retried.
    pub async fn prune(&self, age: Duration) -> Result<Pruned> {
        let cutoff = self.now() - millis(age);
        let pruned = Pruned { jobs: self.prune_jobs(cutoff).await?, workflows: self.prune_workflows(cutoff).await? };
        self.prune_stats().await?;
        Ok(pruned)
    }

    async fn prune_jobs(&self, cutoff: i64) -> Result<u64> {
        let (mut after, mut count) = (JobId::first_at(0), 0);
        loop {
            let select = query(
                "SELECT id FROM jobline_steps s WHERE id > $1 AND id < $2 AND state >= $3 AND due <= $4
                 AND NOT EXISTS (SELECT 1 FROM jobline_failed f WHERE f.id = s.id) ORDER BY id LIMIT $5",
            );
            let select = select.bind(after).bind(JobId::first_at(cutoff + 1)).bind(State::Succeeded).bind(cutoff);
            let ids: Vec<JobId> = select.bind(SLICE as i64).column(self.db()).await?;
            let Some(last) = ids.last() else { return Ok(count) };
            after = *last;
            let mut tx = self.db().begin_keyed().await?;
            let delete = query("DELETE FROM jobline_steps WHERE id IN $list AND state >= $1 RETURNING id");
            let deleted: Vec<JobId> = delete.bind(State::Succeeded).list(ids).column(&mut tx).await?;
            query("DELETE FROM jobline_keys WHERE holder IN $list").list(deleted.iter().copied()).run(&mut tx).await?;
            tx.commit().await?;
            count += deleted.len() as u64;
        }
    }

    async fn prune_workflows(&self, cutoff: i64) -> Result<u64> {
        let (mut after, mut count) = (JobId::first_at(0), 0);
        loop {
            let select =
                query("SELECT id FROM jobline_workflows WHERE id > $1 AND finished_at <= $2 ORDER BY id LIMIT 100");
            let ids: Vec<JobId> = select.bind(after).bind(cutoff).column(self.db()).await?;
            let Some(last) = ids.last() else { return Ok(count) };
            after = *last;
            let mut unit = Unit::begin(self).await?;
            unit.lock(ids.clone()).await?;
            let (mut room, mut too_large) = (10 * SLICE as u32, None);
            for id in ids {
                match unit.prune_workflow(id, &mut room).await? {
                    Some(true) => count += 1,
                    Some(false) => too_large = too_large.or(Some(id)),
                    None => {}
                }
            }
            unit.commit().await?;
            if let Some(id) = too_large {
                after = id.before();
            }
        }
    }
}

impl Unit<'_> {
    /// Removes up to `room` steps, the root last. Returns whether the workflow is gone, or `None` if it must stay.
    async fn prune_workflow(&mut self, id: JobId, room: &mut u32) -> Result<Option<bool>> {
        let Some(root) = self.node(id).map(|root| root.status).filter(|root| root.state.has_ended()) else {
            return Ok(None);
        };
        let failed =
            query("SELECT true FROM jobline_failed WHERE id BETWEEN $1 AND $2 LIMIT 1").bind(id).bind(id.last_step());
        if root.state == State::Failed && failed.optional::<(bool,)>(self.sql()).await?.is_some() {
            return Ok(None);
        }
        let steps = root.tally.totals.steps;
        // What is left of a workflow keeps its main group, without which it could not be listed.
        let kept = if steps <= *room { 0 } else { (steps - *room).max(2) };
        *room = room.saturating_sub(steps - kept);
        for delete in ["DELETE FROM jobline_steps WHERE id", "DELETE FROM jobline_keys WHERE holder"] {
            query(format!("{delete} BETWEEN $1 AND $2"))
                .bind(id.step(kept))
                .bind(id.last_step())
                .run(self.sql())
                .await?;
        }
        if kept == 0 {
            query("DELETE FROM jobline_workflows WHERE id = $1").bind(id).run(self.sql()).await?;
        } else if let Some(totals) = self.graph.totals(id) {
            totals.steps = kept;
        }
        Ok(Some(kept == 0))
    }
}
