//! Where, when and how often a job runs.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Backoff;

/// The settings of a kind of job. A dispatch may override each: see [`NewJob`](crate::NewJob).
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) queue: Option<Cow<'static, str>>,
    pub(crate) connection: Option<Cow<'static, str>>,
    pub(crate) delay: i64,
    pub(crate) policy: Policy,
}

/// The settings that a worker applies. Only a dispatch's overrides are stored with the job.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Policy {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_exceptions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_for: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backoff: Option<Backoff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<i64>,
}

impl Policy {
    /// Fills what is unset from `weaker`.
    pub fn or(self, weaker: &Self) -> Self {
        Self {
            tries: self.tries.or(weaker.tries),
            max_exceptions: self.max_exceptions.or(weaker.max_exceptions),
            retry_for: self.retry_for.or(weaker.retry_for),
            backoff: self.backoff.or_else(|| weaker.backoff.clone()),
            timeout: self.timeout.or(weaker.timeout),
        }
    }

    /// How long an attempt may take. `None` is for ever.
    pub fn time_limit(&self) -> Option<Duration> {
        Some(crate::clock::duration(self.timeout.unwrap_or(60_000))).filter(|limit| !limit.is_zero())
    }
}

/// The setters that [`Options`] and `NewJob` share. Both have a method `settings`.
macro_rules! option_setters {
    () => {
        /// The queue to wait on. The default is `default`.
        pub fn queue(mut self, name: impl Into<std::borrow::Cow<'static, str>>) -> Self {
            self.settings().queue = Some(name.into());
            self
        }

        /// The named broker to use. The default is `default`.
        pub fn connection(mut self, name: impl Into<std::borrow::Cow<'static, str>>) -> Self {
            self.settings().connection = Some(name.into());
            self
        }

        /// Waits this long first. A step counts from when its parents let it start.
        pub fn delay(mut self, delay: std::time::Duration) -> Self {
            self.settings().delay = $crate::clock::millis(delay);
            self
        }

        /// The most attempts; 0 is unlimited. The default is 3, or unlimited if the job has a deadline.
        pub fn tries(mut self, tries: u32) -> Self {
            self.settings().policy.tries = Some(tries);
            self
        }

        /// Fails the job at this many errors, panics and timeouts, even with tries left.
        /// Returning [`Outcome::Retry`](crate::Outcome::Retry) is none of these.
        pub fn max_exceptions(mut self, most: u32) -> Self {
            self.settings().policy.max_exceptions = Some(most);
            self
        }

        /// A deadline, counted from when the job is first due. No retry or snooze ends after it.
        pub fn retry_for(mut self, period: std::time::Duration) -> Self {
            self.settings().policy.retry_for = Some($crate::clock::millis(period));
            self
        }

        /// The waits between attempts.
        pub fn backoff(mut self, backoff: $crate::Backoff) -> Self {
            self.settings().policy.backoff = Some(backoff);
            self
        }

        /// How long one attempt may take; zero is unlimited. The default is 60 seconds.
        pub fn timeout(mut self, timeout: std::time::Duration) -> Self {
            self.settings().policy.timeout = Some($crate::clock::millis(timeout));
            self
        }
    };
}
pub(crate) use option_setters;

impl Options {
    /// Nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    option_setters!();

    fn settings(&mut self) -> &mut Self {
        self
    }
}
