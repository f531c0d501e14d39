//! The whole library as one file, which any later release restores on either database.

mod format;
mod read;
mod restore;
mod write;

use serde::Serialize;

/// What a backup holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct BackupReport {
    /// How many novels.
    pub novels: usize,
    /// How many texts, earlier versions included.
    pub texts: usize,
    /// How many pictures.
    pub images: usize,
}

/// What a restore did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RestoreReport {
    /// How many novels were added.
    pub restored: usize,
    /// The titles of those that the library had already, and that were left as they are.
    pub skipped: Vec<String>,
}
