//! From the bytes of a page to a flat tree, and to the lines that a reader would see.

mod decode;
mod lines;
mod marks;
mod parse;
mod prescan;
mod styles;
mod tree;

pub use decode::decode;
pub use lines::{Line, collapse, lines, push_collapsed};
pub use tree::{Node, Tree};
