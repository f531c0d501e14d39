//! A step's place in its workflow and its counts, as they are stored.

use std::ops::{AddAssign, Sub};

use serde::{Deserialize, Serialize};

use super::State;
use crate::When;
use crate::envelope::is_default;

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
