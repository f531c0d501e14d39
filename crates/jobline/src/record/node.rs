//! One step, and the rules for its state.

use super::State;
use super::tally::{Count, Links, Tally};
use crate::When;
use crate::envelope::Envelope;

/// What a group tells its members.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gate {
    pub began: bool,
    pub stopped: bool,
}

impl Gate {
    /// For a step in no group.
    pub const OPEN: Self = Self { began: true, stopped: false };
}

/// The columns of a step that change.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Status {
    pub state: State,
    pub delivery: u32,
    /// The latest turn of this delivery that claimed the step, or [`RESERVED`](super::successor::RESERVED).
    pub turn: i64,
    pub attempts: u32,
    /// When a queued job is due. Otherwise, when the step last changed.
    pub due: i64,
    /// Cancelled, by name or with its group.
    pub stopped: bool,
    pub tally: Tally,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Node {
    pub links: Links,
    pub status: Status,
    /// What the row holds, or `None` if there is no row yet.
    pub stored: Option<Status>,
    /// Rises with every write to the row.
    pub version: i64,
    /// The job, if it is at hand.
    pub job: Option<Envelope>,
    /// Set to write `job`, `result` and `error` too.
    pub reported: bool,
    pub result: Option<String>,
    pub error: Option<String>,
    /// Written once, with a new row.
    pub name: Option<String>,
    pub parents: Vec<u32>,
}

impl Node {
    /// What this step adds to its children's and its group's counts.
    pub fn signal(&self) -> Count {
        let Status { state, tally, .. } = self.status;
        Count {
            open: (!state.has_ended()).into(),
            failed: (state == State::Failed || tally.members.failed > 0).into(),
            skipped: (state == State::Skipped).into(),
            cancelled: (state == State::Cancelled).into(),
        }
    }

    pub fn gate(&self) -> Gate {
        let Status { state, stopped, tally, .. } = self.status;
        Gate { began: tally.began, stopped: stopped || tally.halted || state == State::Skipped }
    }

    /// Asks for a new copy in the broker, which makes every earlier one stale.
    pub fn deliver(&mut self, due: i64) {
        self.status = Status { state: State::Queued, delivery: self.status.delivery + 1, turn: 0, due, ..self.status };
    }

    /// Whether it has been queued since it was read, and so needs a copy in its broker.
    pub fn needs_delivery(&self) -> bool {
        self.status.state == State::Queued && self.status.delivery != self.stored.map_or(0, |stored| stored.delivery)
    }

    /// Whether it has ended, or been reopened, since it was read.
    pub fn has_crossed_its_end(&self) -> bool {
        self.stored.is_some_and(|stored| stored.state.has_ended()) != self.status.state.has_ended()
    }

    pub fn has_changed(&self) -> bool {
        self.reported || self.stored != Some(self.status)
    }

    /// Takes note that its row has been written.
    pub fn written(&mut self) {
        self.version += i64::from(self.stored.is_some());
        (self.stored, self.reported) = (Some(self.status), false);
    }

    /// Brings the state into line with the counts and the group. A group's end is left to [`Node::end_group`].
    pub fn settle(&mut self, group: Gate, now: i64) {
        let Tally { parents, members, cancelled, began, .. } = self.status.tally;
        // `catch` and `finally` are there for when things go wrong, so they outlive a group that has begun.
        let outlives = group.began && self.links.when != When::Succeeded;
        self.status.stopped = cancelled || group.stopped && !outlives;
        let awaits_a_new_end = self.links.when == When::Finished && parents.open > 0;
        match self.status.state {
            _ if began && members.open > 0 => self.status.state = State::Running,
            _ if began => {}
            State::Waiting | State::Skipped | State::Queued if cancelled => self.status.state = State::Cancelled,
            State::Waiting | State::Skipped | State::Queued if self.status.stopped => {
                self.status.state = State::Skipped
            }
            State::Queued | State::Succeeded if awaits_a_new_end => self.status.state = State::Waiting,
            State::Waiting | State::Skipped => match self.parents_allow() {
                Some(true) if group.began => self.start(now),
                Some(false) => self.status.state = State::Skipped,
                _ => self.status.state = State::Waiting,
            },
            _ => {}
        }
    }

    /// `None` while it is too early to say.
    fn parents_allow(&self) -> Option<bool> {
        let Count { open, failed, skipped, cancelled } = self.status.tally.parents;
        match self.links.when {
            When::Succeeded if failed + skipped + cancelled > 0 => Some(false),
            When::Failed if failed > 0 => Some(true),
            when => (open == 0).then_some(when != When::Failed),
        }
    }

    fn start(&mut self, now: i64) {
        if self.links.is_group {
            (self.status.state, self.status.tally.began) = (State::Running, true);
        } else if self.links.duplicate {
            self.status.state = State::Duplicate;
        } else {
            self.deliver((now + self.links.delay).max(self.links.start_at.unwrap_or(0)));
        }
    }

    /// Ends a group that has begun, if nothing more will run in it.
    pub fn end_group(&mut self) {
        let Tally { members, open, .. } = self.status.tally;
        self.status.state = match members {
            _ if members.open > 0 || open && !self.gate().stopped => State::Running,
            Count { failed: 1.., .. } => State::Failed,
            _ if members.cancelled > 0 || self.status.stopped => State::Cancelled,
            _ => State::Succeeded,
        };
    }
}
