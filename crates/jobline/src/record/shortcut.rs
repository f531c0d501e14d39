//! Ending a chain's step in one statement, where a transaction takes Postgres four round trips.
//!
//! A successor carries the rows around it, as the last commit left them. Its end is worked out from those, and
//! written only if none of them has changed since. Anything else is left to a transaction.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jobline_sql::query;

use super::flush::{UPDATE, update_rows};
use super::graph::Graph;
use super::node::Node;
use super::{End, Report, State, Successor};
use crate::envelope::Envelope;
use crate::flow::Plan;
use crate::{JobId, Queue, Result};

/// How many steps a transaction reads ahead, and so how many can then end without one.
const AHEAD: u32 = 32;

type Nodes = BTreeMap<JobId, Node>;

/// A workflow's root, its main group, a step of that group and the steps after it. Or nothing.
#[derive(Clone, Default)]
pub(crate) struct Nearby(Option<Arc<Nodes>>);

impl Report {
    /// The steps to read for its successors' sake.
    pub(super) fn ahead(&self) -> impl Iterator<Item = JobId> {
        let (id, count) = (self.claim.id, if self.wants_successor && self.nearby.0.is_some() { AHEAD } else { 0 });
        (1..=count).map(move |offset| id.step(id.number() + offset))
    }
}

impl Queue {
    /// `nodes` must be as they are stored.
    pub(super) fn with_nearby(&self, reserved: Vec<Option<Envelope>>, nodes: &Nodes) -> Vec<Option<Successor>> {
        let around = |id: JobId| {
            // Nested chains run side by side, and would spoil each other's memory of the root.
            nodes.get(&id).filter(|node| self.db().is_postgres() && node.links.group == Some(Plan::MAIN))?;
            let kept =
                nodes.range(id.step(0)..=id.step(Plan::MAIN)).chain(nodes.range(id..id.step(id.number() + AHEAD)));
            Some(Arc::new(kept.map(|(id, node)| (*id, node.clone())).collect()))
        };
        reserved.into_iter().map(|job| job.map(|job| Successor { nearby: Nearby(around(job.id())), job })).collect()
    }

    /// `None` if nothing was written.
    pub(super) async fn report_from_memory(&self, reports: &[Arc<Report>]) -> Result<Option<Vec<Option<Successor>>>> {
        let Some((mut graph, mut unused)) = work_out(reports, self.now()) else { return Ok(None) };
        let reserved: Vec<_> = reports.iter().map(|report| graph.reserve_successor(report)).collect();
        let needs_more_than_its_row = |(id, node): (&JobId, &Node)| {
            node.needs_delivery() || node.has_crossed_its_end() && (node.links.key.is_some() || id.number() == 0)
        };
        if graph.nodes.iter().any(needs_more_than_its_row) {
            return Ok(None);
        }
        let nodes: Vec<_> = graph.nodes.iter().collect();
        let rows = update_rows(&nodes).column("version", nodes.iter().map(|(_, node)| node.version));
        let update = query(format!(
            "{UPDATE} AND s.id IN $list AND $1 = (SELECT COUNT(*) FROM (
                 SELECT FROM jobline_steps s, $rows WHERE s.id IN $list AND s.id = r.id AND s.version = r.version
                 ORDER BY s.id FOR UPDATE OF s
             ) unchanged)"
        ));
        if update.bind(nodes.len() as i64).rows(rows).run(self.db()).await? == 0 {
            return Ok(None);
        }
        graph.nodes.values_mut().for_each(Node::written);
        unused.append(&mut graph.nodes);
        Ok(Some(self.with_nearby(reserved, &unused)))
    }
}

/// The graph, with every step that the successes of `reports` touch, and the other remembered steps.
fn work_out(reports: &[Arc<Report>], now: i64) -> Option<(Graph, Nodes)> {
    let (mut graph, mut unused, mut workflows) = (Graph::new(now), Nodes::new(), BTreeSet::new());
    for report in reports {
        let (End::Done { result, added }, Some(nearby)) = (&report.end, &report.nearby.0) else { return None };
        let (id, root) = (report.claim.id, report.claim.id.step(0));
        if !added.is_empty() || !workflows.insert(root) {
            return None;
        }
        unused.extend(nearby.iter().map(|(id, node)| (*id, node.clone())));
        graph.nodes.extend([unused.remove_entry(&root)?, unused.remove_entry(&id)?]);
        graph.end_attempt(report, State::Succeeded, result.clone(), None);
    }
    loop {
        let wanted = graph.advance();
        if wanted.is_empty() {
            return Some((graph, unused));
        }
        for id in wanted {
            graph.nodes.insert(id, unused.remove(&id)?);
        }
    }
}
