//! Stored novels, chapters, revisions and images, and their exports.
