//! The three ways to build a group of steps.

use super::{Dependency, Flow, Group, Order, Shape, When};
use crate::{NewJob, Result};

/// Steps in order. A failure stops the rest.
#[derive(Debug, Clone)]
#[must_use]
pub struct Chain(Group);

/// Steps in parallel. The first failure cancels those that have not started, unless failures are allowed.
#[derive(Debug, Clone)]
#[must_use]
pub struct Batch(Group);

/// Named steps, each of which starts when its parents allow. A failure skips what depends on it.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Dag {
    group: Group,
    dependencies: Vec<Dependency>,
}

impl Chain {
    /// A chain that starts with this step.
    pub fn new(first: impl Into<Flow>) -> Self {
        Self::of([first])
    }

    /// A chain of these steps.
    pub fn of(steps: impl IntoIterator<Item = impl Into<Flow>>) -> Self {
        Self(Group { order: Order::Sequential, ..Group::of(steps) })
    }

    /// Adds a step at the end.
    pub fn then(mut self, step: impl Into<Flow>) -> Self {
        self.0.members.push(step.into());
        self
    }

    fn group(&mut self) -> &mut Group {
        &mut self.0
    }
}

impl Batch {
    /// A batch of these members. An empty batch succeeds at once.
    pub fn new(members: impl IntoIterator<Item = impl Into<Flow>>) -> Self {
        Self(Group { cancels_on_failure: true, ..Group::of(members) })
    }

    /// A batch with no members yet.
    pub fn empty() -> Self {
        Self::new(None::<Flow>)
    }

    /// Adds a member.
    pub fn with(mut self, member: impl Into<Flow>) -> Self {
        self.0.members.push(member.into());
        self
    }

    /// Lets the other members run after one has failed.
    pub fn allow_failures(mut self) -> Self {
        self.0.cancels_on_failure = false;
        self
    }

    /// Runs `job` once every member has succeeded.
    pub fn then(self, job: impl Into<NewJob>) -> Self {
        self.callback(When::Succeeded, job)
    }

    fn group(&mut self) -> &mut Group {
        &mut self.0
    }
}

impl Dag {
    /// A graph with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a step that has no parents.
    pub fn step(self, name: impl Into<String>, step: impl Into<Flow>) -> Self {
        self.step_after(name, None::<String>, step)
    }

    /// Adds a step that starts when these have all succeeded. Steps may be added in any order.
    pub fn step_after(
        self,
        name: impl Into<String>,
        parents: impl IntoIterator<Item = impl Into<String>>,
        step: impl Into<Flow>,
    ) -> Self {
        self.step_when(name, When::Succeeded, parents, step)
    }

    /// Adds a step that needs something else of its parents.
    pub fn step_when(
        mut self,
        name: impl Into<String>,
        when: When,
        parents: impl IntoIterator<Item = impl Into<String>>,
        step: impl Into<Flow>,
    ) -> Self {
        self.dependencies.push(Dependency {
            name: name.into(),
            after: parents.into_iter().map(Into::into).collect(),
            when,
        });
        self.group.members.push(step.into());
        self
    }

    /// Runs `job` once every step has succeeded.
    pub fn then(self, job: impl Into<NewJob>) -> Self {
        self.callback(When::Succeeded, job)
    }

    /// The names, with every step after its parents. Fails as a dispatch would: on a cycle, an unknown parent or
    /// a repeated name.
    pub fn order(&self) -> Result<Vec<&str>> {
        let sorted = super::order::sort(&self.dependencies)?;
        Ok(sorted.iter().map(|step| self.dependencies[step.index].name.as_str()).collect())
    }

    fn group(&mut self) -> &mut Group {
        &mut self.group
    }
}

impl Group {
    fn of(members: impl IntoIterator<Item = impl Into<Flow>>) -> Self {
        Self { members: members.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

macro_rules! group_methods {
    ($($builder:ident),+) => {$(
        impl $builder {
            /// Runs `job` once, at the first failure. It finds the error in [`Run::failure`](crate::Run::failure).
            pub fn catch(self, job: impl Into<NewJob>) -> Self {
                self.callback(When::Failed, job)
            }

            /// Runs `job` when nothing more will run, after success, failure or cancellation. If a retry reopens
            /// the workflow, it runs again at the new end.
            pub fn finally(self, job: impl Into<NewJob>) -> Self {
                self.callback(When::Finished, job)
            }

            /// Puts every job on this queue, callbacks and later additions too.
            pub fn queue(mut self, name: impl Into<String>) -> Self {
                self.group().queue = Some(name.into());
                self
            }

            fn callback(mut self, when: When, job: impl Into<NewJob>) -> Self {
                self.group().callbacks.push((when, job.into().uncounted()));
                self
            }
        }
    )+};
}
group_methods!(Chain, Batch, Dag);

impl From<Chain> for Flow {
    fn from(chain: Chain) -> Self {
        Self(Shape::Group(chain.0))
    }
}

impl From<Batch> for Flow {
    fn from(batch: Batch) -> Self {
        Self(Shape::Group(batch.0))
    }
}

impl From<Dag> for Flow {
    fn from(dag: Dag) -> Self {
        Self(Shape::Group(Group { order: Order::Named(dag.dependencies), ..dag.group }))
    }
}
