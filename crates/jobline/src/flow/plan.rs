//! Checking a flow and laying it out as numbered steps.
//!
//! A group comes before its members and a parent before its children, which the record relies on. A group with
//! callbacks is wrapped in another, which holds it and them.

use super::{Flow, Group, Order, Settings, Shape, When, order};
use crate::bounds::{MAX_NESTING, MAX_STEPS, check_key, check_name, check_size};
use crate::envelope::Envelope;
use crate::record::Links;
use crate::{Batch, NewJob, Queue, Result};

/// Steps numbered from 0. Those with no group join whichever group the plan is added to.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub steps: Vec<Planned>,
}

#[derive(Debug, Default)]
pub(crate) struct Planned {
    pub links: Links,
    pub name: Option<String>,
    pub parents: Vec<u32>,
    /// A group's direct members.
    pub members: u32,
    /// The last step within a group.
    pub last: u32,
    /// Its id and due time are set when it is delivered.
    pub job: Option<Envelope>,
    /// Whether a group chose the job's queue, so that no outer one does.
    pub placed: bool,
    pub idempotency_key: Option<String>,
}

struct Planner<'a> {
    queue: &'a Queue,
    steps: Vec<Planned>,
}

/// Where in the tree a flow is being laid out.
#[derive(Clone, Default)]
struct Within {
    group: Option<u32>,
    queue: Option<String>,
    depth: usize,
}

impl Plan {
    /// The number of the group that a workflow was made from, within its root.
    pub const MAIN: u32 = 1;

    /// Flows side by side.
    pub fn of(queue: &Queue, flows: impl IntoIterator<Item = Flow>) -> Result<Self> {
        let mut planner = Planner { queue, steps: Vec::new() };
        for flow in flows {
            planner.flow(flow, &Within::default())?;
        }
        Ok(Self { steps: planner.steps })
    }

    /// A whole workflow.
    pub fn workflow(queue: &Queue, flow: Flow, settings: &Settings) -> Result<Self> {
        let Shape::Group(group) = flow.0 else { return Self::workflow(queue, Batch::new([flow]).into(), settings) };
        settings.unique_key.iter().chain(&settings.idempotency_key).try_for_each(|key| check_key("a key", key))?;
        let mut planner = Planner { queue, steps: Vec::new() };
        planner.wrapped(group, &Within::default())?;
        planner.steps[0].links.key = settings.unique_key.clone();
        planner.steps[0].idempotency_key = settings.idempotency_key.clone();
        Ok(Self { steps: planner.steps })
    }
}

impl Planner<'_> {
    /// Each of these returns the number of the step that it adds.
    fn flow(&mut self, flow: Flow, within: &Within) -> Result<u32> {
        match flow.0 {
            Shape::Job(job) => self.job(job, within),
            Shape::Group(group) if group.callbacks.is_empty() => self.group(group, within),
            Shape::Group(group) => self.wrapped(group, within),
        }
    }

    fn job(&mut self, mut job: NewJob, within: &Within) -> Result<u32> {
        if let Some(queue) = &within.queue {
            job = job.queue(queue.clone());
        }
        self.queue.line(job.connection_name())?;
        let sealed = Some(job.seal(crate::JobId::first_at(0), 0)?);
        let (delay, start_at) = (job.options.delay, job.start_at);
        let links = Links { uncounted: !job.counted, key: job.unique_key, delay, start_at, ..Links::default() };
        let (placed, idempotency_key) = (within.queue.is_some(), job.idempotency_key);
        self.add(Planned { links, job: sealed, placed, idempotency_key, ..Planned::default() }, within)
    }

    fn wrapped(&mut self, mut group: Group, within: &Within) -> Result<u32> {
        let (wrapper, inside) = self.open_group(&group, false, within)?;
        let callbacks = std::mem::take(&mut group.callbacks);
        let inner = self.group(group, &inside)?;
        for (when, job) in callbacks {
            let callback = self.job(job, &inside)?;
            self.follow(callback, when, [inner]);
        }
        Ok(self.close_group(wrapper))
    }

    fn group(&mut self, group: Group, within: &Within) -> Result<u32> {
        let (number, inside) = self.open_group(&group, group.cancels_on_failure, within)?;
        if let Order::Named(dependencies) = group.order {
            let mut members: Vec<_> = group.members.into_iter().map(Some).collect();
            let mut numbers = vec![0; members.len()];
            for step in order::sort(&dependencies)? {
                let (member, dependency) = (members[step.index].take(), &dependencies[step.index]);
                let added = self.flow(member.expect("each step is sorted once"), &inside)?;
                numbers[step.index] = added;
                self.steps[added as usize].name = Some(dependency.name.clone());
                self.follow(added, dependency.when, step.parents.iter().map(|parent| numbers[*parent]));
            }
        } else {
            let mut previous = None;
            for member in group.members {
                let added = self.flow(member, &inside)?;
                self.follow(added, When::Succeeded, previous);
                previous = matches!(group.order, Order::Sequential).then_some(added);
            }
        }
        Ok(self.close_group(number))
    }

    fn open_group(&mut self, group: &Group, cancels_on_failure: bool, within: &Within) -> Result<(u32, Within)> {
        check_size("depth of nested groups", within.depth, MAX_NESTING)?;
        group.queue.iter().try_for_each(|queue| check_name("the queue", queue))?;
        let queue = group.queue.clone().or_else(|| within.queue.clone());
        let links =
            Links { is_group: true, uncounted: true, cancels_on_failure, queue: queue.clone(), ..Links::default() };
        let number = self.add(Planned { links, ..Planned::default() }, within)?;
        Ok((number, Within { group: Some(number), queue, depth: within.depth + 1 }))
    }

    fn close_group(&mut self, number: u32) -> u32 {
        self.steps[number as usize].last = self.steps.len() as u32 - 1;
        number
    }

    fn add(&mut self, mut step: Planned, within: &Within) -> Result<u32> {
        check_size("steps in a workflow", self.steps.len() + 1, MAX_STEPS)?;
        step.links.group = within.group;
        if let Some(group) = within.group {
            self.steps[group as usize].members += 1;
        }
        self.steps.push(step);
        Ok(self.steps.len() as u32 - 1)
    }

    fn follow(&mut self, child: u32, when: When, parents: impl IntoIterator<Item = u32>) {
        self.steps[child as usize].links.when = when;
        for parent in parents {
            self.steps[parent as usize].links.children.push(child);
            self.steps[child as usize].parents.push(parent);
        }
    }
}
