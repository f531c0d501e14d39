//! How long a job waits between attempts.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::clock::{duration, millis};

/// The waits between attempts. Each starts at the failure.
///
/// By default a wait is shortened by a random part, up to a tenth, so that jobs that failed together spread out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backoff {
    ladder: Vec<i64>,
    jitter: f64,
}

impl Backoff {
    /// These waits in turn, then the last one again and again.
    pub fn ladder(waits: impl IntoIterator<Item = Duration>) -> Self {
        Self { ladder: waits.into_iter().map(millis).collect(), jitter: 0.1 }
    }

    /// A ladder in seconds.
    pub fn seconds(waits: impl IntoIterator<Item = u64>) -> Self {
        Self::ladder(waits.into_iter().map(Duration::from_secs))
    }

    /// Starts at `first` and doubles up to `cap`.
    pub fn exponential(first: Duration, cap: Duration) -> Self {
        let doubled = |wait: &Duration| (!wait.is_zero() && *wait < cap).then(|| wait.saturating_mul(2).min(cap));
        Self::ladder(std::iter::successors(Some(first.min(cap)), doubled))
    }

    /// Sets the largest part of a wait that jitter takes off, from 0 to 1.
    pub fn jitter(mut self, part: f64) -> Self {
        self.jitter = if part.is_nan() { 0.0 } else { part.clamp(0.0, 1.0) };
        self
    }

    /// The wait after this many attempts.
    pub fn after(&self, attempts: u32) -> Duration {
        let rung = self.ladder.get(attempts.saturating_sub(1) as usize).or(self.ladder.last());
        duration(rung.copied().unwrap_or(0)).mul_f64(1.0 - self.jitter * fastrand::f64())
    }

    pub(crate) fn rungs(&self) -> usize {
        self.ladder.len()
    }
}

/// From a second, doubling up to an hour.
impl Default for Backoff {
    fn default() -> Self {
        Self::exponential(Duration::from_secs(1), Duration::from_secs(3600))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ladder_repeats_its_last_rung() {
        let backoff = Backoff::seconds([2, 60]).jitter(0.0);
        assert_eq!([1, 2, 3].map(|attempts| backoff.after(attempts).as_secs()), [2, 60, 60]);
    }

    #[test]
    fn late_attempts_stay_under_the_cap_and_spread_out() {
        let cap = Duration::from_secs(3600);
        let waits: std::collections::HashSet<_> =
            (0..1000).map(|_| Backoff::default().after(10_000).as_millis()).collect();
        assert!(waits.iter().all(|wait| (1..=cap.as_millis()).contains(wait)));
        assert!(waits.len() > 900);
        assert!(Backoff::exponential(Duration::from_nanos(1), Duration::MAX).after(u32::MAX) > cap);
    }
}
