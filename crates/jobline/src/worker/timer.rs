//! The clock of one attempt, which stands still while the job waits for a limit.

use std::time::{Duration, Instant};

#[derive(Default)]
pub(super) struct Timer {
    limit: Option<Duration>,
    spent: Duration,
    running_since: Option<Instant>,
    /// A job may wait for several things at once.
    pauses: u32,
}

impl Timer {
    pub fn start(&mut self, limit: Option<Duration>, now: Instant) {
        (self.limit, self.running_since) = (limit, Some(now));
    }

    pub fn pause(&mut self) {
        self.pauses += 1;
        self.spent += self.running_since.take().map_or(Duration::ZERO, |since| since.elapsed());
    }

    pub fn resume(&mut self) {
        self.pauses -= 1;
        self.running_since = (self.pauses == 0).then(Instant::now);
    }

    pub fn spent(&self, now: Instant) -> Duration {
        self.spent + self.running_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since))
    }

    /// The limit, if it has been passed.
    pub fn overrun(&self, now: Instant) -> Option<Duration> {
        self.limit.filter(|limit| self.spent(now) > *limit)
    }
}
