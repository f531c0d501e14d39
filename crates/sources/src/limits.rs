//! Bounds on input. Each is far above what real pages need.

/// The largest page that is read.
pub const MAX_PAGE_BYTES: usize = 16 << 20;
/// How deep elements may nest. The HTML parser's work for each tag grows with the depth.
pub const MAX_DEPTH: usize = 512;
/// How many elements and texts a page may have.
pub const MAX_NODES: usize = 500_000;
/// How many attributes a tag may have. The HTML parser compares each with all before it.
pub const MAX_ATTRIBUTES: usize = 256;
/// How many pages a pager may announce at once. Further pages are found from the last of them.
pub const MAX_LIST_PAGES: usize = 2_000;
/// The largest rule file.
pub const MAX_RULE_BYTES: usize = 64 << 10;
