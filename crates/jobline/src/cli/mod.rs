//! The queue's flags and commands, to embed in a program's own command line.
//!
//! [`Command`] has them all. Each of its parts can also be used alone.
//!
//! ```no_run
//! use clap::Parser;
//! use jobline::schedule::Schedules;
//! use jobline::{Jobs, Queue};
//!
//! #[derive(Parser)]
//! struct Cli {
//!     #[command(subcommand)]
//!     command: jobline::cli::Command,
//! }
//!
//! # async fn example() -> jobline::Result<()> {
//! let command = Cli::parse().command;
//! command.run(&Queue::connect("sqlite://jobs.db").await?, Jobs::new(), &Schedules::new()).await
//! # }
//! ```

mod failed;
mod listen;
mod new_job;
mod output;
mod queue;
mod schedule;
mod worker;
mod workflow;

use crate::schedule::Schedules;
use crate::{Jobs, Queue, Result};
pub use new_job::NewJobArgs;
pub use output::{Output, count, printable, table, time};
pub use queue::QueueArgs;
pub use schedule::ScheduleArgs;
pub use worker::WorkerArgs;
pub use workflow::WorkflowArgs;

/// Every command.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Run jobs
    Work(WorkerArgs),
    /// Look at and control queues, workers and failed jobs
    Queue(QueueArgs),
    /// Look at, cancel and retry chains, batches and DAGs
    Workflow(WorkflowArgs),
    /// List and fire schedules
    Schedule(ScheduleArgs),
    /// Print the Rust skeleton of a new kind of job
    NewJob(NewJobArgs),
}

impl Command {
    /// Runs the command. On an error, print it and exit with a code other than 0.
    pub async fn run(self, queue: &Queue, jobs: Jobs, schedules: &Schedules) -> Result<()> {
        match self {
            Self::Work(args) => args.run(args.worker(queue, jobs, schedules), &[]).await,
            Self::Queue(args) => args.run(queue).await,
            Self::Workflow(args) => args.run(queue).await,
            Self::Schedule(args) => args.run(queue, schedules).await,
            Self::NewJob(args) => args.run(),
        }
    }
}

/// The program exits next, and a command that failed may still have queued jobs.
async fn then_flush(queue: &Queue, command: impl Future<Output = Result<()>>) -> Result<()> {
    let result = command.await;
    queue.flush().await;
    result
}
