//! The stored form of a chapter's text.
