//! The `workflow` commands.

use serde::Serialize;
use serde_json::json;

use super::failed;
use super::output::{Output, table, time};
use crate::{Error, FailedFilter, JobId, Queue, Result, State, StepFilter, StepInfo, WorkflowFilter, WorkflowInfo};

/// `workflow list`, `show`, `cancel` and `retry`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct WorkflowArgs {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List workflows, newest first
    List {
        /// Only those with this name
        #[arg(long)]
        name: Option<String>,
        /// Only those that have not finished
        #[arg(long)]
        unfinished: bool,
        /// Only those older than this one
        #[arg(long, value_name = "ID")]
        before: Option<JobId>,
        /// The most to list
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: u32,
    },
    /// Show a workflow's progress and its steps, each after its parents
    Show {
        id: JobId,
        /// Only steps that have failed
        #[arg(long)]
        failed: bool,
        /// Only steps after this one
        #[arg(long, value_name = "ID")]
        after: Option<JobId>,
        /// The most steps to list
        #[arg(long, default_value_t = 1000, value_name = "N")]
        limit: u32,
    },
    /// Cancel a workflow, one of its steps, or a tracked job
    Cancel { id: JobId },
    /// Retry a workflow's failed steps, and go on from there
    Retry { id: JobId },
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    workflow: WorkflowInfo,
    steps: Vec<StepInfo>,
}

impl WorkflowArgs {
    /// Runs the command and prints its result.
    pub async fn run(self, queue: &Queue) -> Result<()> {
        super::then_flush(queue, self.command.run(queue, self.output)).await
    }
}

impl Command {
    async fn run(self, queue: &Queue, output: Output) -> Result<()> {
        match self {
            Self::List { name, unfinished, before, limit } => {
                let filter = WorkflowFilter { name, finished: unfinished.then_some(false), before, limit: Some(limit) };
                output.print(&queue.workflows(&filter).await?, |workflows| workflow_table(workflows))
            }
            Self::Show { id, failed, after, limit } => {
                let workflow = queue.workflow(id).await?.ok_or(Error::NotFound(id))?;
                let (state, limit) = (failed.then_some(State::Failed), Some(limit));
                let steps = queue.steps(id, &StepFilter { state, after, limit, ..StepFilter::default() }).await?;
                output.print(&Shown { workflow, steps }, |shown| {
                    workflow_table(std::slice::from_ref(&shown.workflow)) + "\n" + &step_table(&shown.steps)
                })
            }
            Self::Cancel { id } => match queue.cancel(id).await? {
                true => output.print(&json!({ "cancelled": true }), |_| "Cancelled.".into()),
                false => Err(Error::Invalid(format!("{id} has already ended"))),
            },
            Self::Retry { id } => {
                if queue.count_failed(&FailedFilter::id(id)).await? == 0 {
                    queue.workflow(id).await?.ok_or(Error::NotFound(id))?;
                    return Err(Error::Invalid(format!("workflow {id} has no failed step")));
                }
                failed::retry(queue, vec![FailedFilter::id(id)], output).await
            }
        }
    }
}

fn workflow_table(workflows: &[WorkflowInfo]) -> String {
    let rows = workflows.iter().map(|flow| {
        let [total, failed, pending] = [flow.total, flow.failed, flow.pending].map(|jobs| jobs.to_string());
        let (state, progress) = (flow.state.to_string(), format!("{}%", flow.progress));
        [flow.id.to_string(), flow.name.clone(), state, progress, total, failed, pending, time(flow.created_at)]
    });
    table(["id", "name", "state", "progress", "total", "failed", "pending", "created"], rows, "No workflows.")
}

fn step_table(steps: &[StepInfo]) -> String {
    let rows = steps.iter().cloned().map(|step| {
        let end = step.error.or(step.result.map(|result| result.to_string()));
        let [name, kind, end] = [step.name, step.kind, end].map(|text| text.unwrap_or_else(|| "-".into()));
        [step.id.to_string(), name, kind, step.state.to_string(), step.attempts.to_string(), end]
    });
    table(["step", "name", "kind", "state", "attempts", "result or error"], rows, "No steps.")
}
