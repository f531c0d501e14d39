//! A fetch, from robots.txt to the end of its redirects.

use std::time::{Duration, Instant};

use reqwest::StatusCode;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{CONTENT_TYPE, SET_COOKIE};
use robotxt::Robots;
use url::Url;

use crate::hosts::{Host, Hosts};
use crate::transport::{AGENT, Answer, Transport};
use crate::{Error, Pause, Request, Response, Settings, Validators, host_of};

const MAX_REDIRECTS: usize = 10;
const LONGEST_CRAWL_DELAY: Duration = Duration::from_secs(600);

/// Sets the pace of requests. Hosts are named as by [`host_of`].
pub trait Gate: Sync {
    /// Returns when a request may go to `host`, at least `interval` after the last. It is asked before every
    /// request, redirects and robots.txt included, and answers [`Error::Paused`] during a pause.
    fn admit(&self, host: &str, interval: Duration) -> impl Future<Output = Result<(), Error>> + Send;

    /// Tells everyone who shares the gate to leave `host` alone.
    fn pause(&self, host: &str, pause: Pause) -> impl Future<Output = Result<(), Error>> + Send;
}

/// An HTTP client for other people's sites.
pub struct Fetcher {
    transport: Transport,
    hosts: Hosts,
}

impl Fetcher {
    /// Opens nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self { hosts: Hosts::new(settings.connections.get() as usize), transport: Transport::new(settings) }
    }

    /// The settings that it was given.
    pub fn settings(&self) -> &Settings {
        &self.transport.settings
    }

    /// Refuses a URL that can be seen to be out of bounds without any network.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        self.transport.guard.check_url(url)
    }

    /// The time between requests to the host of `url`: the longest of the configured one, the site rule's `delay`
    /// and the crawl delay of robots.txt, once that has been read. Where the rate is set to unlimited, there is none.
    pub fn interval(&self, url: &Url, delay: Duration) -> Duration {
        let configured = self.settings().interval(url);
        if configured.is_zero() {
            return configured;
        }
        let crawl_delay = self.hosts.of(url).robots.get().and_then(Robots::crawl_delay).unwrap_or_default();
        configured.max(delay.max(crawl_delay).min(LONGEST_CRAWL_DELAY))
    }

    /// Fetches a page or an image. Only the caller can tell a page from a refusal with status 200, so it reports
    /// which it was, with [`Self::served`] or [`Self::throttled`].
    pub async fn fetch(&self, request: &Request, gate: &impl Gate) -> Result<Response, Error> {
        let megabytes = self.settings().max_megabytes.get();
        let mut hop = request.clone();
        // Some sites set a cookie and redirect to check it.
        let jar = Jar::default();
        let mut permanent = None;
        for _ in 0..=MAX_REDIRECTS {
            self.check(&hop.url)?;
            // Credentials in a link would be sent, and would show in reports. Neither call fails on an HTTP URL.
            let _ = (hop.url.set_username(""), hop.url.set_password(None));
            let host = self.hosts.of(&hop.url);
            if !host.robots.get_or_try_init(|| self.read_robots(&hop, gate)).await?.is_url_allowed(&hop.url) {
                return Err(Error::Forbidden);
            }
            let cookies = self.cookies(request, &hop.url, &jar);
            let answer = self.send(&host, &hop, &cookies, (megabytes as usize) << 20, gate).await?;
            let Some(target) = answer.redirect(&hop.url)? else {
                let unchanged = answer.status == StatusCode::NOT_MODIFIED && hop.validators != Validators::default();
                return match answer.status {
                    _ if answer.cut => Err(Error::TooLarge(megabytes)),
                    status if !status.is_success() && !unchanged => Err(Error::Status(status)),
                    _ => Ok(Response {
                        url: hop.url,
                        moved: permanent == Some(true),
                        unchanged,
                        content_type: answer.header(CONTENT_TYPE).map(str::to_owned),
                        validators: answer.validators(),
                        body: answer.body,
                    }),
                };
            };
            jar.set_cookies(&mut answer.headers.get_all(SET_COOKIE).iter(), &hop.url);
            permanent = Some(permanent != Some(false) && matches!(answer.status.as_u16(), 301 | 308));
            hop.form = hop.form.filter(|_| matches!(answer.status.as_u16(), 307 | 308));
            // They describe the page that was asked for, not this other one.
            hop.validators = Validators::default();
            hop.url = target;
        }
        Err(Error::TooManyRedirects(MAX_REDIRECTS))
    }

    /// Notes that the host of `url` served a real page, so its next throttle starts with a short pause again.
    pub fn served(&self, url: &Url) {
        self.hosts.of(url).throttles().reset();
    }

    /// Pauses the host of `url` for as long as it `asked`, or for a guess. Returns the error to pass on.
    pub async fn throttled(&self, url: &Url, asked: Option<Duration>, gate: &impl Gate) -> Error {
        let pause = self.hosts.of(url).throttles().add(asked, Instant::now());
        gate.pause(host_of(url), pause).await.err().unwrap_or(Error::Throttled(pause))
    }

    async fn send(
        &self,
        host: &Host,
        request: &Request,
        cookies: &str,
        most: usize,
        gate: &impl Gate,
    ) -> Result<Answer, Error> {
        let unpaused = || host.throttles().paused(Instant::now()).map_or(Ok(()), |left| Err(Error::Paused(left)));
        // Whatever takes time comes before the gate, or requests would reach the site closer than they left it.
        self.transport.client()?;
        let _connection = host.connections.acquire().await;
        unpaused()?;
        gate.admit(host_of(&request.url), self.interval(&request.url, request.delay)).await?;
        unpaused()?;
        let answer = self.transport.send(request, cookies, most).await?;
        if answer.is_throttle() {
            return Err(self.throttled(&request.url, answer.retry_after(), gate).await);
        }
        Ok(answer)
    }

    /// As in RFC 9309, a missing file allows everything and a failing server nothing.
    async fn read_robots(&self, page: &Request, gate: &impl Gate) -> Result<Robots, Error> {
        let mut hop = Request { delay: page.delay, ..Request::get(page.url.clone()) };
        hop.url.set_path("/robots.txt");
        hop.url.set_query(None);
        for _ in 0..=MAX_REDIRECTS {
            self.check(&hop.url)?;
            if self.settings().proxy.is_some() {
                self.transport.guard.check_proxied(&hop.url).await?;
            }
            let answer = self.send(&self.hosts.of(&hop.url), &hop, "", robotxt::BYTE_LIMIT, gate).await?;
            match answer.redirect(&hop.url)? {
                Some(target) => hop.url = target,
                None if answer.status.is_server_error() => return Err(Error::RobotsUnavailable(answer.status)),
                None => return Ok(Robots::parse(&answer.body, AGENT)),
            }
        }
        Ok(Robots::allow_all())
    }

    /// The user's cookies go to their own host alone, and never from HTTPS down to HTTP.
    fn cookies(&self, first: &Request, url: &Url, jar: &Jar) -> String {
        let downgraded = first.url.scheme() == "https" && url.scheme() != "https";
        let users = self.settings().host(url).and_then(|host| host.cookies.as_ref()).filter(|_| !downgraded);
        let rules = first.cookie.as_deref().filter(|_| host_of(url) == host_of(&first.url));
        let sites = jar.cookies(url);
        let all = [users.map(|secret| secret.expose()), rules, sites.as_ref().and_then(|value| value.to_str().ok())];
        all.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}
