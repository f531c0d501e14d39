//! What this process remembers of each host.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use robotxt::Robots;
use tokio::sync::{OnceCell, Semaphore};
use url::{Position, Url};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_GUESS: Duration = Duration::from_secs(600);
const SHORTEST_ASKED: Duration = Duration::from_millis(250);
const LONGEST_ASKED: Duration = Duration::from_secs(7 * 24 * 3600);
/// After this long a host is forgotten, and its robots.txt is read again.
const MEMORY: Duration = Duration::from_secs(24 * 3600);

/// How long to leave a host alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pause {
    /// From now.
    pub length: Duration,
    /// Whether the site named this length, in `Retry-After`.
    pub asked: bool,
}

pub(crate) struct Host {
    pub robots: OnceCell<Robots>,
    pub connections: Semaphore,
    throttles: Mutex<Throttles>,
    met: Instant,
}

impl Host {
    pub fn throttles(&self) -> MutexGuard<'_, Throttles> {
        self.throttles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct Throttles {
    /// The last pause that we chose, if no request has succeeded since.
    guess: Option<Duration>,
    until: Option<Instant>,
}

impl Throttles {
    pub fn paused(&self, now: Instant) -> Option<Duration> {
        self.until?.checked_duration_since(now).filter(|left| !left.is_zero())
    }

    /// Requests that were in flight together are refused together, and count as one throttle.
    pub fn add(&mut self, asked: Option<Duration>, now: Instant) -> Pause {
        let length = match (asked, self.paused(now)) {
            (Some(asked), _) => asked.clamp(SHORTEST_ASKED, LONGEST_ASKED),
            (None, Some(left)) => left.min(self.guess.unwrap_or(FIRST_PAUSE)),
            (None, None) => *self.guess.insert(self.guess.map_or(FIRST_PAUSE, |last| (last * 2).min(LONGEST_GUESS))),
        };
        self.until = self.until.max(Some(now + length));
        Pause { length, asked: asked.is_some() }
    }

    pub fn reset(&mut self) {
        self.guess = None;
    }
}

pub(crate) struct Hosts {
    known: Mutex<HashMap<String, Arc<Host>>>,
    connections: usize,
}

impl Hosts {
    pub fn new(connections: usize) -> Self {
        Self { known: Mutex::default(), connections }
    }

    pub fn of(&self, url: &Url) -> Arc<Host> {
        let origin = &url[..Position::AfterPort];
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(host) = known.get(origin).filter(|host| host.met.elapsed() < MEMORY) {
            return host.clone();
        }
        if known.len() == known.capacity() {
            known.retain(|_, host| host.met.elapsed() < MEMORY);
        }
        let host = Arc::new(Host {
            robots: OnceCell::new(),
            connections: Semaphore::new(self.connections),
            throttles: Mutex::default(),
            met: Instant::now(),
        });
        known.insert(origin.to_owned(), host.clone());
        host
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_grows_only_while_no_request_succeeds() {
        let (mut throttles, start) = (Throttles::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let pauses = [0, 0, 0, 2, 6].map(|seconds| throttles.add(None, at(seconds)).length.as_secs());
        assert_eq!(pauses, [2, 2, 2, 4, 8]);
        throttles.reset();
        assert_eq!(throttles.add(None, at(14)).length, FIRST_PAUSE);
    }

    #[test]
    fn a_later_throttle_never_shortens_a_pause() {
        let (mut throttles, now) = (Throttles::default(), Instant::now());
        throttles.add(Some(Duration::MAX), now);
        throttles.add(Some(Duration::from_secs(1)), now);
        assert_eq!(throttles.paused(now), Some(LONGEST_ASKED));
    }
}
