//! The configuration: defaults, then a TOML file, then the environment.

mod layers;
mod queue;

use std::collections::BTreeMap;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
pub use fetch::Secret;
use serde::Deserialize;

use self::layers::Layers;

/// Every setting. `config/novelsync.toml` describes them.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The file that was read, if any.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    /// As configured. [`Self::data_dir`] gives the folder to use.
    pub data_dir: Option<PathBuf>,
    pub database_url: Option<Secret>,
    pub redis_url: Option<Secret>,
    pub redis_prefix: Option<String>,
    pub token: Option<Secret>,
    pub fetch: fetch::Settings,
    pub sync: jobs::Settings,
    pub follow: library::FollowSettings,
    pub export: library::ExportSettings,
    pub notify: jobs::NotifySettings,
    pub log: crate::logging::Settings,
    pub alerts: crate::alerts::Settings,
    pub connections: BTreeMap<String, Secret>,
    pub jobs: jobline::external::Kinds,
    pub schedules: BTreeMap<String, jobline::schedule::ScheduleSettings>,
    pub supervisor: jobline::supervise::Settings,
}

impl Config {
    /// Reads `file`, else the one that `NOVELSYNC_CONFIG` names, else the user's own if there is one.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let named = || std::env::var_os("NOVELSYNC_CONFIG").filter(|path| !path.is_empty()).map(PathBuf::from);
        let usual = || Some(etcetera::choose_base_strategy().ok()?.config_dir().join("novelsync/novelsync.toml"));
        let file = file.map(Path::to_owned).or_else(named).or_else(|| usual().filter(|path| path.exists()));
        let mut layers = Layers::default();
        if let Some(path) = &file {
            let text = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read the configuration {}", path.display()))?;
            layers.add_file(path, &text)?;
        }
        for (name, value) in std::env::vars_os() {
            layers.add_variable(&name.to_string_lossy(), &value)?;
        }
        let config = Self { file, ..layers.read()? };
        ensure!(
            config.redis_url.is_none() || config.database_url.is_some(),
            "`redis_url` needs `database_url` too: everything that shares a Redis must share a database"
        );
        let most = library::MAX_CHAPTERS;
        ensure!(config.sync.max_chapters.get() as usize <= most, "`sync.max_chapters` may be at most {most}");
        config.check_queue()?;
        Ok(config)
    }

    /// The data folder, created if it is missing.
    pub fn data_dir(&self) -> Result<PathBuf> {
        let folder = self.data_path()?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        created.with_context(|| format!("cannot create the data folder {}", folder.display()))?;
        Ok(folder)
    }

    fn data_path(&self) -> Result<PathBuf> {
        Ok(match &self.data_dir {
            Some(folder) => match folder.strip_prefix("~") {
                Ok(rest) => etcetera::home_dir()?.join(rest),
                Err(_) => folder.clone(),
            },
            None => {
                let platform = etcetera::base_strategy::choose_native_strategy();
                platform.context("there is no home folder; set NOVELSYNC_DATA_DIR")?.data_dir().join("novelsync")
            }
        })
    }

    /// The folder of the user's site rules, which need not exist.
    pub fn rules_dir(&self) -> Result<PathBuf> {
        Ok(self.data_path()?.join("rules"))
    }

    /// Opens the database: the configured one, or a SQLite file in the data folder.
    pub async fn database(&self) -> Result<jobline_sql::Db> {
        let db = match &self.database_url {
            Some(url) => jobline_sql::Db::connect(url.expose()).await,
            None => jobline_sql::Db::sqlite(self.data_dir()?.join("novelsync.db")).await,
        };
        db.context("cannot open the database")
    }
}

#[cfg(test)]
mod tests;
