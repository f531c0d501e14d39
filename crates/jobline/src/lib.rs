//! A job queue with retries, limits and workflows, on Redis, Postgres or SQLite.
//!
//! An accepted job runs at least once, or ends among the failed jobs with its reason. Any job may run twice after
//! a fault, so make its writes safe to repeat.
//!
//! ```no_run
//! use jobline::{Job, JobResult, Jobs, Outcome, Queue, Run, Worker};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Greet(String);
//!
//! impl Job for Greet {
//!     const NAME: &'static str = "greet";
//!     type Context = ();
//!
//!     async fn run(&self, _: &(), _: &Run) -> JobResult {
//!         println!("Hello, {}", self.0);
//!         Ok(Outcome::Done)
//!     }
//! }
//!
//! # async fn example() -> jobline::Result<()> {
//! let queue = Queue::connect("sqlite://jobs.db").await?;
//! queue.dispatch(Greet("world".into())).await?;
//! Worker::new(&queue, Jobs::new().register::<Greet>(())).run().await?;
//! # Ok(()) }
//! ```
#![warn(missing_docs)]

pub mod alerts;
mod backoff;
mod bounds;
mod broker;
#[cfg(feature = "cli")]
pub mod cli;
mod clock;
mod envelope;
mod error;
#[cfg(feature = "external")]
pub mod external;
mod failed;
mod flow;
mod id;
mod job;
mod json;
mod limit;
mod marks;
mod memory;
mod new_job;
mod options;
mod pulse;
mod queue;
mod record;
#[cfg(feature = "schedule")]
pub mod schedule;
mod seconds;
mod stats;
#[cfg(feature = "cli")]
pub mod supervise;
pub mod testing;
mod worker;

pub use backoff::Backoff;
pub use bounds::{MAX_PAYLOAD, MAX_RESULT, MAX_STEPS};
pub use error::{Error, JobError, Result, describe};
pub use failed::{FailedFilter, FailedJob, Retried};
pub use flow::{Batch, Chain, Dag, Flow, When, Workflow};
pub use id::JobId;
pub use job::{Job, JobResult, Outcome};
pub use jobline_sql as sql;
pub use json::Json;
pub use limit::{Limit, Permit};
pub use memory::Memory;
pub use new_job::NewJob;
pub use options::Options;
pub use pulse::Pulse;
pub use queue::{
    Connection, DEFAULT, Dispatched, KeyStatus, Queue, QueueBuilder, QueueStatus, RunningJob, WorkerStatus,
};
pub use record::{Activity, Pruned, State, StepFilter, StepInfo, WorkflowFilter, WorkflowInfo};
pub use seconds::Seconds;
pub use stats::Stats;
pub use worker::{Jobs, Middleware, Next, Run, SkipIfCancelled, Stopped, Worker, shutdown_signal};
