//! The HTTP interface and pages of novelsync.
