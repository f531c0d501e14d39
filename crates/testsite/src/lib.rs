//! Made-up novel sites with faults, for tests, benchmarks and the demo.
//!
//! A [`Site`] is a loopback server that logs every request. It serves [`Book`]s, which can be edited while it
//! runs, and pages of any markup; [`Site::script`] and [`Site::intercept`] put faults in front of both.
#![warn(missing_docs)]

mod book;
mod layout;
mod prose;
mod reply;
mod site;

pub use book::{Book, Chapter};
pub use layout::Layout;
pub use prose::{Language, paragraphs};
pub use reply::Reply;
pub use site::{Published, Seen, Site};
