//! From the configuration to running parts.

use anyhow::Result;
use jobline::schedule::Schedules;
use jobline::{Jobs, Worker};
use jobs::App;
use library::Library;

use crate::config::Config;

/// Connects to the stores, and brings their tables up to date.
pub async fn open(config: &Config) -> Result<App> {
    let queue = config.queue().await?;
    let library = library(config, queue.db().clone()).await?;
    let app = App::open(queue, library, config.fetch.clone(), config.sync.clone(), config.rules_dir()?).await?;
    Ok(app.with_notify(config.notify.clone()))
}

/// Opens the library alone.
pub async fn library(config: &Config, db: jobline_sql::Db) -> Result<Library> {
    Ok(Library::open(db, config.follow).await?.with_export_folder(&config.export))
}

/// A long-running worker for every kind of job, on all queues.
pub fn worker(app: &App, config: &Config) -> Result<Worker> {
    Ok(app.with_duties(schedules(app, config)?.worker(&app.queue, jobs(app, config)?)))
}

/// The built-in kinds of job, and the configured ones.
pub fn jobs(app: &App, config: &Config) -> Result<Jobs> {
    Ok(config.jobs.register(app.jobs())?)
}

/// The built-in schedule, and the configured ones.
pub fn schedules(app: &App, config: &Config) -> Result<Schedules> {
    Ok(config.schedules()?.with("followed-novels", app.checks()?)?)
}
