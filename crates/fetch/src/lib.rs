//! Polite, guarded HTTP.
