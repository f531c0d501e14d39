//! The limits on what callers hand in.

use crate::{Error, Result};

/// The largest payload, in bytes.
pub const MAX_PAYLOAD: usize = 4 << 20;
/// The largest result of a job, and the largest metadata of a workflow, in bytes of JSON.
pub const MAX_RESULT: usize = 1 << 20;
/// The most steps in one workflow.
pub const MAX_STEPS: usize = 10_000_000;
pub(crate) const MAX_NESTING: usize = 64;
pub(crate) const MAX_LIMITS: usize = 4;
pub(crate) const MAX_LADDER: usize = 100;
pub(crate) const MAX_ERROR: usize = 16 << 10;
const MAX_NAME: usize = 100;
const MAX_KEY: usize = 500;

pub(crate) fn check_size(what: &str, size: usize, most: usize) -> Result<()> {
    if size > most {
        return Err(Error::Invalid(format!("{what}: {size} is over the limit of {most}")));
    }
    Ok(())
}

/// Names of queues and kinds become parts of Redis keys, metric labels and comma-separated flags.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(allowed) {
        let name = clean(name, MAX_NAME);
        return Err(Error::Invalid(format!(
            "{what} {name:?} must be 1 to {MAX_NAME} bytes of letters, digits, '-', '_' and '.'"
        )));
    }
    Ok(())
}

pub(crate) fn check_key(what: &str, key: &str) -> Result<()> {
    if key.is_empty() || key.len() > MAX_KEY || key.contains(char::is_control) {
        return Err(Error::Invalid(format!("{what} must be 1 to {MAX_KEY} bytes, without control characters")));
    }
    Ok(())
}

/// Text that any store takes: cut at a character boundary, and without NUL.
pub(crate) fn clean(text: &str, most: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most)];
    kept.replace('\0', "\u{fffd}") + if kept.len() < text.len() { "…" } else { "" }
}
