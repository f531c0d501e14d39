//! A novel's list of chapters, read a page at a time by many jobs.
//!
//! Pages are numbered in the site's order, from 0 for the book's own page. Each job saves its page, or its failure,
//! and then looks whether that was the last one outstanding. So the order of arrival does not matter, and a page
//! that keeps failing holds back only its own chapters.

mod listing;
mod page;
mod turn;

use std::hash::{DefaultHasher, Hash, Hasher};

use library::{SavedPage, Time};
use serde::{Deserialize, Serialize};

pub(crate) use listing::Listing;
pub(crate) use page::{Front, Page};
pub(crate) use turn::Turn;

/// One reading of a list.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pass {
    /// Pages that were saved from this time on need not be read again.
    pub since: i64,
    /// Nor do those between the book's page and this one, which a check has found that nothing was inserted in.
    pub trusted_before: i64,
    /// How many stored chapters to fetch again, in search of edits.
    pub recheck: usize,
}

impl Pass {
    pub fn covers(&self, page: &SavedPage) -> bool {
        page.fetched_at >= Time(self.since) || (1..self.trusted_before).contains(&page.number)
    }
}

/// Tells values apart while a task runs. It may change with the compiler, so it is never stored for longer.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
