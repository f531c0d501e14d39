//! Spreading a change through a workflow, with no I/O.
//!
//! Each step keeps counts of its parents and members, so a change costs what it touches, however large the
//! workflow. The graph holds only some steps, and asks for others as it needs them.

use std::collections::{BTreeMap, BTreeSet};

use super::State;
use super::node::{Gate, Node};
use super::tally::{Count, Totals};
use crate::JobId;

/// The most steps asked for at once.
const WANTED: usize = 2000;

#[derive(Default)]
pub(super) struct Graph {
    pub now: i64,
    /// Includes the root of every workflow that has a step here.
    pub nodes: BTreeMap<JobId, Node>,
    /// Taken lowest first, so a step is settled after its group and its parents.
    visits: BTreeMap<JobId, News>,
    /// Groups that may have ended. They wait for all visits, since those may yet reopen a member.
    ends: BTreeSet<JobId>,
}

/// What a step has yet to be told.
#[derive(Default)]
pub(super) struct News {
    pub parents: Count,
    pub members: Count,
    /// Passed up through all enclosing groups.
    pub event: Option<Event>,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// The step with this number failed.
    Failure(u32),
    Retry,
}

impl Graph {
    pub fn new(now: i64) -> Self {
        Self { now, ..Self::default() }
    }

    /// Schedules a visit to a step.
    pub fn tell(&mut self, id: JobId) -> &mut News {
        self.visits.entry(id).or_default()
    }

    /// Changes a step that is here, and schedules what follows from that.
    pub fn edit(&mut self, id: JobId, edit: impl FnOnce(&mut Node)) {
        self.change(id, edit);
        self.tell(id);
    }

    pub fn totals(&mut self, id: JobId) -> Option<&mut Totals> {
        let root = self.nodes.get_mut(&id.workflow()?)?;
        root.status.due = self.now;
        Some(&mut root.status.tally.totals)
    }

    /// Works until nothing is left, or until it needs steps that are not here. Returns those, in order.
    pub fn advance(&mut self) -> Vec<JobId> {
        loop {
            if let Some((&id, _)) = self.visits.first_key_value() {
                let Some(gate) = self.gate_of(id) else { return self.wanted() };
                let news = self.visits.remove(&id).unwrap_or_default();
                self.visit(id, news, gate);
            } else if let Some(&id) = self.ends.last() {
                if !self.nodes.contains_key(&id) {
                    return self.ends.iter().rev().take(WANTED).rev().copied().filter(|id| self.lacks(*id)).collect();
                }
                self.ends.remove(&id);
                self.change(id, Node::end_group);
            } else {
                return Vec::new();
            }
        }
    }

    /// Roots do not count.
    pub fn has_more_steps_than(&self, most: usize) -> bool {
        self.nodes.len() > most && self.nodes.keys().filter(|id| id.workflow() != Some(**id)).count() > most
    }

    pub fn lacks(&self, id: JobId) -> bool {
        !self.nodes.contains_key(&id)
    }

    /// `None` if the step or its group is not here.
    fn gate_of(&self, id: JobId) -> Option<Gate> {
        match self.nodes.get(&id)?.links.group {
            Some(group) => self.nodes.get(&id.step(group)).map(Node::gate),
            None => Some(Gate::OPEN),
        }
    }

    fn wanted(&self) -> Vec<JobId> {
        let needs = |id: &JobId| self.nodes.get(id).map_or(Some(*id), |node| Some(id.step(node.links.group?)));
        let needed: BTreeSet<_> = self.visits.keys().take(WANTED).filter_map(needs).collect();
        needed.into_iter().filter(|id| self.lacks(*id)).collect()
    }

    fn visit(&mut self, id: JobId, news: News, gate: Gate) {
        let (now, mut group, mut began) = (self.now, None, false);
        self.change(id, |node| {
            let tally = &mut node.status.tally;
            tally.parents += news.parents;
            tally.members += news.members;
            match news.event {
                Some(Event::Failure(step)) => {
                    tally.halted = node.links.cancels_on_failure;
                    tally.culprit.get_or_insert(step);
                }
                Some(Event::Retry) => (tally.halted, tally.culprit) = (false, None),
                None => {}
            }
            node.settle(gate, now);
            (group, began) = (node.links.group, node.status.tally.began);
        });
        if let (Some(group), Some(event)) = (group, news.event) {
            self.tell(id.step(group)).event.get_or_insert(event);
        }
        if began {
            self.ends.insert(id);
        }
    }

    fn change(&mut self, id: JobId, change: impl FnOnce(&mut Node)) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        let (was, signal, gate) = (node.status.state, node.signal(), node.gate());
        change(node);
        let (state, difference) = (node.status.state, node.signal() - signal);
        if state != was && state != State::Queued {
            node.status.due = self.now;
        }
        if difference != Count::default() {
            for child in &node.links.children {
                self.visits.entry(id.step(*child)).or_default().parents += difference;
            }
            if let Some(group) = node.links.group {
                let news = self.visits.entry(id.step(group)).or_default();
                news.members += difference;
                match difference.failed {
                    _ if node.links.is_group => {}
                    1 => news.event = news.event.or(Some(Event::Failure(id.number()))),
                    -1 => news.event = Some(Event::Retry),
                    _ => {}
                }
            }
        }
        if node.links.is_group && node.gate() != gate {
            for member in id.number() + 1..=node.status.tally.last {
                self.visits.entry(id.step(member)).or_default();
            }
        }
        let counted = !node.links.uncounted;
        if state != was
            && let Some(totals) = self.totals(id)
            && counted
        {
            totals.count(was, -1);
            totals.count(state, 1);
        }
    }
}
