//! What producers submit. A unit's number fixes its whole plan, so the checker can work it out again.

use std::time::Duration;

use fastrand::Rng;
use jobline::{Backoff, Batch, Chain, Dag, JobResult, Jobs, Limit, NewJob, Options, Outcome, Run, Workflow};
use serde::{Deserialize, Serialize};

use crate::ledger::{self, Event, Harm, Ledger, StepKey};

pub const MOST_AT_ONCE: u32 = 3;
pub const MOST_A_SECOND: u32 = 40;
pub const DELAY: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    Delayed,
    /// A tracked job with one of a few unique keys.
    Unique,
    Chain,
    Batch,
    Dag,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Conduct {
    Quick,
    Slow,
    /// Fails its first attempt.
    Flaky,
    Snoozes,
    GivesUp,
    /// Aborts its process, every time.
    Poison,
    /// Under the concurrency limit.
    Crowded,
    /// Under the rate limit.
    Paced,
    /// Of a kind that old workers do not know.
    Newer,
}

pub struct Step {
    pub conduct: Conduct,
    pub parents: Vec<usize>,
}

pub struct Unit {
    pub number: u64,
    pub shape: Shape,
    pub steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Payload {
    step: StepKey,
    conduct: Conduct,
}

impl Unit {
    /// Units with this bit in their number are one poison job.
    pub const POISON: u64 = 1 << 63;

    pub fn plan(number: u64) -> Self {
        if number & Self::POISON != 0 {
            return Self {
                number,
                shape: Shape::Batch,
                steps: vec![Step { conduct: Conduct::Poison, parents: Vec::new() }],
            };
        }
        let mut random = Rng::with_seed(number);
        let (shape, size) = match random.u8(..100) {
            0..65 => (Shape::Plain, 1),
            65..70 => (Shape::Delayed, 1),
            70..80 => (Shape::Unique, 1),
            80..87 => (Shape::Chain, random.usize(2..6)),
            87..93 => (Shape::Batch, random.usize(1..40)),
            _ => (Shape::Dag, random.usize(3..9)),
        };
        let step = |index: usize| {
            let rare = [
                Conduct::Slow,
                Conduct::Flaky,
                Conduct::Snoozes,
                Conduct::GivesUp,
                Conduct::Crowded,
                Conduct::Paced,
                Conduct::Newer,
            ];
            let parents = match shape {
                Shape::Chain => (index.saturating_sub(1)..index).collect(),
                Shape::Dag => (0..index).filter(|_| random.bool()).collect(),
                _ => Vec::new(),
            };
            Step { conduct: rare.get(random.usize(..50)).copied().unwrap_or(Conduct::Quick), parents }
        };
        Self { number, shape, steps: (0..size).map(step).collect() }
    }

    pub fn is_workflow(&self) -> bool {
        matches!(self.shape, Shape::Chain | Shape::Batch | Shape::Dag)
    }

    /// The numbers of a workflow's `then`, `catch` and `finally`, which follow those of its steps.
    pub fn callbacks(&self) -> [usize; 3] {
        [0, 1, 2].map(|callback| self.steps.len() + callback)
    }

    pub fn work(&self) -> Workflow {
        let mut jobs = self.steps.iter().enumerate().map(|(index, step)| self.job(index, step.conduct));
        let [then, catch, finally] = self.callbacks().map(|index| self.job(index, Conduct::Quick));
        match self.shape {
            Shape::Chain => Dag::new().step("chain", Chain::of(jobs)).then(then).catch(catch).finally(finally).into(),
            Shape::Batch => Batch::new(jobs).allow_failures().then(then).catch(catch).finally(finally).into(),
            Shape::Dag => {
                let add = |dag: Dag, (index, job): (usize, NewJob)| {
                    dag.step_after(index.to_string(), self.steps[index].parents.iter().map(usize::to_string), job)
                };
                jobs.enumerate().fold(Dag::new(), add).then(then).catch(catch).finally(finally).into()
            }
            shape => match (shape, jobs.next().expect("a unit has a step")) {
                (Shape::Delayed, job) => job.delay(DELAY).into(),
                (Shape::Unique, job) => job.unique_key((self.number % 50).to_string()).into(),
                (_, job) => job.into(),
            },
        }
    }

    fn job(&self, index: usize, conduct: Conduct) -> NewJob {
        let payload =
            serde_json::to_vec(&Payload { step: (self.number, index), conduct }).expect("a payload serialises");
        let job = NewJob::raw(if conduct == Conduct::Newer { "newer" } else { "step" }, payload, Options::new());
        match conduct {
            Conduct::Crowded => job.limit(Limit::concurrency("crowded", MOST_AT_ONCE)),
            Conduct::Paced => job.limit(Limit::rate("paced", MOST_A_SECOND, Duration::from_secs(1))),
            _ => job.queue(["high", "low"][index % 2]),
        }
    }
}

pub fn jobs(ledger: &Ledger, old: bool) -> Jobs {
    let kinds = if old { &["step"][..] } else { &["step", "newer"] };
    kinds.iter().fold(Jobs::new(), |jobs, kind| {
        let (ledger, options) = (ledger.clone(), Options::new().backoff(Backoff::ladder([Duration::from_millis(200)])));
        jobs.handle(*kind, options, move |run| perform(ledger.clone(), run))
    })
}

async fn perform(ledger: Ledger, run: Run) -> JobResult {
    let Payload { step, conduct } = serde_json::from_slice(run.payload())?;
    ledger.note(Event::Started { step, attempt: run.attempt() + run.snoozes() });
    let outcome = match conduct {
        Conduct::Flaky if run.attempt() == 1 => Outcome::retry("flaky"),
        Conduct::Snoozes if run.snoozes() == 0 => Outcome::Snooze(Duration::from_millis(100)),
        Conduct::GivesUp => Outcome::give_up("as planned"),
        Conduct::Poison => {
            ledger.note(Event::Fault {
                name: "a job aborts its process".into(),
                began: ledger::now(),
                harm: Harm::Process(std::process::id()),
            });
            std::process::abort()
        }
        Conduct::Slow | Conduct::Crowded => {
            tokio::time::sleep(Duration::from_millis(if conduct == Conduct::Slow { 300 } else { 10 })).await;
            Outcome::Done
        }
        _ => Outcome::Done,
    };
    ledger.note(Event::Finished { step, succeeded: outcome == Outcome::Done });
    Ok(outcome)
}

/// Whether this unit is one job that waits two seconds.
pub fn is_delayed(unit: u64) -> bool {
    Unit::plan(unit).shape == Shape::Delayed
}
