//! A DAG whose steps read their parents' results: `cargo run -p jobline --example etl_dag`.
//!
//! extract + validate -> transform -> load -> report

use jobline::{Dag, Job, JobResult, Jobs, Outcome, Queue, Run, StepFilter, Worker};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
enum Etl {
    Extract,
    Validate,
    Transform,
    Load,
    Report,
}

impl Job for Etl {
    const NAME: &'static str = "etl";
    type Context = ();

    async fn run(&self, _: &(), run: &Run) -> JobResult {
        match self {
            Self::Extract => Outcome::result([12, -3, 30, 700]),
            Self::Validate => Outcome::result(0..100),
            Self::Transform => {
                let readings: Vec<i32> = run.result_of("extract").await?;
                let plausible: std::ops::Range<i32> = run.result_of("validate").await?;
                Outcome::result(Vec::from_iter(readings.into_iter().filter(|reading| plausible.contains(reading))))
            }
            Self::Load => Outcome::result(run.result_of::<Vec<i32>>("transform").await?.len()),
            Self::Report => Outcome::result(format!("loaded {} readings", run.result_of::<usize>("load").await?)),
        }
    }
}

#[tokio::main]
async fn main() -> jobline::Result<()> {
    let dag = Dag::new()
        .step("extract", Etl::Extract)
        .step("validate", Etl::Validate)
        .step_after("transform", ["extract", "validate"], Etl::Transform)
        .step_after("load", ["transform"], Etl::Load)
        .step_after("report", ["load"], Etl::Report);
    println!("order: {}", dag.order()?.join(", "));

    let queue = Queue::connect("sqlite://jobs.db").await?;
    let id = queue.dispatch(dag).await?;
    Worker::new(&queue, Jobs::new().register::<Etl>(())).stop_when_empty().run().await?;
    for step in queue.steps(id, &StepFilter::default()).await? {
        println!("{}: {} {}", step.name.unwrap_or_default(), step.state, step.result.unwrap_or_default());
    }
    Ok(())
}
