//! jobline's side of the harness that compares queues: `jobline-adapter work|produce MODE N`.
//!
//! Knobs come as `PEER_*` variables. `PEER_DATABASE_URL` measures the `database` broker in place of Redis.
//! It uses the public API only, with every guarantee at its default.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jobline::sql::Db;
use jobline::{Batch, Chain, Job, JobResult, Jobs, Outcome, Queue, Run, Worker};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

const CALLBACK: i64 = -1;
const CALLERS: i64 = 64;
const BULK: i64 = 1000;

static MARK_EVERY: LazyLock<i64> = LazyLock::new(|| knob("MARK_EVERY").unwrap_or(1));

/// About 100 bytes of JSON, with the fields that every queue in the harness sends.
#[derive(Serialize, Deserialize)]
struct Mail {
    id: i64,
    mark: bool,
    t: i64,
    to: String,
    subject: String,
}

impl Mail {
    fn new(id: i64, of: i64) -> Self {
        let mark = id == CALLBACK || id + 1 == of || id % *MARK_EVERY == 0;
        Self { id, mark, t: micros(), to: "user@example.com".to_owned(), subject: "Your order has shipped".to_owned() }
    }
}

impl Job for Mail {
    const NAME: &'static str = "mail";
    /// How long each job takes.
    type Context = Option<Duration>;

    async fn run(&self, hold: &Option<Duration>, _: &Run) -> JobResult {
        if self.mark {
            println!("@job {} {} {}", self.id, self.t, micros());
        }
        if let Some(hold) = hold {
            tokio::time::sleep(*hold).await;
        }
        Ok(Outcome::Done)
    }
}

fn knob<T: FromStr>(name: &str) -> Option<T> {
    std::env::var(format!("PEER_{name}")).ok().and_then(|value| value.parse().ok())
}

fn micros() -> i64 {
    let now = clock_gettime(ClockId::Monotonic);
    now.tv_sec * 1_000_000 + now.tv_nsec / 1000
}

async fn connect() -> Result<Queue> {
    if let Some(url) = knob::<String>("DATABASE_URL") {
        return Ok(Queue::connect(&url).await?);
    }
    let port = |name| knob::<u16>(name).with_context(|| format!("PEER_{name} is not set"));
    let db = Db::connect(&format!("postgres://postgres@127.0.0.1:{}/postgres", port("PG_PORT")?)).await?;
    Ok(Queue::builder(db).redis(format!("redis://127.0.0.1:{}", port("REDIS_PORT")?)).connect().await?)
}

async fn work(queue: &Queue) -> Result<()> {
    let hold = knob("HOLD_MS").filter(|hold| *hold > 0).map(Duration::from_millis);
    // Jobs that take time stand for real ones, and get the default.
    let concurrency = knob("CONCURRENCY").unwrap_or(if hold.is_some() { 64 } else { 2000 });
    let worker = Worker::new(queue, Jobs::new().register::<Mail>(hold)).queues([jobline::DEFAULT]);
    println!("@ready");
    worker.concurrency(concurrency).run().await?;
    Ok(())
}

async fn one_by_one(queue: &Queue, ids: impl Iterator<Item = i64>, of: i64, pause: Option<Duration>) -> Result<()> {
    for id in ids {
        queue.dispatch(Mail::new(id, of)).await?;
        if let Some(pause) = pause {
            tokio::time::sleep(pause).await;
        }
    }
    Ok(())
}

async fn produce(queue: &Queue, mode: &str, jobs: i64) -> Result<()> {
    let mails = |ids: std::ops::Range<i64>| ids.map(move |id| Mail::new(id, jobs));
    let began = micros();
    match mode {
        "one" => one_by_one(queue, 0..jobs, jobs, None).await?,
        "paced" => one_by_one(queue, 0..jobs, jobs, Some(Duration::from_millis(knob("PACE_MS").unwrap_or(10)))).await?,
        "conc" => {
            let callers =
                (0..CALLERS).map(|first| one_by_one(queue, (first..jobs).step_by(CALLERS as usize), jobs, None));
            futures_util::future::try_join_all(callers).await?;
        }
        "bulk" => {
            for first in (0..jobs).step_by(BULK as usize) {
                queue.dispatch_all(mails(first..jobs.min(first + BULK))).await?;
            }
        }
        "batch" => _ = queue.dispatch(Batch::new(mails(0..jobs)).then(Mail::new(CALLBACK, jobs))).await?,
        "chain" => _ = queue.dispatch(Chain::of(mails(0..jobs)).then(Mail::new(CALLBACK, jobs))).await?,
        _ => bail!("unknown mode {mode:?}"),
    }
    println!("@sent {began} {}", micros());
    queue.flush().await;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [role, _, _] if role == "work" => work(&connect().await?).await,
        [role, mode, jobs] if role == "produce" => produce(&connect().await?, mode, jobs.parse()?).await,
        _ => bail!("usage: jobline-adapter work|produce MODE N"),
    }
}
