//! Letting the worker that ends a step go straight on to the next one.
//!
//! The commit that ends the step *reserves* its successor: it records it as running, and writes no outbox row. The
//! worker hands the successor to the broker in the call that acknowledges the step, and usually gets it back in the
//! answer, with no need to claim it. The broker makes that swap in one move. So if the ended step's copy ever turns up
//! again, the swap was not made, and the successor is delivered afresh.

use jobline_sql::query;

use super::graph::Graph;
use super::node::Node;
use super::unit::Unit;
use super::{Claim, Nearby, Report, State};
use crate::envelope::Envelope;
use crate::{JobId, Queue, Result, When};

/// The turn of a reserved step. Any claim comes after it.
pub(super) const RESERVED: i64 = -1;

/// A reserved step, which the worker must put in the place of the one that it ended.
pub(crate) struct Successor {
    pub job: Envelope,
    pub nearby: Nearby,
}

/// Only the step with the next number can be a successor, as it is in a chain.
fn next(id: JobId) -> Option<JobId> {
    id.workflow().map(|_| id.step(id.number() + 1))
}

pub(super) fn with_next(id: JobId) -> impl Iterator<Item = JobId> {
    [id].into_iter().chain(next(id))
}

fn has_succeeded(step: &Node, copy: Claim) -> bool {
    step.status.state == State::Succeeded && copy.stands(step.status)
}

fn is_reserved(step: &Node) -> bool {
    step.status.state == State::Running && step.status.turn == RESERVED
}

impl Graph {
    /// Returns the successor's copy, if this report has just queued one that can start at once in the same queue.
    pub fn reserve_successor(&mut self, report: &Report) -> Option<Envelope> {
        let (id, next) = (report.claim.id, next(report.claim.id).filter(|_| report.wants_successor)?);
        let ended = self.nodes.get(&id).filter(|ended| ended.reported && has_succeeded(ended, report.claim))?;
        // A retry of its parent would reopen it, and its copy could then no longer rescue the successor.
        if ended.links.when == When::Finished {
            return None;
        }
        let node = self.nodes.get_mut(&next).filter(|node| node.needs_delivery() && node.status.due <= self.now)?;
        let follows = |job: &&Envelope| {
            job.lane().is_empty()
                && job.queue() == report.job.queue()
                && job.meta().connection == report.job.meta().connection
        };
        let copy = node.job.as_ref().filter(follows)?.reissued(next, node.status.delivery, node.status.due);
        (node.status.state, node.status.turn) = (State::Running, RESERVED);
        Some(copy)
    }

    /// The successor that was to take the place of this copy, which has turned up again.
    pub fn stranded_successor(&self, copy: Claim) -> Option<JobId> {
        self.nodes.get(&copy.id).filter(|ended| has_succeeded(ended, copy))?;
        next(copy.id).filter(|id| self.nodes.get(id).is_some_and(is_reserved))
    }

    /// The step after one that succeeded once its copy was lost. If it was reserved, its swap found nothing to replace.
    pub fn successor_since_loss(&self, lost: JobId) -> Option<JobId> {
        let may_lack_a_copy = |node: &Node| node.status.state == State::Queued || is_reserved(node);
        next(lost).filter(|id| self.nodes.get(id).is_some_and(may_lack_a_copy))
    }

    pub fn rescue_successor(&mut self, copy: Claim) {
        if let Some(stranded) = self.stranded_successor(copy) {
            self.edit(stranded, |node| node.deliver(node.status.due));
        }
    }
}

impl Queue {
    /// Must succeed before these stale copies are dropped.
    pub(super) async fn rescue_successors(&self, stale: Vec<Claim>) -> Result<()> {
        let select = query("SELECT true FROM jobline_steps WHERE id IN $list AND state = $1 AND turn = $2");
        let select = select.bind(State::Running).bind(RESERVED).list(stale.iter().filter_map(|copy| next(copy.id)));
        if select.optional::<(bool,)>(self.db()).await?.is_none() {
            return Ok(());
        }
        let mut unit = Unit::begin(self).await?;
        unit.lock(stale.iter().flat_map(|copy| with_next(copy.id))).await?;
        stale.into_iter().for_each(|copy| unit.graph.rescue_successor(copy));
        unit.commit().await
    }

    /// Shows successors that have to wait in their broker as queued. If this is lost, they show as running until then.
    pub(crate) async fn unreserve(&self, steps: Vec<JobId>) -> Result<()> {
        let update = query(
            "UPDATE jobline_steps SET version = version + 1, state = $1, turn = 0
             WHERE id IN $list AND state = $2 AND turn = $3 AND NOT stopped",
        );
        update.bind(State::Queued).bind(State::Running).bind(RESERVED).list(steps).run(self.db()).await?;
        Ok(())
    }
}
