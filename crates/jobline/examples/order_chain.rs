//! A chain with a `catch`: `cargo run -p jobline --example order_chain`.
//!
//! The second order's card is declined, so it is never shipped and its stock is released.

use jobline::{Chain, Job, JobResult, Jobs, Outcome, Queue, Run, Worker};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Order {
    number: u32,
    cents: u32,
    step: Step,
}

#[derive(Serialize, Deserialize)]
enum Step {
    Reserve,
    Charge,
    Ship,
    Release,
}

impl Job for Order {
    const NAME: &'static str = "order";
    type Context = ();

    async fn run(&self, _: &(), run: &Run) -> JobResult {
        let done = match self.step {
            Step::Reserve => "reserved".into(),
            // Another try would not help, so this gives up rather than return an error.
            Step::Charge if self.cents > 10_000 => return Ok(Outcome::give_up("the card was declined")),
            Step::Charge => format!("charged {} cents", self.cents),
            Step::Ship => "shipped".into(),
            Step::Release => {
                format!("released: {}", run.failure().await?.and_then(|job| job.error).unwrap_or_default())
            }
        };
        println!("order {}: {done}", self.number);
        Ok(Outcome::Done)
    }
}

#[tokio::main]
async fn main() -> jobline::Result<()> {
    let queue = Queue::connect("sqlite://jobs.db").await?;
    for (number, cents) in [(1, 2_500), (2, 99_000)] {
        let job = |step| Order { number, cents, step };
        let chain = Chain::new(job(Step::Reserve)).then(job(Step::Charge)).then(job(Step::Ship));
        queue.dispatch(chain.catch(job(Step::Release))).await?;
    }
    Worker::new(&queue, Jobs::new().register::<Order>(())).stop_when_empty().run().await?;
    Ok(())
}
