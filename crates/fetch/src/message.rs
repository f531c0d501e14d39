//! Requests and their answers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

/// What to fetch.
#[derive(Debug, Clone)]
pub struct Request {
    /// Where.
    pub url: Url,
    /// Fields that make this a form POST.
    pub form: Option<Vec<(String, String)>>,
    /// The page that linked here. Image hosts often require it.
    pub referer: Option<Url>,
    /// A cookie that the site's rule calls for. It goes to the host of `url` alone.
    pub cookie: Option<String>,
    /// What the last answer gave, to learn whether the page has changed.
    pub validators: Validators,
    /// The time between requests that the site's rule calls for.
    pub delay: Duration,
}

impl Request {
    /// A plain GET.
    pub fn get(url: Url) -> Self {
        Self { url, form: None, referer: None, cookie: None, validators: Validators::default(), delay: Duration::ZERO }
    }
}

/// The marks of one version of a page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    /// The `ETag` header.
    pub etag: Option<String>,
    /// The `Last-Modified` header.
    pub last_modified: Option<String>,
}

/// A page or an image.
#[derive(Debug, Clone)]
pub struct Response {
    /// Where the redirects ended.
    pub url: Url,
    /// Whether there were redirects, and all were permanent.
    pub moved: bool,
    /// Whether the page is as the request's validators describe it. The body is then empty.
    pub unchanged: bool,
    /// The `Content-Type` header.
    pub content_type: Option<String>,
    /// The marks of this version.
    pub validators: Validators,
    /// The bytes, decompressed but not decoded.
    pub body: Vec<u8>,
}
