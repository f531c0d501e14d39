//! The API token: the configured one, or else one that is kept in the data folder.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use api::SAFE_TOKEN_LENGTH;

use crate::config::{Config, Secret};

pub struct Token {
    pub secret: Secret,
    /// Where it is kept, unless it was configured.
    pub file: Option<PathBuf>,
}

impl Token {
    pub fn find(config: &Config) -> Result<Self> {
        let token = match &config.token {
            Some(secret) => Self { secret: secret.clone(), file: None },
            None => {
                let file = config.data_dir()?.join("token");
                let secret = read(&file).with_context(|| format!("cannot use the token file {}", file.display()))?;
                Self { secret, file: Some(file) }
            }
        };
        if token.secret.expose().len() < SAFE_TOKEN_LENGTH {
            tracing::warn!("the token is short enough to guess; use at least {SAFE_TOKEN_LENGTH} random characters");
        }
        Ok(token)
    }
}

fn read(file: &Path) -> Result<Secret> {
    if !file.exists() {
        create(file)?;
    }
    let secret = Secret::new(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}'));
    let is_one_line = !secret.expose().is_empty() && !secret.expose().contains(char::is_control);
    ensure!(is_one_line, "it must hold one line of text; delete it to get a new token");
    Ok(secret)
}

/// The file appears whole and readable by its owner only. Of servers that start together, the first decides.
fn create(file: &Path) -> std::io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    writeln!(draft, "{}", api::generate_token()?)?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
