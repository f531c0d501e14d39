//! What goes wrong in a job, and the outcome that each thing calls for.

use std::time::Duration;

use jobline::{JobError, JobResult, Outcome, Run};
use sources::{Problem, Remedy};

/// A site that names no pause is sat out this long at a time. Past that, it may be this one page that it refuses.
pub const LONGEST_PATIENCE: Duration = Duration::from_secs(20);
/// A site that asks a job to come back this often will never serve it.
const MAX_SNOOZES: u32 = 200;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error(transparent)]
    Fetch(#[from] fetch::Error),
    /// The page is not what was asked for.
    #[error(transparent)]
    Page(#[from] Problem),
    /// Trying again would not help.
    #[error("{0}")]
    Final(String),
    /// The fault is ours, not the site's.
    #[error("{0}")]
    Store(JobError),
}

impl Trouble {
    /// The wait, if waiting is all that this calls for.
    pub fn snooze(&self, run: &Run) -> Option<Duration> {
        match self {
            Self::Fetch(fetch::Error::Paused(left)) => Some(*left),
            Self::Fetch(fetch::Error::Throttled(pause)) if run.snoozes() < MAX_SNOOZES => {
                (pause.asked || pause.length <= LONGEST_PATIENCE).then_some(pause.length)
            }
            _ => None,
        }
    }

    pub fn is_final(&self) -> bool {
        match self {
            Self::Fetch(error) => error.is_permanent(),
            Self::Page(problem) => problem.kind.remedy() != Remedy::Retry,
            Self::Final(_) => true,
            Self::Store(_) => false,
        }
    }

    pub fn outcome(self, run: &Run) -> JobResult {
        match (self.snooze(run), self) {
            (Some(wait), _) => Ok(Outcome::Snooze(wait)),
            (_, Self::Store(error)) => Err(error),
            (_, trouble) if trouble.is_final() => Ok(Outcome::give_up(trouble)),
            (_, trouble) => Ok(Outcome::retry(trouble)),
        }
    }
}

/// The outcome of a job's work.
pub(crate) fn outcome(work: Result<(), Trouble>, run: &Run) -> JobResult {
    work.map_or_else(|trouble| trouble.outcome(run), |()| Ok(Outcome::Done))
}

impl From<library::Error> for Trouble {
    fn from(error: library::Error) -> Self {
        match error {
            library::Error::Database(_) | library::Error::Failed(_) => Self::Store(error.into()),
            _ => Self::Final(error.to_string()),
        }
    }
}

impl From<url::ParseError> for Trouble {
    fn from(error: url::ParseError) -> Self {
        fetch::Error::BadLink(error.to_string()).into()
    }
}

macro_rules! store_errors {
    ($($error:ty),+) => {$(
        impl From<$error> for Trouble {
            fn from(error: $error) -> Self {
                Self::Store(error.into())
            }
        }
    )+};
}
store_errors!(jobline::Error, serde_json::Error, tokio::task::JoinError);
