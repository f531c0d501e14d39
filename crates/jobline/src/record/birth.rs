//! Adding planned steps to the graph. They enter as it asks for them, so a huge batch is never in it whole.

use std::collections::HashMap;
use std::sync::Arc;

use super::keys::Keyed;
use super::node::{Node, Status};
use super::tally::{Count, Links, Tally};
use super::unit::Unit;
use crate::bounds::{MAX_STEPS, check_size};
use crate::envelope::Parts;
use crate::flow::{Plan, Planned};
use crate::{JobId, Result};

/// A plan on its way into a workflow.
pub(super) struct Birth {
    pub plan: Arc<Plan>,
    /// The id of the plan's first step.
    pub first: JobId,
    /// The group that the plan joins.
    pub group: Option<u32>,
    /// How many steps have entered the graph.
    pub born: usize,
    /// The steps whose keys others hold.
    pub duplicates: HashMap<JobId, JobId>,
    pub queue: Option<String>,
}

impl Planned {
    pub(super) fn keyed(&self, id: JobId) -> Keyed<'_> {
        Keyed { id, unique: self.links.key.as_deref(), idempotent: self.idempotency_key.as_deref() }
    }

    /// The step as a node, with every number raised by `base`.
    pub(super) fn node(&self, base: u32) -> Node {
        let shifted = |numbers: &[u32]| numbers.iter().map(|number| base + number).collect();
        let open = |open| Count { open, ..Count::default() };
        let tally = Tally {
            parents: open(self.parents.len() as i32),
            members: open(self.members as i32),
            last: if self.links.is_group { base + self.last } else { 0 },
            ..Tally::default()
        };
        let group = self.links.group.map(|group| base + group);
        Node {
            links: Links { group, children: shifted(&self.links.children), ..self.links.clone() },
            status: Status { tally, ..Status::default() },
            job: self.job.clone(),
            name: self.name.clone(),
            parents: shifted(&self.parents),
            ..Node::default()
        }
    }
}

impl Birth {
    fn id(&self, index: usize) -> JobId {
        self.first.step(self.first.number() + index as u32)
    }

    fn node(&self, index: usize) -> Node {
        let planned = &self.plan.steps[index];
        let mut node = planned.node(self.first.number());
        let links = &mut node.links;
        links.group = links.group.or(self.group);
        if self.duplicates.contains_key(&self.id(index)) {
            (links.duplicate, links.uncounted, links.key) = (true, true, None);
        }
        match (&self.queue, &node.job) {
            (Some(queue), Some(job)) if !planned.placed => {
                node.job = Some(Parts { queue, ..job.parts() }.seal(&job.meta()))
            }
            (Some(queue), None) => drop(links.queue.get_or_insert_with(|| queue.clone())),
            _ => {}
        }
        node
    }
}

impl Unit<'_> {
    /// Fails if the workflow has no room for this many more steps.
    pub(super) fn check_room(&self, workflow: JobId, steps: usize) -> Result<()> {
        let present = self.node(workflow).map_or(0, |root| root.status.tally.totals.steps);
        check_size("steps in a workflow", present as usize + steps, MAX_STEPS)
    }

    /// Makes the plan's outermost steps members of `group`, which must be loaded.
    pub(super) fn join(&mut self, group: JobId, plan: Arc<Plan>) {
        let Some(totals) = self.graph.totals(group).filter(|_| !plan.steps.is_empty()) else { return };
        let first = group.step(totals.steps);
        totals.steps += plan.steps.len() as u32;
        let (last, mut queue) = (totals.steps - 1, None);
        self.graph.edit(group, |group| {
            group.status.tally.last = last;
            queue.clone_from(&group.links.queue);
        });
        self.graph.tell(group).members.open +=
            plan.steps.iter().filter(|step| step.links.group.is_none()).count() as i32;
        self.births.push(Birth {
            plan,
            first,
            group: Some(group.number()),
            born: 0,
            duplicates: HashMap::new(),
            queue,
        });
    }

    /// Takes the keys of all planned steps, counts those that are no duplicates, and has the graph ask for them.
    pub(super) async fn expect_births(&mut self) -> Result<()> {
        let mut births = std::mem::take(&mut self.births);
        let unborn = |birth: &Birth| birth.born..birth.plan.steps.len();
        let steps =
            births.iter().flat_map(|birth| unborn(birth).map(|index| birth.plan.steps[index].keyed(birth.id(index))));
        let keyed: Vec<_> = steps.filter(Keyed::has_key).collect();
        let mut duplicates = self.take_keys(&keyed).await?;
        for birth in &mut births {
            let mut jobs = 0;
            for index in unborn(birth) {
                let id = birth.id(index);
                match duplicates.remove(&id) {
                    Some(holder) => drop(birth.duplicates.insert(id, holder)),
                    None => jobs += i32::from(!birth.plan.steps[index].links.uncounted),
                }
                self.graph.tell(id);
            }
            if let Some(totals) = self.graph.totals(birth.first) {
                totals.jobs += jobs;
            }
        }
        self.births = births;
        Ok(())
    }

    /// Puts into the graph the planned steps up to the last of `wanted`.
    pub(super) fn bear(&mut self, wanted: &[JobId]) {
        for birth in &mut self.births {
            while birth.born < birth.plan.steps.len() && Some(&birth.id(birth.born)) <= wanted.last() {
                self.graph.nodes.insert(birth.id(birth.born), birth.node(birth.born));
                birth.born += 1;
            }
        }
    }
}
