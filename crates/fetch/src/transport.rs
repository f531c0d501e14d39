//! One request and its answer, bounded in time and size.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap, HeaderName};
use reqwest::{Client, Proxy, StatusCode, redirect};
use url::Url;

use crate::guard::Guard;
use crate::{Error, Request, Settings, Validators};

pub(crate) const AGENT: &str = "novelsync";
const USER_AGENT: &str = concat!("novelsync/", env!("CARGO_PKG_VERSION"), " (web novel downloader)");
/// Short, so that following a thousand sites does not hold a thousand sockets.
const IDLE_CONNECTION: Duration = Duration::from_secs(10);

pub(crate) struct Transport {
    pub settings: Settings,
    pub guard: Guard,
    /// Built on first use, since loading the system's certificates would slow down commands that fetch nothing.
    client: OnceLock<Result<Client, Error>>,
}

/// An answer of any status. Only a successful one has its body read.
pub(crate) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Whether the body stops at the limit rather than at its end.
    pub cut: bool,
}

impl Transport {
    pub fn new(settings: Settings) -> Self {
        Self { guard: Guard::new(&settings.allow_private), settings, client: OnceLock::new() }
    }

    pub fn client(&self) -> Result<&Client, Error> {
        self.client.get_or_init(|| self.build_client()).as_ref().map_err(Clone::clone)
    }

    fn build_client(&self) -> Result<Client, Error> {
        let silence = Duration::from_secs(self.settings.timeout.get().into());
        let client = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .read_timeout(silence)
            .timeout(silence * 2)
            .pool_idle_timeout(IDLE_CONNECTION)
            .no_proxy();
        let client = match &self.settings.proxy {
            // The only name that is looked up here is then the proxy's, which may well be private.
            Some(proxy) => client.proxy(Proxy::all(proxy.expose())?),
            None => client.dns_resolver(self.guard.clone()),
        };
        Ok(client.build()?)
    }

    pub async fn send(&self, request: &Request, cookies: &str, most: usize) -> Result<Answer, Error> {
        let (client, url) = (self.client()?, request.url.clone());
        let mut call = match &request.form {
            Some(fields) => client.post(url).form(fields),
            None => client.get(url),
        };
        let referer = request.referer.as_ref().map(|page| page.origin().ascii_serialization() + "/");
        for (name, value) in [
            (header::COOKIE, Some(cookies).filter(|cookies| !cookies.is_empty())),
            (header::REFERER, referer.as_deref()),
            (header::IF_NONE_MATCH, request.validators.etag.as_deref()),
            (header::IF_MODIFIED_SINCE, request.validators.last_modified.as_deref()),
        ] {
            if let Some(value) = value {
                call = call.header(name, value);
            }
        }
        let mut response = call.send().await?;
        let mut body = Vec::with_capacity(most.min(response.content_length().unwrap_or(0) as usize));
        while response.status().is_success() && body.len() <= most {
            let Some(chunk) = response.chunk().await? else { break };
            body.extend_from_slice(&chunk);
        }
        let headers = std::mem::take(response.headers_mut());
        Ok(Answer { status: response.status(), headers, cut: body.len() > most, body })
    }
}

impl Answer {
    pub fn header(&self, name: HeaderName) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok().map(str::trim)
    }

    pub fn is_throttle(&self) -> bool {
        let refusal = self.status.is_client_error() || self.status.is_server_error();
        matches!(self.status.as_u16(), 429 | 503 | 509) || (refusal && self.retry_after().is_some())
    }

    /// A date is measured against the site's own clock, which may differ from ours.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header(header::RETRY_AFTER)?;
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let now = self.date(header::DATE).unwrap_or_else(SystemTime::now);
        self.date(header::RETRY_AFTER)?.duration_since(now).ok()
    }

    /// `Last-Modified` counts whole seconds, so it cannot tell apart two versions from the second of the answer.
    pub fn validators(&self) -> Validators {
        let settled = self.date(header::LAST_MODIFIED) < self.date(header::DATE);
        Validators {
            etag: self.header(header::ETAG).map(str::to_owned),
            last_modified: self.header(header::LAST_MODIFIED).filter(|_| settled).map(str::to_owned),
        }
    }

    pub fn redirect(&self, from: &Url) -> Result<Option<Url>, Error> {
        let redirects = matches!(self.status.as_u16(), 301..=303 | 307 | 308);
        let target = self.header(header::LOCATION).filter(|_| redirects).map(|target| from.join(target));
        target.transpose().map_err(|cause| Error::BadLink(format!("its redirect is not valid: {cause}")))
    }

    fn date(&self, name: HeaderName) -> Option<SystemTime> {
        httpdate::parse_http_date(self.header(name)?).ok()
    }
}
