//! What workers tell the record, in groups: that a step starts, and how it ended. Both are safe to repeat.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jobline_sql::query;

use super::State;
use super::unit::Unit;
use crate::envelope::Envelope;
use crate::failed::Failure;
use crate::flow::Plan;
use crate::{JobId, Queue, Result};

/// One lease of one copy of a step. A later delivery or turn shuts out an earlier one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim {
    pub id: JobId,
    pub delivery: u32,
    pub turn: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Claimed {
    Run,
    /// The step was cancelled while an earlier turn ran. Report it as not run, which ends it.
    Stop,
    /// Drop this copy.
    Stale,
}

pub(crate) struct Report {
    pub claim: Claim,
    pub attempts: u32,
    /// The job with its counters up to date.
    pub job: Envelope,
    pub end: End,
}

pub(crate) enum End {
    Done {
        result: Option<String>,
        added: Vec<Arc<Plan>>,
    },
    /// The worker puts the job back itself. A snooze has no error.
    Again {
        error: Option<String>,
    },
    Failed {
        error: String,
    },
}

impl Queue {
    pub(crate) async fn claim_all(&self, claims: Vec<Claim>) -> Result<Vec<Claimed>> {
        // Nearly all are first turns of first deliveries, and so share one statement.
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        claims.iter().for_each(|claim| alike.entry((claim.delivery, claim.turn)).or_default().push(claim.id));
        let mut granted = HashMap::new();
        for ((delivery, turn), ids) in alike {
            // A report is accepted without its claim, so a claim need not wait for the disk.
            let update = query(
                "UPDATE jobline_steps SET state = $1, turn = $2, due = $3
                 WHERE id IN $list AND delivery = $4 AND turn <= $2 AND state IN ($1, $5)
                 RETURNING id, stopped /*pg AND set_config('synchronous_commit', 'off', true) <> ''*/",
            );
            let update = update.bind(State::Running).bind(turn).bind(self.now()).bind(delivery).bind(State::Queued);
            let rows: Vec<(JobId, bool)> = update.list(ids).all(self.db()).await?;
            let answer = |stopped| if stopped { Claimed::Stop } else { Claimed::Run };
            granted.extend(rows.into_iter().map(|(id, stopped)| ((id, delivery, turn), answer(stopped))));
        }
        let answer = |claim: &Claim| granted.remove(&(claim.id, claim.delivery, claim.turn)).unwrap_or(Claimed::Stale);
        Ok(claims.iter().map(answer).collect())
    }

    /// Records how attempts ended. For a plain job, only a failure is reported.
    pub(crate) async fn report_all(&self, reports: Vec<Arc<Report>>) -> Result<()> {
        let mut unit = Unit::begin(self).await?;
        let steps = reports.iter().filter(|report| report.job.is_recorded()).map(|report| report.claim.id);
        // The next step is often the child, and reading it now saves a round trip.
        let next = |id: JobId| id.workflow().map(|_| id.step(id.number() + 1));
        let wanted: Vec<_> = steps.flat_map(|id| next(id).into_iter().chain([id])).collect();
        unit.lock(wanted).await?;
        unit.load_groups_that_grow(&reports).await?;

        let mut failures = Vec::new();
        for report in &reports {
            if report.job.is_recorded() && !unit.accepts(report.claim) {
                continue;
            }
            let error = unit.apply(report);
            failures.extend(error.map(|error| Failure { job: &report.job, attempts: report.attempts, error }));
        }
        unit.add_failures(&failures).await?;
        unit.expect_births().await?;
        unit.commit().await
    }
}

impl Unit<'_> {
    async fn load_groups_that_grow(&mut self, reports: &[Arc<Report>]) -> Result<()> {
        let adding =
            reports.iter().filter(|report| matches!(&report.end, End::Done { added, .. } if !added.is_empty()));
        let groups = adding.filter_map(|report| self.group_of(report.claim.id));
        let missing = groups.filter(|group| self.graph.lacks(*group)).collect();
        self.load(missing).await
    }

    fn group_of(&self, id: JobId) -> Option<JobId> {
        Some(id.step(self.node(id)?.links.group?))
    }

    fn accepts(&self, claim: Claim) -> bool {
        self.node(claim.id).map(|node| node.status).is_some_and(|status| {
            matches!(status.state, State::Queued | State::Running)
                && status.delivery == claim.delivery
                && status.turn <= claim.turn
        })
    }

    /// Returns the error, if the job has failed for good.
    fn apply(&mut self, report: &Report) -> Option<String> {
        let id = report.claim.id;
        let (state, result, error) = match &report.end {
            End::Done { result, added } => match self.add_steps(id, added) {
                Ok(()) => (State::Succeeded, result.clone(), None),
                Err(error) => (State::Failed, None, Some(error.to_string())),
            },
            End::Again { error } => (State::Queued, None, error.clone()),
            End::Failed { error } => (State::Failed, None, Some(error.clone())),
        };
        if report.job.is_recorded() {
            self.graph.edit(id, |node| {
                (node.status.state, node.status.attempts, node.status.due) = (state, report.attempts, report.job.due());
                (node.reported, node.result, node.error) = (true, result, error.clone());
                // The counters matter only if the job may be delivered again.
                node.job = (state == State::Queued).then(|| report.job.clone());
            });
        }
        error.filter(|_| state == State::Failed)
    }

    fn add_steps(&mut self, id: JobId, added: &[Arc<Plan>]) -> Result<()> {
        let Some(group) = self.group_of(id) else { return Ok(()) };
        self.check_room(id.step(0), added.iter().map(|plan| plan.steps.len()).sum())?;
        added.iter().for_each(|plan| self.join(group, plan.clone()));
        Ok(())
    }
}
