//! The job trait and its outcomes.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{JobError, Json, Limit, Options, Run};

/// What [`Job::run`] returns.
pub type JobResult = Result<Outcome, JobError>;

/// A kind of job. The value is its payload, stored as JSON: keep old payloads readable.
pub trait Job: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The stored name of the kind.
    const NAME: &'static str;

    /// What every job of this kind needs, given at [`Jobs::register`](crate::Jobs::register).
    type Context: Send + Sync + 'static;

    /// Does the work. An error, a panic or a timeout spends an attempt, and the job is retried with backoff.
    fn run(&self, context: &Self::Context, run: &Run) -> impl Future<Output = JobResult> + Send;

    /// Queue, tries, backoff, timeout and the like.
    fn options(&self) -> Options {
        Options::new()
    }

    /// The limits that must have room before this job starts. Asked at dispatch.
    fn limits(&self) -> Vec<Limit> {
        Vec::new()
    }

    /// While a job with this key waits or runs, dispatching another does nothing. All kinds share the keys.
    fn unique_key(&self) -> Option<String> {
        None
    }

    /// Called when the job has failed for good, just before that is recorded. An error here is only logged.
    fn failed(&self, _context: &Self::Context, _error: &str) -> impl Future<Output = Result<(), JobError>> + Send {
        async { Ok(()) }
    }
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The job is done.
    Done,
    /// The job is done, with a result for its children and for whoever asks. Only recorded jobs keep it.
    Result(Json),
    /// Try again. This spends an attempt.
    Retry {
        /// What went wrong.
        error: String,
        /// The wait, in place of the backoff.
        after: Option<Duration>,
    },
    /// Run again after this long. This spends no attempt.
    Snooze(Duration),
    /// Fail now, whatever tries are left.
    GiveUp(String),
}

impl Outcome {
    /// Done, with a result.
    pub fn result(value: impl Serialize) -> JobResult {
        Ok(Self::Result(Json::of(value)?))
    }

    /// Try again with backoff.
    pub fn retry(error: impl Display) -> Self {
        Self::Retry { error: error.to_string(), after: None }
    }

    /// Fail now.
    pub fn give_up(error: impl Display) -> Self {
        Self::GiveUp(error.to_string())
    }
}
