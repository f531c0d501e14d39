//! Code that runs around jobs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::jobs::Decoded;
use crate::{JobResult, Outcome, Run};

/// Runs around a job, within its timeout. It may change the outcome, or return one without running the job.
///
/// ```
/// use jobline::{JobResult, Middleware, Next, Run};
///
/// struct Timed;
///
/// impl Middleware for Timed {
///     async fn call(&self, run: &Run, next: Next<'_>) -> JobResult {
///         let began = std::time::Instant::now();
///         let outcome = next.run().await;
///         println!("{} took {:?}", run.kind(), began.elapsed());
///         outcome
///     }
/// }
/// ```
///
/// Rate, concurrency and overlap limits are no middleware: the broker applies each [`Limit`](crate::Limit) before a
/// worker sees the job.
pub trait Middleware: Send + Sync + 'static {
    /// Handles one attempt.
    fn call(&self, run: &Run, next: Next<'_>) -> impl Future<Output = JobResult> + Send;
}

/// The rest of the middleware, and then the job.
pub struct Next<'a> {
    pub(super) layers: &'a [Layer],
    pub(super) job: &'a dyn Decoded,
    pub(super) run: &'a Run,
}

impl<'a> Next<'a> {
    /// Runs them.
    pub fn run(self) -> BoxFuture<'a, JobResult> {
        let applies = |layer: &Layer| layer.kind.as_deref().is_none_or(|kind| kind == self.run.kind());
        match self.layers.iter().position(applies) {
            Some(index) => self.layers[index].middleware.call(Self { layers: &self.layers[index + 1..], ..self }),
            None => self.job.run(self.run),
        }
    }
}

#[derive(Clone)]
pub(super) struct Layer {
    kind: Option<String>,
    middleware: Arc<dyn Erased>,
}

impl Layer {
    pub fn new(kind: Option<String>, middleware: impl Middleware) -> Self {
        Self { kind, middleware: Arc::new(middleware) }
    }
}

trait Erased: Send + Sync {
    fn call<'a>(&'a self, next: Next<'a>) -> BoxFuture<'a, JobResult>;
}

impl<M: Middleware> Erased for M {
    fn call<'a>(&'a self, next: Next<'a>) -> BoxFuture<'a, JobResult> {
        Box::pin(Middleware::call(self, next.run, next))
    }
}

/// Drops a running job within about a second of its being cancelled, by itself or with its batch.
///
/// A cancelled job that has not started is skipped without this.
pub struct SkipIfCancelled;

impl Middleware for SkipIfCancelled {
    async fn call(&self, run: &Run, next: Next<'_>) -> JobResult {
        let cancelled = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                if matches!(run.is_cancelled().await, Ok(true)) {
                    // A cancelled job is never run again, so putting it back ends it.
                    return Ok(Outcome::Snooze(Duration::ZERO));
                }
            }
        };
        tokio::select! {
            biased;
            outcome = next.run() => outcome,
            outcome = cancelled => outcome,
        }
    }
}
