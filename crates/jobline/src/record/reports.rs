//! Telling the record, in groups, how attempts ended. It is safe to repeat.

use std::sync::Arc;

use jobline_sql::Tx;

use super::graph::Graph;
use super::successor::with_next;
use super::unit::Unit;
use super::{Claim, Nearby, State, Successor};
use crate::envelope::Envelope;
use crate::failed::Failure;
use crate::flow::Plan;
use crate::{JobId, Queue, Result};

pub(crate) struct Report {
    pub claim: Claim,
    pub attempts: u32,
    /// The job with its counters up to date.
    pub job: Envelope,
    pub end: End,
    /// Whether the worker has nothing waiting, and so would start the next step at once.
    pub wants_successor: bool,
    /// If this step was itself a successor.
    pub nearby: Nearby,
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
    /// On Postgres, reports may get by without a transaction.
    pub(crate) async fn begin_reports(&self) -> Result<Option<Tx>> {
        if self.db().is_postgres() { Ok(None) } else { self.begin_keyed().await.map(Some) }
    }

    /// Records how attempts ended. For a plain job, only a failure is reported.
    pub(crate) async fn report_all(&self, tx: Option<Tx>, reports: Vec<Arc<Report>>) -> Result<Vec<Option<Successor>>> {
        if let Some(successors) = self.report_from_memory(&reports).await? {
            return Ok(successors);
        }
        let mut unit = if let Some(tx) = tx { Unit::over(self, tx) } else { Unit::begin(self).await? };
        let steps = reports.iter().filter(|report| report.job.is_recorded());
        let wanted: Vec<_> = steps.flat_map(|report| with_next(report.claim.id).chain(report.ahead())).collect();
        unit.lock(wanted).await?;
        unit.load_groups_that_grow(&reports).await?;

        let mut failures = Vec::new();
        for report in &reports {
            if report.job.is_recorded() && !unit.accepts(report.claim) {
                unit.graph.rescue_successor(report.claim);
                continue;
            }
            let error = unit.apply(report);
            failures.extend(error.map(|error| Failure { job: &report.job, attempts: report.attempts, error }));
        }
        unit.add_failures(&failures).await?;
        unit.expect_births().await?;
        unit.spread().await?;
        let reserved: Vec<_> = reports.iter().map(|report| unit.graph.reserve_successor(report)).collect();
        unit.flush().await?;
        let successors = self.with_nearby(reserved, &unit.graph.nodes);
        unit.commit().await.map(|()| successors)
    }
}

impl Graph {
    pub fn end_attempt(&mut self, report: &Report, state: State, result: Option<String>, error: Option<String>) {
        self.edit(report.claim.id, |node| {
            (node.status.state, node.status.attempts, node.status.due) = (state, report.attempts, report.job.due());
            (node.reported, node.result, node.error) = (true, result, error);
            // The counters matter only if the job may be delivered again.
            node.job = (state == State::Queued).then(|| report.job.clone());
        });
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
        let status = self.node(claim.id).map(|node| node.status);
        status.is_some_and(|status| matches!(status.state, State::Queued | State::Running) && claim.stands(status))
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
            self.graph.end_attempt(report, state, result, error.clone());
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
