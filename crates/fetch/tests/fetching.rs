//! The fetcher against loopback sites.

use std::sync::Mutex;
use std::time::Duration;

use fetch::{Error, Fetcher, Gate, HostSettings, Pause, Request, Response, Secret, Settings};
use testsite::{Reply, Site};

/// Admits everything, and notes what it was asked.
#[derive(Default)]
struct Notes {
    intervals: Mutex<Vec<Duration>>,
    pauses: Mutex<Vec<Pause>>,
}

impl Gate for Notes {
    async fn admit(&self, _: &str, interval: Duration) -> Result<(), Error> {
        self.intervals.lock().unwrap().push(interval);
        Ok(())
    }

    async fn pause(&self, _: &str, pause: Pause) -> Result<(), Error> {
        self.pauses.lock().unwrap().push(pause);
        Ok(())
    }
}

fn loopback() -> Settings {
    Settings { allow_private: vec!["127.0.0.1/32".parse().unwrap()], ..Settings::default() }
}

fn get(url: &str) -> Request {
    Request::get(url.parse().unwrap())
}

async fn fetch(settings: Settings, request: Request) -> Result<Response, Error> {
    Fetcher::new(settings).fetch(&request, &Notes::default()).await
}

#[tokio::test]
async fn every_request_passes_the_gate_and_robots_txt_is_read_once() {
    let site = Site::start().await;
    site.page("/robots.txt", "User-agent: *\nDisallow: /secret\nCrawl-delay: 3");
    site.set("/old", Reply::redirect(301, "/new"));
    site.set("/sly", Reply::redirect(302, "/secret"));
    site.page("/new", "here");
    let (fetcher, gate) = (Fetcher::new(loopback()), Notes::default());

    let page = fetcher.fetch(&get(&site.url("/old")), &gate).await.unwrap();
    assert_eq!((page.url.path(), page.moved, &*page.body), ("/new", true, &b"here"[..]));
    assert!(matches!(fetcher.fetch(&get(&site.url("/sly")), &gate).await, Err(Error::Forbidden)));
    assert_eq!(*gate.intervals.lock().unwrap(), [1, 3, 3, 3].map(Duration::from_secs));
    assert_eq!(site.requests().len(), 4);
    assert!(site.requests().iter().all(|seen| seen.header("user-agent").unwrap().starts_with("novelsync/")));
}

#[tokio::test]
async fn nothing_is_fetched_while_robots_txt_fails() {
    let site = Site::start().await;
    site.script("/robots.txt", [Reply::status(500)]);
    site.page("/", "here");
    let (fetcher, request) = (Fetcher::new(loopback()), get(&site.url("/")));
    assert!(!fetcher.fetch(&request, &Notes::default()).await.unwrap_err().is_permanent());
    assert_eq!(site.hits("/"), 0);
    assert!(fetcher.fetch(&request, &Notes::default()).await.is_ok());
}

#[tokio::test]
async fn a_private_address_is_refused_as_a_literal_a_name_and_a_redirect() {
    let (site, other) = (Site::start().await, Site::start_at("127.0.0.2:0".parse().unwrap()).await.unwrap());
    for url in [site.url("/"), site.url("/").replace("127.0.0.1", "localhost")] {
        assert!(matches!(fetch(Settings::default(), get(&url)).await, Err(Error::Private(_))));
    }
    assert!(site.requests().is_empty());
    site.set("/", Reply::redirect(302, &other.url("/")));
    assert!(matches!(fetch(loopback(), get(&site.url("/"))).await, Err(Error::Private(_))));
    assert!(other.requests().is_empty());
}

