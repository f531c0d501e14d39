use std::sync::Arc;

/// The result of a database call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a database call failed. It can be cloned because one failed commit answers many callers.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The URL is not repeated, since it may hold a password.
    #[error("the database URL is not valid: {0}")]
    Url(String),
    /// The server is silent. A write may or may not have been applied.
    #[error("the database did not answer in time")]
    Timeout,
    /// The driver's own error.
    #[error("database: {0}")]
    Driver(Arc<sqlx::Error>),
    /// The task that groups writes has ended, as it does when its runtime shuts down.
    #[error("the program is shutting down")]
    Closed,
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Driver(Arc::new(error))
    }
}
