//! Which URLs mean the same page, the same site, or the next page of the same thing.

use url::Url;

/// Host prefixes under which a site serves the same books.
const EDITIONS: [&str; 5] = ["www.", "m.", "wap.", "mobile.", "sp."];
/// Query keys that number the pages of a list or a chapter.
const PAGE_KEYS: [&str; 9] = ["page", "p", "pg", "pn", "paged", "pageno", "pagenum", "page_no", "toc"];

/// A link's target, if it is a web address. It has no fragment.
pub fn resolve(base: &Url, href: &str) -> Option<Url> {
    if href.is_empty() || href.starts_with('#') {
        return None;
    }
    let mut url = base.join(href).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_fragment(None);
    Some(url)
}

fn is_tracking(key: &str) -> bool {
    key.starts_with("utm_")
        || matches!(
            key,
            "fbclid" | "gclid" | "msclkid" | "yclid" | "igshid" | "mc_cid" | "mc_eid" | "spm" | "ref" | "_ga"
        )
}

/// The query's `key=value` pairs as written, without those for tracking.
fn parameters(url: &Url) -> impl Iterator<Item = &str> {
    let pairs = url.query().unwrap_or_default().split('&');
    pairs.filter(|pair| !pair.is_empty() && !is_tracking(pair.split('=').next().unwrap_or(pair)))
}

/// The URL without its fragment and tracking parameters.
pub fn clean(url: &Url) -> Url {
    let (mut clean, query) = (url.clone(), parameters(url).collect::<Vec<_>>().join("&"));
    clean.set_fragment(None);
    clean.set_query(Some(&*query).filter(|query| !query.is_empty()));
    clean
}

/// The host without a desktop or mobile prefix.
pub fn site(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    EDITIONS.iter().find_map(|prefix| host.strip_prefix(prefix).filter(|rest| rest.contains('.'))).unwrap_or(host)
}

/// The label that names the site: `example` in `tw.example.co.jp`. An IP address is its own name.
pub fn site_name(url: &Url) -> &str {
    let Some(domain) = url.domain() else { return url.host_str().unwrap_or_default() };
    let mut labels = domain.rsplit('.').skip(1);
    labels.find(|label| !matches!(*label, "co" | "com" | "net" | "org" | "ne" | "or" | "gr" | "ac")).unwrap_or(domain)
}

pub fn same_site(one: &Url, other: &Url) -> bool {
    site_name(one) == site_name(other)
}

fn bare_path(url: &Url) -> &str {
    let path = url.path();
    let index =
        ["/index.html", "/index.htm", "/index.php", "/index.shtml"].iter().find_map(|name| path.strip_suffix(name));
    index.unwrap_or(path).trim_end_matches('/')
}

/// What tells a page from the others of its site: the path and the sorted query.
pub fn page_key(url: &Url) -> String {
    let mut query: Vec<&str> = parameters(url).collect();
    query.sort_unstable();
    let path = Some(bare_path(url)).filter(|path| !path.is_empty()).unwrap_or("/");
    if query.is_empty() { path.to_owned() } else { format!("{path}?{}", query.join("&")) }
}

pub fn same_page(one: &Url, other: &Url) -> bool {
    bare_path(one) == bare_path(other) && same_site(one, other) && page_key(one) == page_key(other)
}

/// The path without an extension.
pub fn stem(url: &Url) -> &str {
    let path = bare_path(url);
    path.rsplit_once('.')
        .filter(|(_, extension)| extension.chars().all(|c| c.is_ascii_alphabetic()))
        .map_or(path, |parts| parts.0)
}

/// Whether `page` is filed under `url`, as `/b/7/1.html` is under `/b/7/` and `/b/7.html`.
pub fn is_above(url: &Url, page: &Url) -> bool {
    url.query().is_none() && page.path().strip_prefix(stem(url)).is_some_and(|rest| rest.starts_with('/'))
}

/// The ways to read a URL as a page of something.
pub struct Paging {
    /// What is paged.
    pub whole: String,
    pub number: u64,
    /// Whether the URL says "page" outright. `/12/2` and `/12_2` may as well be a second chapter.
    pub explicit: bool,
    /// What stands between the whole and a number that is not explicit.
    pub separator: Option<char>,
}

/// Reads a trailing `?page=2`, `/page/2`, `index_2`, `_2`, `-2` or `/2` as a page number.
pub fn paging(url: &Url) -> Option<Paging> {
    let number_in = |pair: &str| {
        let (key, value) = pair.split_once('=')?;
        value.parse::<u32>().ok().filter(|_| PAGE_KEYS.contains(&&*key.to_ascii_lowercase()))
    };
    if let Some(number) = parameters(url).find_map(number_in) {
        let whole = whole(stem(url), parameters(url).filter(|pair| number_in(pair).is_none()));
        return Some(Paging { whole, number: number.into(), explicit: true, separator: None });
    }
    let path = stem(url);
    let front = path.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = path[front.len()..].parse::<u32>().ok()?.into();
    let trimmed = front.strip_suffix(['_', '-', '/']);
    let named = ["/page", "-page", "_page", "/index", "/p", "_p"]
        .iter()
        .find_map(|word| trimmed.unwrap_or(front).strip_suffix(word));
    let separator = front.chars().next_back().filter(|_| named.is_none());
    Some(Paging { whole: whole(named.or(trimmed)?, parameters(url)), number, explicit: named.is_some(), separator })
}

fn whole<'a>(stem: &'a str, parameters: impl Iterator<Item = &'a str>) -> String {
    let mut parts: Vec<&str> = parameters.collect();
    parts.sort_unstable();
    parts.push(stem);
    parts.join("&")
}

/// The [`Paging::whole`] of this URL's later pages, if it is a first page without a number.
pub fn whole_of(url: &Url) -> String {
    whole(stem(url), parameters(url))
}

/// If both are pages of one thing: the number of `current`, which is 1 if it has none, and the paging of `other`.
pub fn sibling_page(current: &Url, other: &Url) -> Option<(u64, Paging)> {
    let paged = paging(other).filter(|_| same_site(current, other))?;
    if paged.whole == whole_of(current) {
        return Some((1, paged));
    }
    paging(current).filter(|own| own.whole == paged.whole).map(|own| (own.number, paged))
}

/// The URLs from `first` to `last`, if they differ in one number and are at most `limit`.
pub fn series(first: &Url, last: &Url, limit: usize) -> Option<Vec<Url>> {
    let (first, last) = (first.as_str(), last.as_str());
    let shared = first.bytes().zip(last.bytes()).take_while(|(one, other)| one == other).count();
    let front = first.get(..shared)?.trim_end_matches(|c: char| c.is_ascii_digit());
    let split = |url: &str| {
        let rest = &url[front.len()..];
        let back = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[..rest.len() - back.len()];
        Some((digits.parse::<u64>().ok().filter(|_| !digits.starts_with('0'))?, back.to_owned()))
    };
    let ((from, back), (to, last_back)) = (split(first)?, split(last)?);
    let urls = (from..=to).take(limit).map(|number| Url::parse(&format!("{front}{number}{back}")).ok());
    (back == last_back && from < to).then(|| urls.collect()).flatten()
}
