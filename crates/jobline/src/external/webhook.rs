//! Calling a URL as a job.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, Url, redirect};

use super::settings::Private;
use super::{explained, facts, succeeded, too_much_output};
use crate::{Error, JobResult, MAX_RESULT, Outcome, Result, Run};

/// How much of a refusal's body goes into the job's error.
const KEPT_REFUSAL: usize = 2 << 10;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// A redirect would take the payload and the headers to a place that the configuration does not name.
static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
    let agent = concat!("jobline/", env!("CARGO_PKG_VERSION"));
    Client::builder().user_agent(agent).redirect(redirect::Policy::none()).no_proxy().build()
});

#[derive(Debug, PartialEq)]
pub(super) struct Webhook {
    pub(super) url: Private,
    headers: HeaderMap,
}

impl Webhook {
    pub fn new(url: Private, extra: &BTreeMap<String, Private>) -> Result<Self> {
        if !Url::parse(url.expose()).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Error::Invalid("`webhook` must be a URL that starts with http:// or https://".into()));
        }
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in extra {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose().trim()).ok());
            let (name, mut value) =
                header.ok_or_else(|| Error::Invalid(format!("the header {name:?} is not valid")))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { url, headers })
    }

    pub async fn call(&self, run: &Run, input: Vec<u8>) -> JobResult {
        let request = CLIENT.as_ref()?.post(self.url.expose()).headers(self.headers.clone()).body(input);
        let request =
            facts(run).fold(request, |request, (name, value)| request.header(format!("jobline-{name}"), value));
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let (status, after) = (response.status(), retry_after(response.headers()));
        if status.is_success() {
            let body = read(response, MAX_RESULT + 1).await?;
            return Ok(if body.len() > MAX_RESULT { too_much_output() } else { succeeded(&body) });
        }
        let refusal = read(response, KEPT_REFUSAL).await.unwrap_or_default();
        let error = explained(format!("the webhook answered {status}"), &refusal);
        match status.as_u16() {
            408 | 425 | 429 | 500.. if after.is_some() => Ok(Outcome::Retry { error, after }),
            408 | 425 | 429 | 500.. => Err(error.into()),
            _ => Ok(Outcome::GiveUp(error)),
        }
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_WAIT))
}

/// The first `most` bytes of the body.
async fn read(mut response: Response, most: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < most
        && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)?
    {
        body.extend(&chunk[..chunk.len().min(most - body.len())]);
    }
    Ok(body)
}
