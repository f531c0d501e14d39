//! Limits per key, which hold across all workers.
//!
//! Jobs with the same limits form a *lane*: a line of their own within their queue. A broker takes from a lane
//! only while every limit has room, so blocked jobs cost nothing and delay no other lane.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bounds::{MAX_LIMITS, check_key, check_size};
use crate::clock::millis;
use crate::{Error, Result};

/// Starts the key of the limits that a configuration puts on one kind.
pub(crate) const KIND_KEY: &str = "kind:";

/// A limit on the jobs that share a key. Waiting for one spends no attempt.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[must_use]
pub struct Limit {
    pub(crate) key: String,
    /// The period of a rate limit. Without one, this limits concurrency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) per: Option<i64>,
    pub(crate) most: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) release: Option<i64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cores: bool,
}

impl Limit {
    /// At most `most` starts in any window of length `per`.
    pub fn rate(key: impl Into<String>, most: u32, per: Duration) -> Self {
        Self { per: Some(millis(per)), ..Self::concurrency(key, most) }
    }

    /// At most `most` jobs at once.
    pub fn concurrency(key: impl Into<String>, most: u32) -> Self {
        Self { key: key.into(), per: None, most, release: None, cores: false }
    }

    /// One job at a time.
    pub fn without_overlapping(key: impl Into<String>) -> Self {
        Self::concurrency(key, 1)
    }

    /// Each worker runs at most one such job per core, and leaves the others to other workers.
    pub fn one_per_core() -> Self {
        Self { cores: true, ..Self::concurrency("cores", 1) }
    }

    /// A job that finds a concurrency limit full looks again after `delay`, rather than as soon as there is room.
    pub fn release_after(mut self, delay: Duration) -> Self {
        self.release = Some(millis(delay));
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_key("a limit's key", &self.key)?;
        if self.most == 0 || self.per == Some(0) {
            return Err(Error::Invalid(format!("the limit on {:?} needs a count and a period above zero", self.key)));
        }
        Ok(())
    }
}

/// The answer to [`Run::wait_for`](crate::Run::wait_for).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Permit {
    /// Go ahead now.
    Granted,
    /// The key is on hold for this much longer. Snooze, rather than wait in the worker.
    Held(Duration),
}

/// The name of the lane of jobs with these limits: their JSON, or nothing if there are none.
pub(crate) fn lane(limits: &[Limit]) -> Result<String> {
    if limits.is_empty() {
        return Ok(String::new());
    }
    let mut limits: Vec<_> = limits.iter().collect();
    limits.iter().try_for_each(|limit| limit.check())?;
    // Two limits on one counter would count each job twice. The stricter sorts first.
    limits.sort();
    limits.dedup_by_key(|limit| (&limit.key, limit.per, limit.cores));
    check_size("limits on one job", limits.len(), MAX_LIMITS)?;
    serde_json::to_string(&limits).map_err(Error::unreadable)
}

pub(crate) fn lane_limits(lane: &str) -> Vec<Limit> {
    serde_json::from_str(lane).unwrap_or_default()
}

/// Whether a job in this lane takes one of its worker's cores.
pub(crate) fn takes_a_core(lane: &str) -> bool {
    // Quotes in a key are escaped, so only the field can match.
    lane.contains(r#","cores":true"#)
}
