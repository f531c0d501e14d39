//! One job that does whatever a test scripts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use jobline::{Job, JobError, JobResult, Limit, NewJob, Outcome, Permit, Run};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::rig::{ms, secs};

/// What one run does.
#[derive(Clone, Serialize, Deserialize)]
pub enum Do {
    Succeed,
    Return(Value),
    Error(String),
    Retry,
    Snooze(u64),
    GiveUp,
    Panic,
    Hang,
    HangInTransaction,
    /// Blocks its thread for this many milliseconds, then succeeds.
    Block(u64),
    /// Waits for [`Stage::let_go`].
    WaitThen(Box<Do>),
    /// Adds steps.
    AddThen(Vec<Act>, Box<Do>),
    /// Takes this many permits, one every so many milliseconds.
    Pace(u32, u64),
    /// Notes what it can see of its workflow.
    Look,
}

/// Its first run does the first thing, its second the second, and so on. The last repeats.
#[derive(Clone, Serialize, Deserialize)]
pub struct Act {
    name: String,
    script: Vec<Do>,
}

#[derive(Clone)]
pub struct Stage {
    notes: Arc<Mutex<Notes>>,
    gate: Arc<Semaphore>,
}

#[derive(Default)]
pub struct Notes {
    starts: Vec<String>,
    runs: HashMap<String, usize>,
    pub attempts: Vec<u32>,
    pub times: Vec<Instant>,
    pub hooks: Vec<String>,
    pub seen: HashMap<String, Value>,
}

pub fn act(name: impl ToString, script: impl IntoIterator<Item = Do>) -> Act {
    Act { name: name.to_string(), script: script.into_iter().collect() }
}

pub fn ok(name: impl ToString) -> NewJob {
    act(name, [Do::Succeed]).into()
}

/// Fails for good, and succeeds when retried.
pub fn fails_once(name: impl ToString) -> NewJob {
    act(name, [Do::GiveUp, Do::Succeed]).into()
}

pub fn waits(name: impl ToString) -> NewJob {
    act(name, [Do::WaitThen(Do::Succeed.into())]).into()
}

pub fn job(name: impl ToString, script: impl IntoIterator<Item = Do>) -> NewJob {
    act(name, script).into()
}

pub fn error(text: &str) -> Do {
    Do::Error(text.into())
}

impl Default for Stage {
    fn default() -> Self {
        Self { notes: Arc::default(), gate: Arc::new(Semaphore::new(0)) }
    }
}

impl Stage {
    pub fn notes(&self) -> std::sync::MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }

    pub fn starts(&self) -> Vec<String> {
        self.notes().starts.clone()
    }

    pub fn take_starts(&self) -> Vec<String> {
        std::mem::take(&mut self.notes().starts)
    }

    pub fn let_go(&self, jobs: usize) {
        self.gate.add_permits(jobs);
    }

    /// Returns how often this job has started before.
    fn start(&self, name: &str, run: &Run) -> usize {
        let mut notes = self.notes();
        notes.starts.push(name.into());
        notes.attempts.push(run.attempt());
        notes.times.push(Instant::now());
        *notes.runs.entry(name.into()).and_modify(|runs| *runs += 1).or_default()
    }
}

impl Job for Act {
    const NAME: &'static str = "act";
    type Context = Stage;

    async fn run(&self, stage: &Stage, run: &Run) -> JobResult {
        let mut next = &self.script[stage.start(&self.name, run).min(self.script.len() - 1)];
        loop {
            next = match next {
                Do::WaitThen(then) => stage.gate.acquire().await.map(|permit| (permit.forget(), then).1)?,
                Do::AddThen(steps, then) => run.add(steps.clone()).map(|()| then)?,
                last => return self.finish(last, stage, run).await,
            };
        }
    }

    async fn failed(&self, stage: &Stage, error: &str) -> Result<(), JobError> {
        stage.notes().hooks.push(format!("{}: {error}", self.name));
        Ok(())
    }
}

impl Act {
    async fn finish(&self, last: &Do, stage: &Stage, run: &Run) -> JobResult {
        match last {
            Do::Return(value) => return Outcome::result(value),
            Do::Error(text) => return Err(text.as_str().into()),
            Do::Retry => return Ok(Outcome::retry("not yet")),
            Do::Snooze(seconds) => return Ok(Outcome::Snooze(secs(*seconds))),
            Do::GiveUp => return Ok(Outcome::give_up(format!("{} gave up", self.name))),
            Do::Panic => panic!("oops"),
            Do::Hang => std::future::pending().await,
            Do::HangInTransaction => {
                let _transaction = run.queue().db().begin().await?;
                std::future::pending().await
            }
            Do::Block(millis) => std::thread::sleep(ms(*millis)),
            Do::Pace(permits, every) => {
                for _ in 0..*permits {
                    if let Permit::Held(wait) = run.wait_for(&Limit::rate("pace", 1, ms(*every))).await? {
                        return Ok(Outcome::Snooze(wait));
                    }
                }
            }
            Do::Look => {
                let results: Vec<_> = run.parents().await?.into_iter().map(|parent| parent.result).collect();
                let error = run.failure().await?.and_then(|step| step.error);
                let seen = json!({"results": results, "error": error, "cancelled": run.is_cancelled().await?});
                stage.notes().seen.insert(self.name.clone(), seen);
            }
            Do::Succeed | Do::WaitThen(_) | Do::AddThen(..) => {}
        }
        Ok(Outcome::Done)
    }
}
