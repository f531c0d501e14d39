use std::path::PathBuf;

use crate::{ChapterId, NovelId, VersionId};

/// The result of a call to the library.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. It can be cloned because one failed commit answers many callers.
#[derive(Debug, Clone, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] jobline_sql::Error),
    #[error("the library has no novel {0}")]
    NoNovel(NovelId),
    #[error("the novel has no chapter {0}")]
    NoChapter(ChapterId),
    #[error("the chapter has no version {0}")]
    NoVersion(VersionId),
    /// Nothing was changed.
    #[error("the site lists no chapters, so the {stored} stored ones were left as they are")]
    EmptyList { stored: usize },
    /// The input is at fault, so trying again cannot help.
    #[error("{0}")]
    Invalid(String),
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    /// Stored data cannot be read, or output cannot be written.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::File { path: path.into(), cause: cause.to_string() }
    }
}

macro_rules! failed_from {
    ($($source:ty),+) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )+};
}

failed_from!(std::io::Error, std::fmt::Error, serde_json::Error, zip::result::ZipError, tokio::task::JoinError);
