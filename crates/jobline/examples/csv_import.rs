//! A batch with a progress endpoint: `cargo run -p jobline --example csv_import`.
//!
//! It prints the address to watch, imports 1,000 rows of which one is bad, and ends.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Json, Router, routing};
use jobline::{Batch, Job, JobError, JobId, JobResult, Jobs, Outcome, Queue, Run, Worker, Workflow, WorkflowInfo};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct ImportRow(String);

impl Job for ImportRow {
    const NAME: &'static str = "import-row";
    type Context = ();

    async fn run(&self, _: &(), _: &Run) -> JobResult {
        let Some((sku, Ok(price))) = self.0.split_once(',').map(|(sku, price)| (sku, price.parse::<u32>())) else {
            return Ok(Outcome::give_up(format!("{:?} is not SKU,PRICE", self.0)));
        };
        // Stands for a slow write.
        tokio::time::sleep(Duration::from_millis(300)).await;
        Outcome::result((sku, price))
    }
}

#[derive(Serialize, Deserialize)]
struct Report;

impl Job for Report {
    const NAME: &'static str = "import-report";
    type Context = ();

    async fn run(&self, _: &(), run: &Run) -> JobResult {
        let import = run.queue().workflow(run.workflow().ok_or("not in a batch")?).await?.ok_or("pruned")?;
        println!("imported {} rows; {} failed", import.succeeded, import.failed);
        Ok(Outcome::Done)
    }
}

async fn progress(State(queue): State<Queue>, Path(id): Path<JobId>) -> Result<Json<WorkflowInfo>, StatusCode> {
    let import = queue.workflow(id).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    import.map(Json).ok_or(StatusCode::NOT_FOUND)
}

#[tokio::main]
async fn main() -> Result<(), JobError> {
    let csv: String = (1..1000).map(|row| format!("sku-{row},{}\n", row * 10)).chain(["sku-0,free".into()]).collect();
    let queue = Queue::connect("sqlite://jobs.db").await?;
    let rows = Batch::new(csv.lines().map(|row| ImportRow(row.into()))).allow_failures().finally(Report);
    let id = queue.dispatch(Workflow::new(rows).name("price list")).await?;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("progress is at http://{}/imports/{id}", listener.local_addr()?);
    let app = Router::new().route("/imports/{id}", routing::get(progress)).with_state(queue.clone());
    tokio::spawn(axum::serve(listener, app).into_future());

    Worker::new(&queue, Jobs::new().register::<ImportRow>(()).register::<Report>(())).stop_when_empty().run().await?;
    Ok(())
}
