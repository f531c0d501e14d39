//! Reading a file that the user names.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

/// One byte past the limit is enough for the file to be refused later.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}
