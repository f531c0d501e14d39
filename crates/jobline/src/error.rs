use crate::JobId;

/// The result of a call to the queue.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error of a job. Passing it up with `?` retries the job with backoff.
pub type JobError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call to the queue failed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The input was refused, and nothing was stored.
    #[error("{0}")]
    Invalid(String),
    /// No job or workflow has this id.
    #[error("no job or workflow has the id {0}")]
    NotFound(JobId),
    /// The workflow has ended, so it takes no more steps.
    #[error("workflow {0} has finished")]
    Finished(JobId),
    /// The SQL store failed.
    #[error(transparent)]
    Database(#[from] jobline_sql::Error),
    /// Redis failed.
    #[error("Redis: {0}")]
    Redis(String),
    /// Something stored cannot be read by this version.
    #[error("stored data cannot be read: {0}")]
    Unreadable(String),
    /// The operating system refused something that a worker needs.
    #[error("{0}")]
    System(String),
}

impl Error {
    /// Whether a store failed, so that the same call may succeed later.
    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Database(_) | Self::Redis(_))
    }

    pub(crate) fn unreadable(cause: impl ToString) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

impl From<redis::RedisError> for Error {
    fn from(error: redis::RedisError) -> Self {
        Self::Redis(error.to_string())
    }
}

/// An error with its causes, as one line.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(error.source(), |cause| cause.source()).fold(error.to_string(), |text, cause| {
        let cause = cause.to_string();
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    })
}
