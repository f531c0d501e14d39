//! What every long-running command does besides its own work.

use jobs::App;
use sd_notify::NotifyState;

use crate::alerts;
use crate::config::Config;

/// Call once ready. Tells systemd so, feeds its watchdog while the runtime turns, and watches for trouble.
pub fn started(app: &App, config: &Config) {
    notify(NotifyState::Ready);
    if let Some(limit) = sd_notify::watchdog_enabled() {
        tokio::spawn(async move {
            loop {
                notify(NotifyState::Watchdog);
                tokio::time::sleep(limit / 3).await;
            }
        });
    }
    tokio::spawn(alerts::watch(app.clone(), config.alerts.clone()));
}

/// Outside systemd this does nothing.
fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot reach systemd");
    }
}
