//! A notice as the request that each service expects.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::Notice;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Together with a URL, these fit Discord's 2,000 characters, even when each is escaped.
const TITLE_CHARACTERS: usize = 150;
const MESSAGE_CHARACTERS: usize = 600;
const URL_BYTES: usize = 450;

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

impl Notice {
    /// A site's words must not become a mention, a link or markup in a chat.
    pub(super) fn request(&self, mut webhook: Url, format: Option<NotifyFormat>) -> reqwest::Result<RequestBuilder> {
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
