//! Changing workflows and tracked jobs from outside: adding, sealing, cancelling, hurrying and reviving.

use std::collections::HashSet;
use std::sync::Arc;

use jobline_sql::query;

use super::keys::Keyed;
use super::successor::with_next;
use super::unit::Unit;
use super::{Claim, State};
use crate::broker::SLICE;
use crate::envelope::{Envelope, Meta};
use crate::flow::Plan;
use crate::{Error, Flow, JobId, Queue, Result, When};

impl Queue {
    /// Adds members to the batch, chain or DAG that a workflow was made from. They have no parents.
    ///
    /// Fails with [`Error::Finished`] once that has ended. [`Workflow::open`](crate::Workflow::open) prevents this.
    pub async fn add_to(&self, workflow: JobId, members: impl IntoIterator<Item = impl Into<Flow>>) -> Result<()> {
        let plan = Plan::of(self, members.into_iter().map(Into::into))?;
        let (mut unit, main) = self.lock_main(workflow).await?;
        if unit.node(main).is_some_and(|main| main.status.state.has_ended() || main.gate().stopped) {
            return Err(Error::Finished(workflow));
        }
        unit.check_room(workflow, plan.steps.len())?;
        unit.join(main, Arc::new(plan));
        unit.expect_births().await?;
        unit.commit().await?;
        self.run_sync_jobs().await
    }

    /// Lets an open workflow finish.
    pub async fn seal(&self, workflow: JobId) -> Result<()> {
        let (mut unit, main) = self.lock_main(workflow).await?;
        unit.graph.edit(main, |main| main.status.tally.open = false);
        unit.commit().await?;
        self.run_sync_jobs().await
    }

    async fn lock_main(&self, workflow: JobId) -> Result<(Unit<'_>, JobId)> {
        let mut unit = Unit::begin(self).await?;
        unit.lock([workflow]).await?;
        if workflow.workflow() != Some(workflow) || unit.node(workflow).is_none() {
            return Err(Error::NotFound(workflow));
        }
        Ok((unit, workflow.step(Plan::MAIN)))
    }

    /// Cancels a workflow, one of its steps or a tracked job. Returns false if it had already ended.
    ///
    /// What has not started never will, apart from `catch` and `finally` steps. A running job goes on, and can see
    /// this with [`Run::is_cancelled`](crate::Run::is_cancelled); it is not retried.
    pub async fn cancel(&self, id: JobId) -> Result<bool> {
        let mut unit = Unit::begin(self).await?;
        unit.lock([id]).await?;
        if unit.node(id).ok_or(Error::NotFound(id))?.status.state.has_ended() {
            return Ok(false);
        }
        unit.graph.edit(id, |node| node.status.tally.cancelled = true);
        unit.commit().await?;
        self.run_sync_jobs().await.map(|()| true)
    }

    /// Cancels the steps whose copies were removed from a broker.
    pub(crate) async fn cancel_cleared(&self, copies: &[(JobId, u32)]) -> Result<()> {
        let mut unit = Unit::begin(self).await?;
        unit.lock(copies.iter().flat_map(|(id, _)| with_next(*id))).await?;
        for (id, delivery) in copies {
            if let Some(next) = unit.graph.stranded_successor(Claim { id: *id, delivery: *delivery, turn: u32::MAX }) {
                unit.graph.edit(next, |node| node.status.state = State::Cancelled);
            }
            unit.graph.edit(*id, |node| {
                // A step still counts as running after its worker has died, until its copy is claimed again.
                if node.status.delivery == *delivery && matches!(node.status.state, State::Queued | State::Running) {
                    node.status.state = State::Cancelled;
                }
            });
        }
        unit.commit().await
    }

    /// Makes a workflow's waiting retries due now, and counts them. Snoozes and delays stand.
    pub async fn hurry(&self, workflow: JobId) -> Result<usize> {
        let now = self.now();
        let select = query(
            "SELECT id FROM jobline_steps WHERE id BETWEEN $1 AND $2 AND state = $3 AND due > $4 AND error IS NOT NULL",
        );
        let select = select.bind(workflow).bind(workflow.last_step()).bind(State::Queued).bind(now);
        let waiting: Vec<_> = select.column(self.db()).await?;
        for steps in waiting.chunks(SLICE) {
            let mut unit = Unit::begin(self).await?;
            unit.lock(steps.to_vec()).await?;
            for id in steps {
                unit.graph.edit(*id, |node| {
                    if node.status.state == State::Queued && node.status.due > now {
                        node.deliver(now);
                    }
                });
            }
            unit.commit().await?;
        }
        self.run_sync_jobs().await.map(|()| waiting.len())
    }
}

impl Unit<'_> {
    /// Those of these failed jobs that may run again, with the keys of their workflows taken back.
    /// The others are in a cancelled workflow, or have lost their unique key to a newer job.
    pub async fn revivable(&mut self, ids: &[JobId]) -> Result<Vec<JobId>> {
        self.lock(ids.to_vec()).await?;
        let owner = |id: JobId| id.workflow().unwrap_or(id);
        let is_cancelled = |id: JobId| self.node(id).is_some_and(|node| node.status.tally.cancelled);
        let may_run = |id: &JobId| match self.node(*id) {
            Some(node) if node.links.when == When::Succeeded && is_cancelled(owner(*id)) => false,
            Some(node) => node.status.state.has_ended(),
            None => id.workflow().is_none(),
        };
        let ids: Vec<_> = ids.iter().copied().filter(may_run).collect();
        let owners: HashSet<_> = ids.iter().map(|id| owner(*id)).collect();
        let keys: Vec<_> = owners.into_iter().filter_map(|id| Some((id, self.node(id)?.links.key.clone()?))).collect();
        let keyed: Vec<_> =
            keys.iter().map(|(id, key)| Keyed { id: *id, unique: Some(key), idempotent: None }).collect();
        let lost = self.take_keys(&keyed).await?;
        Ok(ids.into_iter().filter(|id| !lost.contains_key(&owner(*id))).collect())
    }

    /// Queues a failed job afresh. A plain job becomes a tracked one, so that no crash can lose it on the way.
    pub fn revive(&mut self, job: &Envelope) {
        let (now, id, Meta { connection, policy, until, newer, .. }) = (self.graph.now, job.id(), job.meta());
        let meta = Meta { connection, policy, until: until.filter(|until| *until > now), newer, ..Meta::default() };
        self.graph.nodes.entry(id).or_default();
        self.graph.edit(id, |node| {
            (node.reported, node.result, node.error, node.job) = (true, None, None, Some(job.parts().seal(&meta)));
            (node.status.attempts, node.status.tally.cancelled) = (0, false);
            node.deliver(now);
        });
    }
}
