//! Deciding what follows an attempt, with no I/O.

use std::time::Duration;

use crate::Outcome;
use crate::bounds::{MAX_ERROR, MAX_RESULT, check_size, clean};
use crate::clock::millis;
use crate::envelope::Meta;
use crate::options::Policy;

const DEFAULT_TRIES: u32 = 3;
/// How much of the last error travels with a job.
const CARRIED_ERROR: usize = 1000;

/// How an attempt ended.
pub(super) enum Ending {
    Outcome(Outcome),
    /// An error, a panic or a timeout.
    Exception(String),
    /// The job was not run, and should be offered again after this long.
    NotRun(Duration),
    /// The job was not run, because workers keep dying under it.
    Crashes,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Done { result: Option<String> },
    Again { wait: i64, error: Option<String> },
    Failed { error: String },
}

/// Also brings the counters in `meta` up to date. `due` is when this attempt became due.
pub(super) fn judge(ending: Ending, meta: &mut Meta, policy: &Policy, due: i64, now: i64) -> Verdict {
    let since = *meta.since.get_or_insert(due);
    let deadline = meta.until.into_iter().chain(policy.retry_for.map(|period| since + period)).min();
    let in_time = |wait: i64| deadline.is_none_or(|deadline| now + wait <= deadline);
    let (error, wait, is_exception) = match ending {
        Ending::NotRun(wait) => return Verdict::Again { wait: millis(wait), error: None },
        Ending::Crashes => {
            return failed_after(format!("its worker died {} times while running it", meta.crashes), meta);
        }
        Ending::Outcome(Outcome::Snooze(wait)) if in_time(millis(wait)) => {
            (meta.snoozes, meta.crashes) = (meta.snoozes.saturating_add(1), 0);
            return Verdict::Again { wait: millis(wait), error: None };
        }
        Ending::Outcome(Outcome::Snooze(_)) => return failed_after("it snoozed past its deadline".into(), meta),
        Ending::Outcome(Outcome::Done) => return spend(meta, Verdict::Done { result: None }),
        Ending::Outcome(Outcome::Result(value)) => return spend(meta, with_result(value.to_string())),
        Ending::Outcome(Outcome::GiveUp(error)) => {
            return spend(meta, Verdict::Failed { error: clean(&error, MAX_ERROR) });
        }
        Ending::Outcome(Outcome::Retry { error, after }) => (clean(&error, MAX_ERROR), after, false),
        Ending::Exception(error) => (clean(&error, MAX_ERROR), None, true),
    };
    let attempts = meta.attempts.saturating_add(1);
    meta.exceptions = meta.exceptions.saturating_add(is_exception.into());
    meta.error = Some(clean(&error, CARRIED_ERROR));
    let wait = millis(wait.unwrap_or_else(|| policy.backoff.clone().unwrap_or_default().after(attempts)));
    let tries = policy.tries.unwrap_or(if deadline.is_some() { 0 } else { DEFAULT_TRIES });
    let under = |count: u32, most: u32| most == 0 || count < most;
    if under(attempts, tries) && under(meta.exceptions, policy.max_exceptions.unwrap_or(0)) && in_time(wait) {
        spend(meta, Verdict::Again { wait, error: Some(error) })
    } else {
        spend(meta, Verdict::Failed { error })
    }
}

fn spend(meta: &mut Meta, verdict: Verdict) -> Verdict {
    (meta.attempts, meta.crashes) = (meta.attempts.saturating_add(1), 0);
    verdict
}

fn with_result(json: String) -> Verdict {
    match check_size("bytes of result", json.len(), MAX_RESULT) {
        Ok(()) => Verdict::Done { result: Some(json) },
        Err(error) => Verdict::Failed { error: error.to_string() },
    }
}

/// A failure that is not the job's own error must not hide that.
fn failed_after(reason: String, meta: &Meta) -> Verdict {
    Verdict::Failed {
        error: meta.error.as_ref().map_or(reason.clone(), |error| format!("{reason}; its last error: {error}")),
    }
}
