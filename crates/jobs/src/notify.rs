//! `notify`: tells a person something, through the configured webhook.

use std::sync::OnceLock;
use std::time::Duration;

use fetch::Secret;
use jobline::{Backoff, Job, JobResult, Limit, NewJob, Options, Outcome, Run};
use library::Event;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::App;

/// The queue that notices wait on.
pub const NOTIFICATIONS: &str = "notifications";
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: u64 = 3600;
/// Together with a URL, these fit Discord's 2,000 characters, even when each is escaped.
const TITLE_CHARACTERS: usize = 150;
const MESSAGE_CHARACTERS: usize = 600;
const URL_BYTES: usize = 450;

/// Where notices go.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    /// Without one, nothing is sent. It holds the service's secret.
    #[serde(deserialize_with = "http_url")]
    pub webhook: Option<Secret>,
    /// By default, the webhook's host decides.
    pub format: Option<NotifyFormat>,
}

/// The form of a request to the webhook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum NotifyFormat {
    /// A [`Notice`], as it is.
    Json,
    Ntfy,
    Slack,
    Discord,
}

fn http_url<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Secret>, D::Error> {
    let secret = Secret::deserialize(deserializer)?;
    let is_http = Url::parse(secret.expose()).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    is_http
        .then_some(Some(secret))
        .ok_or_else(|| serde::de::Error::custom("expected a URL that starts with https:// or http://"))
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
        Options::new().queue(NOTIFICATIONS).tries(6).backoff(Backoff::seconds([5, 60, 300, 1800, 7200]))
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

    /// A site's words must not become a mention, a link or markup in a chat.
    fn request(&self, mut webhook: Url, format: Option<NotifyFormat>) -> reqwest::Result<RequestBuilder> {
        let (title, message) = (shorten(&self.title, TITLE_CHARACTERS), shorten(&self.message, MESSAGE_CHARACTERS));
        let url = self.url.as_deref().filter(|url| url.len() <= URL_BYTES);
        let client = client()?;
        Ok(match format.unwrap_or_else(|| NotifyFormat::of(&webhook)) {
            NotifyFormat::Json => client.post(webhook).json(self),
            NotifyFormat::Ntfy => {
                webhook.query_pairs_mut().append_pair("title", &title).extend_pairs(url.map(|url| ("click", url)));
                client.post(webhook).header(CONTENT_TYPE, "text/plain; charset=utf-8").body(message)
            }
            NotifyFormat::Slack => {
                let text = format!("{title}\n{message}\n{}", url.unwrap_or_default());
                let text = text.trim_end().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                client.post(webhook).json(&json!({ "text": text, "mrkdwn": false }))
            }
            NotifyFormat::Discord => {
                let escape = |c| r"\*_~`|<>[]#@".contains(c).then_some('\\').into_iter().chain([c]);
                let [title, message] = [title, message].map(|text| text.chars().flat_map(escape).collect::<String>());
                let content =
                    format!("**{title}**\n{message}{}", url.map(|url| format!("\n<{url}>")).unwrap_or_default());
                client.post(webhook).json(&json!({ "content": content, "allowed_mentions": { "parse": [] } }))
            }
        })
    }
}

impl NotifyFormat {
    fn of(webhook: &Url) -> Self {
        let has = |name| webhook.host_str().unwrap_or_default().split('.').any(|label| label == name);
        let services =
            [("ntfy", Self::Ntfy), ("slack", Self::Slack), ("discord", Self::Discord), ("discordapp", Self::Discord)];
        services.into_iter().find(|(name, _)| has(*name)).map_or(Self::Json, |(_, format)| format)
    }
}

/// The operator chose the address, so it may be a private one. A redirect would take the notice elsewhere.
fn client() -> reqwest::Result<&'static Client> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    if let Some(client) = CLIENT.get() {
        return Ok(client);
    }
    let builder = Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).no_proxy();
    let client = builder.user_agent(concat!("novelsync/", env!("CARGO_PKG_VERSION"))).build()?;
    Ok(CLIENT.get_or_init(|| client))
}

fn shorten(text: &str, characters: usize) -> String {
    text.char_indices().nth(characters).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_service_gets_its_own_form_and_no_mentions() {
        let (title, message) = ("盐 <!channel> @everyone".into(), "1 new chapter: [A](b) & c".into());
        let notice = Notice { kind: "new_chapters".into(), title, message, url: Some("http://books.test/1".into()) };
        let sent = |webhook: &str| {
            let request = notice.request(webhook.parse().unwrap(), None).unwrap().build().unwrap();
            (request.url().clone(), String::from_utf8(request.body().unwrap().as_bytes().unwrap().into()).unwrap())
        };
        let body = |webhook| serde_json::from_str::<serde_json::Value>(&sent(webhook).1).unwrap();
        let (url, text) = sent("https://ntfy.test/books?auth=x");
        assert_eq!(
            url.query_pairs().map(|(_, value)| value).collect::<Vec<_>>(),
            ["x", &notice.title, "http://books.test/1"]
        );
        assert_eq!(text, notice.message);
        let slack = "盐 &lt;!channel&gt; @everyone\n1 new chapter: [A](b) &amp; c\nhttp://books.test/1";
        assert_eq!(body("https://hooks.slack.test/a"), json!({ "text": slack, "mrkdwn": false }));
        let discord = "**盐 \\<!channel\\> \\@everyone**\n1 new chapter: \\[A\\](b) & c\n<http://books.test/1>";
        assert_eq!(body("https://discord.test/a"), json!({ "content": discord, "allowed_mentions": { "parse": [] } }));
        assert_eq!(body("https://other.test/slack"), json!(notice));
    }
}
