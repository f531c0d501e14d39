//! One step, and the rules for its state.

use std::ops::{AddAssign, Sub};

use serde::{Deserialize, Serialize};

use crate::When;
use crate::envelope::{Envelope, is_default};

/// Where a tracked job, a step or a workflow stands. The numbers are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[repr(i64)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum State {
    /// For its parents, or for room under a workflow's limit.
    #[default]
    Waiting = 0,
    /// For a worker, or for room under a job's limit.
    Queued = 1,
    /// In a worker. For a group: some of its members have yet to end.
    Running = 2,
    /// Done.
    Succeeded = 3,
    /// Failed for good. For a group: one of its members has.
    Failed = 4,
    /// Not run, because of its parents or because its group was cancelled. A retry may revive it.
    Skipped = 5,
    /// Cancelled or cleared.
    Cancelled = 6,
    /// Not run, because another job had its key. It is not counted.
    Duplicate = 7,
    /// Queued, but not yet due. This is worked out when asked for.
    Scheduled = 8,
}

impl State {
    /// Whether it will not run, or run again, unless it is retried.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Queued | Self::Scheduled | Self::Running)
    }
}

/// In lower case, as in JSON.
impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl From<State> for jobline_sql::Value {
    fn from(state: State) -> Self {
        (state as i64).into()
    }
}

/// Declares a struct that is stored as JSON without the fields that have their default value.
macro_rules! sparse {
    ($(#[$outer:meta])* struct $name:ident { $($(#[$inner:meta])* $field:ident: $type:ty,)+ }) => {
        $(#[$outer])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub(crate) struct $name {
            $($(#[$inner])* #[serde(skip_serializing_if = "is_default")] pub $field: $type,)+
        }
    };
}

sparse! {
    /// What never changes about a step. Other steps are named by their numbers.
    struct Links {
        group: Option<u32>,
        children: Vec<u32>,
        when: When,
        is_group: bool,
        cancels_on_failure: bool,
        /// The queue of jobs that are added to this group.
        queue: Option<String>,
        uncounted: bool,
        /// The unique key, held while the step has not ended.
        key: Option<String>,
        duplicate: bool,
        delay: i64,
        start_at: Option<i64>,
    }
}

sparse! {
    /// What a step knows of those around it.
    #[derive(Copy)]
    struct Tally {
        parents: Count,
        /// Cancelled by name, rather than with its group.
        cancelled: bool,
        // The rest is for groups.
        members: Count,
        /// Every member lies between the group and this number.
        last: u32,
        began: bool,
        /// More members are to come.
        open: bool,
        /// A failure has cancelled the members, until a retry.
        halted: bool,
        /// The first job within that failed.
        culprit: Option<u32>,
        /// For a workflow's root.
        totals: Totals,
    }
}

sparse! {
    /// How many of some steps have not succeeded, by reason. A group can be both open and failed.
    #[derive(Copy)]
    struct Count {
        open: i32,
        failed: i32,
        skipped: i32,
        cancelled: i32,
    }
}

sparse! {
    #[derive(Copy)]
    struct Totals {
        /// All steps, and so the next number.
        steps: u32,
        /// The counted jobs, and how they have ended.
        jobs: i32,
        succeeded: i32,
        failed: i32,
        skipped: i32,
        /// Whether the workflow has limits.
        limited: bool,
    }
}

impl Count {
    pub const OPEN: Self = Self { open: 1, failed: 0, skipped: 0, cancelled: 0 };
}

impl AddAssign for Count {
    fn add_assign(&mut self, other: Self) {
        *self = *self - (Self::default() - other);
    }
}

impl Sub for Count {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            open: self.open - other.open,
            failed: self.failed - other.failed,
            skipped: self.skipped - other.skipped,
            cancelled: self.cancelled - other.cancelled,
        }
    }
}

impl Totals {
    pub fn count(&mut self, state: State, by: i32) {
        match state {
            State::Succeeded => self.succeeded += by,
            State::Failed => self.failed += by,
            State::Skipped | State::Cancelled => self.skipped += by,
            _ => {}
        }
    }
}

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
