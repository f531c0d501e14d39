//! Watching for trouble. Every daemon does it, and they take turns.

use std::time::Duration;

use anyhow::Result;
use jobline::Seconds;
use jobline::alerts::{Thresholds, Trouble};
use jobs::{App, NOTIFICATIONS, Notice};
use serde::Deserialize;

const LOOK_EVERY: Duration = Duration::from_secs(20);

/// The `[alerts]` section. Zero turns an alert off.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    stuck_task: Seconds,
    queue_wait: Seconds,
    no_worker: Seconds,
    failed_jobs: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let Thresholds { queue_wait, no_worker, failed_jobs } = Thresholds::default();
        Self { stuck_task: Seconds::new(2 * 3600), queue_wait, no_worker, failed_jobs }
    }
}

/// Never ends. The first look comes after one interval, by when workers have started.
pub async fn watch(app: App, settings: Settings) {
    let times = [settings.stuck_task, settings.queue_wait, settings.no_worker].map(|time| time.0 / 3);
    let every = times.into_iter().filter(|time| !time.is_zero()).fold(LOOK_EVERY, Duration::min);
    let every = every.max(Duration::from_millis(200));
    loop {
        tokio::time::sleep(every).await;
        if let Err(error) = look(&app, &settings, every).await {
            tracing::warn!(%error, "cannot look for trouble");
        }
    }
}

async fn look(app: &App, settings: &Settings, every: Duration) -> Result<()> {
    if !app.queue.take_alert_turn(every).await? {
        return Ok(());
    }
    let Settings { stuck_task, queue_wait, no_worker, failed_jobs } = *settings;
    let mut troubles = app.queue.troubles(&Thresholds { queue_wait, no_worker, failed_jobs }).await?;
    troubles.extend(app.tasks().standstills(stuck_task.0).await?);
    troubles.extend(app.library.failing_sites().await?.into_iter().map(|site| {
        let message = format!("{} can no longer be read, for {} followed: {}", site.host, site.failing, site.why);
        Trouble::new("site_unreadable", site.host, message)
    }));
    for incident in app.queue.new_incidents(troubles).await? {
        tracing::error!(alert = incident.kind, "{}", jobline::cli::printable(&incident.message));
        if let Err(error) = pass_on(app, incident).await {
            tracing::error!(%error, "that alert reached only the log");
        }
    }
    send_stranded_notices(app).await
}

async fn pass_on(app: &App, incident: Trouble) -> Result<()> {
    let requeued = app.tasks().requeue_if_stuck(&incident).await;
    // News of a failing webhook would fail in turn, and so on for ever.
    if incident.subject != NOTIFICATIONS {
        let title = format!("novelsync: {}", incident.kind.replace('_', " "));
        app.notify(Notice { kind: "alert".into(), title, message: incident.message, url: None }).await?;
    }
    Ok(requeued?)
}

/// The alert that no worker runs cannot wait for one.
async fn send_stranded_notices(app: &App) -> Result<()> {
    let (queues, workers) = tokio::try_join!(app.queue.queues(), app.queue.workers())?;
    let waiting =
        queues.iter().any(|queue| queue.name == NOTIFICATIONS && queue.ready + queue.parked + queue.delayed > 0);
    if waiting && !workers.iter().any(|worker| worker.serves(NOTIFICATIONS)) {
        app.send_notices().await?;
    }
    Ok(())
}
