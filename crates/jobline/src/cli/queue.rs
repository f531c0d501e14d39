//! The `queue` commands.

use serde_json::json;

use super::failed;
use super::output::{Output, count, table, time};
use crate::{Error, Queue, QueueStatus, Result, Seconds, WorkerStatus};

/// `queue list`, `failed`, `retry` and the like.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct QueueArgs {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the queues, with their numbers of jobs
    List,
    /// List the workers
    Workers,
    #[command(flatten)]
    Failed(failed::Command),
    /// Start no more of a queue's jobs until it is resumed
    Pause { queue: String },
    /// Undo a pause
    Resume { queue: String },
    /// Delete a queue's waiting and delayed jobs
    Clear { queue: String },
    /// Tell every worker to finish its jobs and exit, for its process manager to start it again
    Restart,
    /// Delete finished workflows and tracked jobs, as workers do by themselves after a week
    Prune {
        /// Only those that finished at least this long ago
        #[arg(long, default_value = "1d", value_name = "AGE")]
        older_than: Seconds,
    },
}

impl QueueArgs {
    /// Runs the command and prints its result.
    pub async fn run(self, queue: &Queue) -> Result<()> {
        super::then_flush(queue, self.command.run(queue, self.output)).await
    }
}

impl Command {
    async fn run(self, queue: &Queue, output: Output) -> Result<()> {
        match self {
            Self::List => output.print(&queue.queues().await?, |queues| queue_table(queues, queue.now())),
            Self::Workers => output.print(&queue.workers().await?, |workers| worker_table(workers)),
            Self::Failed(command) => command.run(queue, output).await,
            Self::Pause { queue: name } => {
                let note = if queue.has_queue(name.trim()).await? { "" } else { ", which has never had a job" };
                queue.pause(name.trim()).await?;
                output.print(&json!({ "queue": name.trim(), "paused": true }), |_| format!("Paused {name}{note}."))
            }
            Self::Resume { queue: name } => {
                queue.resume(known(queue, &name).await?).await?;
                output.print(&json!({ "queue": name.trim(), "paused": false }), |_| format!("Resumed {name}."))
            }
            Self::Clear { queue: name } => {
                let cleared = queue.clear(known(queue, &name).await?).await?;
                output.print(&json!({ "cleared": cleared }), |_| format!("Deleted {}.", count(cleared, "job")))
            }
            Self::Restart => {
                let workers = queue.workers().await?.iter().filter(|worker| worker.alive).count() as u64;
                queue.restart_workers().await?;
                output.print(&json!({ "workers": workers }), |_| format!("Told {} to stop.", count(workers, "worker")))
            }
            Self::Prune { older_than } => output.print(&queue.prune(older_than.0).await?, |pruned| {
                format!("Deleted {} and {}.", count(pruned.workflows, "workflow"), count(pruned.jobs, "job"))
            }),
        }
    }
}

/// A slip of the keyboard must not pass for success.
async fn known<'a>(queue: &Queue, name: &'a str) -> Result<&'a str> {
    match queue.has_queue(name.trim()).await? {
        true => Ok(name.trim()),
        false => Err(Error::Invalid(format!("no queue is called {name:?}; `queue list` shows them"))),
    }
}

fn queue_table(queues: &[QueueStatus], now: i64) -> String {
    let rows = queues.iter().map(|queue| {
        let [ready, parked, delayed, running] =
            [queue.ready, queue.parked, queue.delayed, queue.running].map(|jobs| jobs.to_string());
        let oldest = queue.oldest_due.map_or("-".into(), |due| format!("{} s", (now - due).max(0) / 1000));
        [queue.name.clone(), ready, parked, delayed, running, oldest, if queue.paused { "yes" } else { "no" }.into()]
    });
    table(["queue", "ready", "limited", "delayed", "running", "oldest", "paused"], rows, "No queue has had a job yet.")
}

fn worker_table(workers: &[WorkerStatus]) -> String {
    let rows = workers.iter().cloned().map(|worker| {
        let queues = if worker.queues.is_empty() { "all".into() } else { worker.queues.join(",") };
        let jobs =
            if worker.alive { format!("{} of {}", worker.jobs.len(), worker.concurrency) } else { "dead".into() };
        [worker.host, worker.pid.to_string(), worker.connection, queues, jobs, time(worker.started_at)]
    });
    table(["host", "pid", "connection", "queues", "jobs", "started"], rows, "No worker is running.")
}
