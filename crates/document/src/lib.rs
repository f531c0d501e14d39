//! The stored form of a chapter's text.
//!
//! A [`Document`] holds text and structure, never markup, so nothing active can survive in it. It is flat: blocks
//! hold inlines, and neither nests. Every export renders this one model.

mod join;
mod model;
mod stored;
mod text;

pub use model::{Block, Cell, Document, Image, Inline, Style};
pub use text::plain_text;
