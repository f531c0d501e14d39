//! Merging the file and the environment, with errors that say where a setting came from.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// The settings outside any section. All are text.
const PLAIN: [&str; 5] = ["data_dir", "database_url", "redis_url", "redis_prefix", "token"];

#[derive(Default)]
pub struct Layers {
    table: Table,
    file: String,
    /// Each setting from the environment, with the name of its variable.
    variables: Vec<(String, String)>,
}

impl Layers {
    pub fn add_file(&mut self, path: &Path, text: &str) -> Result<()> {
        self.file = path.display().to_string();
        // The parser's own message quotes the line, which may hold a secret.
        self.table = text.parse().map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|byte| **byte == b'\n').count();
            let key = text.lines().nth(line - 1).and_then(|line| line.split_once('='));
            let key = key.map(|(key, _)| key.trim()).filter(|key| !key.contains([':', '"', ' ']));
            let key = key.map(|key| format!(", `{key}`")).unwrap_or_default();
            anyhow!("{}, line {line}{key}: {}", self.file, error.message())
        })?;
        Ok(())
    }

    /// Takes `NOVELSYNC_KEY` and `NOVELSYNC_SECTION__KEY`. An empty variable counts as unset.
    pub fn add_variable(&mut self, name: &str, value: &OsStr) -> Result<()> {
        let Some(key) = name.strip_prefix("NOVELSYNC_").map(str::to_lowercase) else { return Ok(()) };
        let text = value.to_str().with_context(|| format!("{name} is not UTF-8"))?.trim();
        if text.is_empty() || !is_meant_as_setting(&key) {
            return Ok(());
        }
        let mut path: Vec<_> = key.split("__").collect();
        self.variables.push((path.join("."), name.to_owned()));
        let last = path.pop().unwrap_or_default();
        let typed = if path.is_empty() { None } else { text.parse().ok() };
        let mut table = &mut self.table;
        for section in path {
            let section = table.entry(section).or_insert(Table::new().into());
            table = section.as_table_mut().with_context(|| format!("{name} does not name a setting"))?;
        }
        table.insert(last.into(), typed.unwrap_or_else(|| Value::from(text)));
        Ok(())
    }

    pub fn read<T: DeserializeOwned>(self) -> Result<T> {
        serde_path_to_error::deserialize(self.table).map_err(|error| {
            let key = error.path().to_string();
            let variable = self.variables.iter().find(|(set, _)| key.starts_with(set) || set.starts_with(&key));
            anyhow!("{}: `{key}`: {}", variable.map_or(&self.file, |(_, name)| name), error.inner().message())
        })
    }
}

/// Other tools set variables with our prefix too, such as Kubernetes's `NOVELSYNC_SERVICE_HOST` and
/// `NOVELSYNC_REDIS_PORT`. Those pass, while a near miss such as `NOVELSYNC_DATABASE_URI` is read, and so refused.
fn is_meant_as_setting(key: &str) -> bool {
    let near_miss = ["data", "db", "redis", "token", "fetch"].iter().any(|start| key.starts_with(start));
    PLAIN.contains(&key) || key.contains("__") || (near_miss && !key.contains("_port") && !key.contains("_service"))
}
