//! `notify`: tells a person something, through the configured webhook.

mod forms;

use std::time::Duration;

use fetch::Secret;
use jobline::{Backoff, Job, JobResult, Limit, NewJob, Options, Outcome, Run};
use library::Event;
use reqwest::StatusCode;
use reqwest::header::RETRY_AFTER;
use serde::{Deserialize, Serialize};

pub use self::forms::NotifyFormat;
use crate::App;

/// The queue that notices wait on.
pub const NOTIFICATIONS: &str = "notifications";
/// Older news is not sent, so that a webhook that is set up late or is long busy is not flooded.
pub(crate) const STALE_AFTER: Duration = Duration::from_secs(24 * 3600);
const LONGEST_PAUSE: u64 = 3600;

/// Where notices go.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    /// Without one, nothing is sent. It holds the service's secret.
    #[serde(deserialize_with = "Secret::deserialize_url")]
    pub webhook: Option<Secret>,
    /// By default, the webhook's host decides.
    pub format: Option<NotifyFormat>,
}

/// Something to tell a person. All of it is plain text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// A word for programs, such as `new_chapters`, `attention` or `alert`.
    pub kind: String,
    /// What it is about.
    pub title: String,
    /// What happened.
    pub message: String,
    /// A page to look at.
    pub url: Option<String>,
}

impl From<Event> for Notice {
    fn from(event: Event) -> Self {
        Self { kind: event.kind.as_str().into(), title: event.title, message: event.message, url: Some(event.url) }
    }
}

impl App {
    /// Sets where notices go.
    pub fn with_notify(self, settings: NotifySettings) -> Self {
        Self { notify: settings.into(), ..self }
    }

    /// Queues a notice for the webhook, if there is one.
    pub async fn notify(&self, notice: Notice) -> jobline::Result<()> {
        if self.notify.webhook.is_some() {
            self.queue.dispatch(notice.job()).await?;
        }
        Ok(())
    }
}

impl Job for Notice {
    const NAME: &'static str = "notify";
    type Context = App;

    fn options(&self) -> Options {
        Options::new()
            .queue(NOTIFICATIONS)
            .tries(6)
            .backoff(Backoff::seconds([5, 60, 300, 1800, 7200]))
            .retry_for(STALE_AFTER)
    }

    async fn run(&self, app: &App, _: &Run) -> JobResult {
        let Some(webhook) = &app.notify.webhook else {
            return Ok(Outcome::retry("this worker has no `notify.webhook` in its configuration"));
        };
        let response = self.request(webhook.expose().parse()?, app.notify.format)?.send().await;
        let response = response.map_err(|error| format!("the webhook cannot be reached: {}", error.without_url()))?;
        let (status, pause) = (response.status(), response.headers().get(RETRY_AFTER));
        let pause = pause.and_then(|seconds| seconds.to_str().ok()?.trim().parse::<u64>().ok());
        let error = format!("the webhook answered {status}");
        Ok(match (status, pause) {
            _ if status.is_success() => Outcome::Done,
            (StatusCode::TOO_MANY_REQUESTS, Some(seconds)) => {
                Outcome::Snooze(Duration::from_secs(seconds.clamp(1, LONGEST_PAUSE)))
            }
            (StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT, _) => Outcome::retry(error),
            _ if status.is_server_error() => Outcome::retry(error),
            _ => Outcome::give_up(error),
        })
    }
}

impl Notice {
    /// One at a time, since chat services refuse bursts.
    pub(crate) fn job(self) -> NewJob {
        NewJob::from(self).limit(Limit::concurrency("notify", 1))
    }
}
