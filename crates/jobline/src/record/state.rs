//! Where a step stands.

use serde::{Deserialize, Serialize};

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