#[tokio::test]
async fn a_throttle_pauses_the_host() {
    let dated = Reply::status(503)
        .header("date", "Mon, 01 Jan 2001 00:00:00 GMT")
        .header("retry-after", "Mon, 01 Jan 2001 00:05:00 GMT");
    for (reply, seconds, asked) in
        [(Reply::retry_after(3600), 3600, true), (dated, 300, true), (Reply::status(509), 2, false)]
    {
        let site = Site::start().await;
        site.set("/", reply);
        let (fetcher, gate, request) = (Fetcher::new(loopback()), Notes::default(), get(&site.url("/")));
        assert!(matches!(fetcher.fetch(&request, &gate).await, Err(Error::Throttled(_))));
        assert_eq!(*gate.pauses.lock().unwrap(), [Pause { length: Duration::from_secs(seconds), asked }]);
        assert!(!asked || matches!(fetcher.fetch(&request, &gate).await, Err(Error::Paused(_))));
        assert_eq!(site.hits("/"), 1);
    }
}

#[tokio::test]
async fn endless_answers_end_at_a_named_limit() {
    let site = Site::start().await;
    site.set("/loop", Reply::redirect(302, "/loop"));
    site.set("/flood", Reply::html("a".repeat(1 << 16)).endless(Duration::ZERO));
    site.set("/drip", Reply::html("a").endless(Duration::from_millis(100)));
    site.set("/silent", Reply::silence());
    let one = 1.try_into().unwrap();
    for (path, settings, limit) in [
        ("/loop", loopback(), "limit of 10 times"),
        ("/flood", Settings { max_megabytes: one, ..loopback() }, "limit of 1 MB"),
        ("/drip", Settings { timeout: one, ..loopback() }, "fetch.timeout"),
        ("/silent", Settings { timeout: one, ..loopback() }, "fetch.timeout"),
    ] {
        let message = fetch(settings, get(&site.url(path))).await.unwrap_err().to_string();
        assert!(message.contains(limit), "{path}: {message}");
    }
}

#[tokio::test]
async fn cookies_stay_with_their_host() {
    let (site, other) = (Site::start().await, Site::start_at("127.0.0.2:0".parse().unwrap()).await.unwrap());
    site.set("/", Reply::redirect(302, "/check").header("set-cookie", "seen=1"));
    site.set("/check", Reply::redirect(302, &other.url("/")));
    other.page("/", "here");
    let own = HostSettings { cookies: Some(Secret::new("session=mine")), ..HostSettings::default() };
    let allow_private = vec!["127.0.0.0/8".parse().unwrap()];
    let settings = Settings { hosts: [("127.0.0.1".into(), own)].into(), allow_private, ..loopback() };
    assert!(!format!("{settings:?}").contains("mine"));

    fetch(settings, Request { cookie: Some("adult=yes".into()), ..get(&site.url("/")) }).await.unwrap();
    assert_eq!(site.requests()[2].header("cookie"), Some("session=mine; adult=yes; seen=1"));
    assert!(other.requests().iter().all(|seen| seen.header("cookie").is_none()));
}

#[tokio::test]
async fn validators_tell_an_unchanged_page() {
    let site = Site::start().await;
    site.set("/", Reply::html("first").tagged());
    let validators = fetch(loopback(), get(&site.url("/"))).await.unwrap().validators;
    let again = Request { validators, ..get(&site.url("/")) };
    assert!(fetch(loopback(), again.clone()).await.unwrap().unchanged);
    site.set("/", Reply::html("second").tagged());
    assert_eq!(fetch(loopback(), again).await.unwrap().body, b"second");
}

#[tokio::test]
async fn a_form_is_posted_through_a_proxy_on_loopback() {
    let proxy = Site::start().await;
    proxy.page("/list", "here");
    let settings = Settings {
        proxy: Some(Secret::new(&proxy.url(""))),
        // With everything allowed, the name is not looked up here.
        allow_private: ["0.0.0.0/0", "::/0"].map(|range| range.parse().unwrap()).into(),
        ..Settings::default()
    };
    let form = Some(vec![("book".into(), "a&b".into())]);
    fetch(settings, Request { form, ..get("http://novels.invalid/list") }).await.unwrap();
    let seen = &proxy.requests()[1];
    assert_eq!((&*seen.method, &*seen.body, seen.header("host")), ("POST", "book=a%26b", Some("novels.invalid")));
}
