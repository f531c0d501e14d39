//! Describing workflows. A chain, a batch and a DAG are all a group of steps, and each may hold the others.

mod builders;
mod order;
mod plan;

use serde::{Deserialize, Serialize};

use crate::{Job, Limit, NewJob};
pub use builders::{Batch, Chain, Dag};
pub(crate) use plan::{Plan, Planned};

/// What a step needs of its parents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum When {
    /// All have succeeded. Otherwise the step is skipped.
    #[default]
    Succeeded,
    /// All have ended, however. The step runs even in a cancelled workflow, and again after a parent is retried.
    Finished,
    /// One has failed. If none does, the step is skipped.
    Failed,
}

/// Anything that can be a step: a job, a [`NewJob`], a [`Chain`], a [`Batch`] or a [`Dag`].
#[derive(Debug, Clone)]
pub struct Flow(pub(crate) Shape);

#[derive(Debug, Clone)]
pub(crate) enum Shape {
    Job(NewJob),
    Group(Group),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Group {
    members: Vec<Flow>,
    order: Order,
    cancels_on_failure: bool,
    callbacks: Vec<(When, NewJob)>,
    queue: Option<String>,
}

#[derive(Debug, Clone, Default)]
enum Order {
    #[default]
    Parallel,
    Sequential,
    /// One entry for each member.
    Named(Vec<Dependency>),
}

#[derive(Debug, Clone)]
struct Dependency {
    name: String,
    after: Vec<String>,
    when: When,
}

/// A flow with settings of its own: `Workflow::new(batch).name("import").unique_key("import:7")`.
///
/// Without such settings, dispatch the flow itself.
#[derive(Debug, Clone)]
#[must_use]
pub struct Workflow {
    pub(crate) flow: Flow,
    /// `None` for a flow that was dispatched as it is. If that is one job, it needs no workflow.
    pub(crate) settings: Option<Box<Settings>>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub name: String,
    pub metadata: serde_json::Value,
    pub unique_key: Option<String>,
    pub idempotency_key: Option<String>,
    pub limits: Vec<Limit>,
    pub open: bool,
}

impl Workflow {
    /// A workflow of this flow. A single job becomes a batch of one, which it can add steps to.
    pub fn new(flow: impl Into<Flow>) -> Self {
        Self { flow: flow.into(), settings: Some(Box::default()) }
    }

    /// A name to list it by. Names need not be unique.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.settings().name = name.into();
        self
    }

    /// Any JSON, returned with the workflow's progress.
    pub fn metadata(mut self, metadata: serde_json::Value) -> Self {
        self.settings().metadata = metadata;
        self
    }

    /// While a workflow or job with this key is unfinished, dispatching this one returns that one's id instead.
    pub fn unique_key(mut self, key: impl Into<String>) -> Self {
        self.settings().unique_key = Some(key.into());
        self
    }

    /// Like a unique key, but taken until the finished workflow is pruned.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.settings().idempotency_key = Some(key.into());
        self
    }

    /// Starts the workflow only once this concurrency limit has room, and counts it until it finishes.
    /// Workflows are counted apart from jobs. One that a retry reopens is not counted again.
    pub fn limit(mut self, limit: Limit) -> Self {
        self.settings().limits.push(limit);
        self
    }

    /// Keeps the workflow from finishing until [`Queue::seal`](crate::Queue::seal), while members are being added.
    pub fn open(mut self) -> Self {
        self.settings().open = true;
        self
    }

    fn settings(&mut self) -> &mut Settings {
        self.settings.get_or_insert_default()
    }
}

impl<J: Job> From<J> for Flow {
    fn from(job: J) -> Self {
        NewJob::from(job).into()
    }
}

impl From<NewJob> for Flow {
    fn from(job: NewJob) -> Self {
        Self(Shape::Job(job))
    }
}

impl<F: Into<Flow>> From<F> for Workflow {
    fn from(flow: F) -> Self {
        Self { flow: flow.into(), settings: None }
    }
}
