//! From the bytes of a page to a flat tree, and to the lines that a reader would see.

mod decode;
mod flatten;
mod lines;
mod marks;
mod node;
mod parse;
mod prescan;
mod styles;
mod tree;

pub use decode::decode;
pub use lines::{Line, collapse, lines, push_collapsed};
pub use node::Node;
pub use tree::Tree;
