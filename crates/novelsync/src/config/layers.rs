//! Merging the file and the environment, with errors that say where a setting came from.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// The settings outside any section. All are text.
const PLAIN: [&str; 5] = ["data_dir", "database_url", "redis_url", "redis_prefix", "token"];
/// The settings that are one of a few words, in any letter case.
const CHOICES: [&str; 4] = ["log.level", "log.format", "notify.format", "schedules.*.catch_up"];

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
        self.table = text.parse().map_err(|error: toml::de::Error| {
            let (line, message) = sources::toml_mistake(text, &error);
            let key = text.lines().nth(line - 1).and_then(|line| line.split_once('='));
            let key = key.map(|(key, _)| key.trim()).filter(|key| !key.contains([':', '"', ' ']));
            let key = key.map(|key| format!(", `{key}`")).unwrap_or_default();
            anyhow!("{}, line {line}{key}: {message}", self.file)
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

    pub fn read<T: DeserializeOwned>(mut self) -> Result<T> {
        for path in CHOICES {
            lowercase(&mut self.table, path);
        }
        serde_path_to_error::deserialize(self.table).map_err(|error| {
            let key = error.path().to_string();
            let variable = self.variables.iter().find(|(set, _)| is_within(&key, set) || is_within(set, &key));
            anyhow!("{}: `{key}`: {}", variable.map_or(&self.file, |(_, name)| name), error.inner().message())
        })
    }
}

fn is_within(key: &str, outer: &str) -> bool {
    key.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

fn lowercase(table: &mut Table, path: &str) {
    let (wanted, rest) = path.split_once('.').unwrap_or((path, ""));
    for (_, value) in table.iter_mut().filter(|(key, _)| wanted == "*" || *key == wanted) {
        match value {
            Value::Table(section) => lowercase(section, rest),
            Value::String(word) if rest.is_empty() => *word = word.trim().to_lowercase(),
            _ => {}
        }
    }
}

/// Other tools set variables with our prefix too, such as Kubernetes's `NOVELSYNC_SERVICE_HOST` and
/// `NOVELSYNC_REDIS_PORT`. Those pass, while a near miss such as `NOVELSYNC_DATABASE_URI` is read, and so refused.
fn is_meant_as_setting(key: &str) -> bool {
    let starts =
        ["alerts", "data", "db", "export", "fetch", "follow", "log", "notify", "proxy", "redis", "sync", "token"];
    let near_miss = starts.iter().any(|start| key.starts_with(start));
    PLAIN.contains(&key) || key.contains("__") || (near_miss && !key.contains("_port") && !key.contains("_service"))
}
