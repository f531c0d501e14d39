//! From the configuration to running parts.

use anyhow::Result;
use jobline::Worker;
use jobs::App;
use library::Library;

use crate::config::Config;

/// Connects to the stores, and brings their tables up to date.
pub async fn open(config: &Config) -> Result<App> {
    let queue = config.queue().await?;
    let library = Library::open(queue.db().clone(), config.follow).await?;
    Ok(App::open(queue, library, config.fetch.clone(), config.sync.clone(), config.rules_dir()?).await?)
}

/// A long-running worker for every kind of job, on all queues.
pub fn worker(app: &App, _config: &Config) -> Worker {
    app.with_duties(Worker::new(&app.queue, app.jobs()))
}
