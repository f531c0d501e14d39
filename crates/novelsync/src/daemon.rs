//! What every long-running command does besides its own work.

use std::time::Duration;

use jobs::App;
use sd_notify::NotifyState;

use crate::alerts;
use crate::config::Config;

const GIVE_BACK_EVERY: Duration = Duration::from_secs(10);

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
    tokio::spawn(give_memory_back());
}

/// The allocator returns freed memory only in the course of later calls, which an idle daemon does not make.
async fn give_memory_back() {
    loop {
        tokio::time::sleep(GIVE_BACK_EVERY).await;
        mimalloc::collect(true);
    }
}

/// Outside systemd this does nothing.
fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!(%error, "cannot reach systemd");
    }
}
