//! The kinds of job that a worker knows. Their types are erased here.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::middleware::{Layer, Middleware};
use crate::options::Policy;
use crate::{Job, JobError, JobResult, Options, Run};

/// The kinds of job that a worker can run, and the middleware around them.
///
/// A job of any other kind waits, with its attempts intact, for a worker that knows it.
#[derive(Clone, Default)]
#[must_use]
pub struct Jobs {
    kinds: HashMap<String, Arc<Decode>>,
    pub(super) layers: Vec<Layer>,
}

type Decode = dyn Fn(&[u8]) -> serde_json::Result<Box<dyn Decoded>> + Send + Sync;

/// A job that is ready to run.
pub(super) trait Decoded: Send + Sync {
    fn policy(&self) -> Policy;
    fn run<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, JobResult>;
    fn failed<'a>(&'a self, error: &'a str) -> BoxFuture<'a, Result<(), JobError>>;
}

impl Jobs {
    /// No kinds yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind, with the context that its jobs get.
    pub fn register<J: Job>(self, context: J::Context) -> Self {
        let context = Arc::new(context);
        self.add(J::NAME, move |payload| Ok(Box::new(Typed::<J>(serde_json::from_slice(payload)?, context.clone()))))
    }

    /// Adds a kind that is known only at run time. `handler` finds its input in [`Run::payload`].
    pub fn handle<F>(
        self,
        kind: impl Into<String>,
        options: Options,
        handler: impl Fn(Run) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = JobResult> + Send + 'static,
    {
        let handler = Untyped(Arc::new((options.policy, Box::new(move |run| Box::pin(handler(run))))));
        self.add(kind, move |_| Ok(Box::new(handler.clone())))
    }

    /// Wraps every kind. Middleware that is added first runs outermost.
    pub fn middleware(mut self, middleware: impl Middleware) -> Self {
        self.layers.push(Layer::new(None, middleware));
        self
    }

    /// Wraps one kind.
    pub fn middleware_for(mut self, kind: impl Into<String>, middleware: impl Middleware) -> Self {
        self.layers.push(Layer::new(Some(kind.into()), middleware));
        self
    }

    /// The names of the kinds, in no order.
    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.kinds.keys().map(String::as_str)
    }

    fn add(
        mut self,
        kind: impl Into<String>,
        decode: impl Fn(&[u8]) -> serde_json::Result<Box<dyn Decoded>> + Send + Sync + 'static,
    ) -> Self {
        self.kinds.insert(kind.into(), Arc::new(decode));
        self
    }

    /// `None` for an unknown kind.
    pub(super) fn decode(&self, run: &Run) -> Option<serde_json::Result<Box<dyn Decoded>>> {
        self.kinds.get(run.kind()).map(|decode| decode(run.payload()))
    }
}

struct Typed<J: Job>(J, Arc<J::Context>);

impl<J: Job> Decoded for Typed<J> {
    fn policy(&self) -> Policy {
        self.0.options().policy
    }

    fn run<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, JobResult> {
        Box::pin(self.0.run(&self.1, run))
    }

    fn failed<'a>(&'a self, error: &'a str) -> BoxFuture<'a, Result<(), JobError>> {
        Box::pin(self.0.failed(&self.1, error))
    }
}

type Handler = Box<dyn Fn(Run) -> BoxFuture<'static, JobResult> + Send + Sync>;

#[derive(Clone)]
struct Untyped(Arc<(Policy, Handler)>);

impl Decoded for Untyped {
    fn policy(&self) -> Policy {
        self.0.0.clone()
    }

    fn run<'a>(&'a self, run: &'a Run) -> BoxFuture<'a, JobResult> {
        (self.0.1)(run.clone())
    }

    fn failed<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<(), JobError>> {
        Box::pin(async { Ok(()) })
    }
}
