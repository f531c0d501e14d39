//! How much of its limits a key has used. `redis/lua/limits.lua` follows the same rules on the same JSON.

use serde::{Deserialize, Serialize};

use super::Ask;
use crate::Limit;

/// Starts that expire within the same 64th of their period share an entry, so a log stays short at any rate.
const BUCKETS: i64 = 64;
pub(super) const NEVER: i64 = i64::MAX;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Usage {
    pub running: u32,
    /// The key is on hold until then.
    pub hold: i64,
    /// Recent starts, oldest first, as (when they stop counting, how many, the period that they count in).
    log: Vec<(i64, u32, i64)>,
}

/// Whether a limit lets jobs start.
#[derive(Debug, PartialEq)]
pub(super) enum Room {
    For(u32),
    OpensAt(i64),
    /// Until a running job ends.
    Full,
}

impl Usage {
    pub(super) fn room(&self, limit: &Limit, now: i64) -> Room {
        if self.hold > now {
            return Room::OpensAt(self.hold);
        }
        let Some(per) = limit.per else {
            return match limit.most.saturating_sub(self.running) {
                0 => limit.release.map_or(Room::Full, |delay| Room::OpensAt(now + delay.max(1))),
                room => Room::For(room),
            };
        };
        let live = || self.log.iter().filter(move |(ends, _, period)| *period == per && *ends > now);
        match limit.most.saturating_sub(live().map(|(_, starts, _)| starts).sum()) {
            0 => Room::OpensAt(live().map(|(ends, ..)| *ends).min().unwrap_or(now)),
            room => Room::For(room),
        }
    }

    pub(super) fn take(&mut self, limit: &Limit, jobs: u32, now: i64) {
        let Some(per) = limit.per else {
            self.running += jobs;
            return;
        };
        self.log.retain(|(ends, ..)| *ends > now);
        let bucket = |ends: i64| ends / (per / BUCKETS).max(1);
        match self.log.iter_mut().rfind(|(.., period)| *period == per) {
            Some(last) if bucket(last.0) == bucket(now + per) => *last = (now + per, last.1 + jobs, per),
            _ => self.log.push((now + per, jobs, per)),
        }
    }

    /// Ends one job. A refund removes a start that is no later than the job's own, which errs on the safe side.
    pub(super) fn give_back(&mut self, limit: &Limit, refund: Option<i64>, now: i64) {
        match (limit.per, refund) {
            (None, _) => self.running = self.running.saturating_sub(1),
            (Some(per), Some(leased_at)) => {
                let own = |(ends, _, period): &&mut (i64, u32, i64)| {
                    *period == per && *ends > now && *ends <= leased_at + per
                };
                if let Some(entry) = self.log.iter_mut().find(own) {
                    entry.1 -= 1;
                }
                self.log.retain(|(_, starts, _)| *starts > 0);
            }
            (Some(_), None) => {}
        }
    }

    pub(super) fn permit(&mut self, limit: &Limit, now: i64) -> Ask {
        match self.room(limit, now) {
            _ if self.hold > now => Ask::Held(self.hold - now),
            _ if limit.per.is_none() => Ask::Granted,
            Room::OpensAt(opens) => Ask::Wait(opens - now),
            _ => {
                self.take(limit, 1, now);
                Ask::Granted
            }
        }
    }

    /// When the limit next has room, if time alone stands in the way.
    pub fn opens_at(&self, limit: &Limit, now: i64) -> Option<i64> {
        match self.room(limit, now) {
            Room::OpensAt(opens) => Some(opens),
            _ => None,
        }
    }

    /// When there is nothing left to remember.
    pub(super) fn ends(&self) -> i64 {
        if self.running > 0 { NEVER } else { self.log.iter().map(|(ends, ..)| *ends).fold(self.hold, i64::max) }
    }
}
