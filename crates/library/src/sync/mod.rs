//! The writes of a sync.
//!
//! A chapter is a text with its history. The site's list only says where to look, so a sync decides in two steps.
//! From the list alone it guesses which stored chapter each row means, and picks a few to fetch that would expose a
//! wrong guess. Once they are in, it settles by the texts: one that turns up under another address takes its chapter
//! there, and the neighbours of a surprise are fetched too, until the surprises end.

mod guess;
pub(crate) mod identity;
mod likeness;
mod list;
mod list_pages;
mod probe;
mod resolve;
pub(crate) mod row;
mod settle;
mod store;

pub use identity::Info;
pub use list::{Link, List, MAX_CHAPTERS};
pub use list_pages::SavedPage;
pub use settle::{LAST_ROUND, Settled, Summary};
pub use store::Target;
pub(crate) use store::{Arrival, commit_arrivals, insert_texts, read_targets};
