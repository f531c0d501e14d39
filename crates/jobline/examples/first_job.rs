//! The smallest whole program: `cargo run -p jobline --example first_job`.

use jobline::{Job, JobResult, Jobs, Outcome, Queue, Run, Worker};

#[derive(serde::Serialize, serde::Deserialize)]
struct Greet(String);

impl Job for Greet {
    const NAME: &'static str = "greet";
    type Context = ();

    async fn run(&self, _: &(), _: &Run) -> JobResult {
        println!("Hello, {}", self.0);
        Ok(Outcome::Done)
    }
}

#[tokio::main]
async fn main() -> jobline::Result<()> {
    let queue = Queue::connect("sqlite://jobs.db").await?;
    queue.dispatch(Greet("world".into())).await?;
    Worker::new(&queue, Jobs::new().register::<Greet>(())).stop_when_empty().run().await?;
    Ok(())
}
