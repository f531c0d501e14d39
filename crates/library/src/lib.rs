//! Stored novels, their chapters, versions and images, and the books made from them.
//!
//! Stored text is never lost: only [`Library::remove`] deletes any. Every write is safe to repeat, and safe beside
//! other processes. A sync makes these calls:
//!
//! 1. [`Library::find_novel`] and [`Novel::looks_like`]; in doubt, [`Library::recognises`]. Then
//!    [`Library::save_novel`].
//! 2. [`Library::save_list_page`] for each page of the list, in any order; then [`Library::apply_list`] for the whole
//!    list, which says what to fetch.
//! 3. For each of those, [`Library::target`], then [`Library::store_chapter`] or [`Library::record_gap`].
//! 4. [`Library::settle`], which may ask for more chapters before it ends the sync.
#![warn(missing_docs)]

mod backup;
mod chapters;
mod choices;
mod error;
mod events;
mod export;
mod fingerprint;
mod follow;
mod furniture;
mod ids;
mod images;
mod library;
mod novels;
mod search;
mod sites;
mod sync;
mod versions;
mod words;

pub use backup::{BackupReport, RestoreReport};
pub use chapters::{Chapter, GapKind, Reading};
pub use choices::MAX_NAME_CHARACTERS;
pub use error::{Error, Result};
pub use events::{Event, EventKind};
pub use export::{Download, ExportOptions, ExportSettings, Format, Script, Split, Xml, file_name, html, plain_text};
pub use follow::FollowSettings;
pub use ids::{ChapterId, NovelId, Time, VersionId};
pub use images::{MAX_IMAGE_BYTES, Picture};
pub use library::Library;
pub use novels::{Novel, NovelPage, NovelQuery, Order};
pub use search::{Found, Hit, MAX_QUERY_CHARACTERS};
pub use sites::FailingSite;
pub use sync::{Info, LAST_ROUND, Link, List, MAX_CHAPTERS, SavedPage, Settled, Summary, Target};
pub use versions::Version;
