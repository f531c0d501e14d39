//! What every template is given.

use std::borrow::Borrow;

use askama::Template;
use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::request::Parts;
use axum::response::Html;

use crate::Answer;
use crate::format;
use crate::web::Shared;

pub struct Page {
    /// Where the app has mounted the routes, without a slash at the end.
    pub root: String,
    /// The part of the path after `/dashboard/`.
    pub section: String,
    /// The name and address of the app's own pages.
    pub home: Option<(String, String)>,
    pub now: i64,
}

impl FromRequestParts<Shared> for Page {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, Shared(web): &Shared) -> Result<Self, Self::Rejection> {
        let path = parts.uri.path();
        let root = parts.extensions.get::<OriginalUri>().and_then(|whole| whole.path().strip_suffix(path));
        let (root, section) = (root.unwrap_or_default().into(), path.split('/').nth(2).unwrap_or_default().into());
        Ok(Self { root, section, home: web.home.clone(), now: web.queue.now() })
    }
}

impl Page {
    /// As in "3 min ago" or "in 20 s".
    pub fn when(&self, time: impl Borrow<i64>) -> String {
        match time.borrow() - self.now {
            -999..=999 => "now".into(),
            ahead @ 1000.. => format!("in {}", format::rough(ahead)),
            behind => format!("{} ago", format::rough(-behind)),
        }
    }
}

pub fn show(template: impl Template) -> Answer<Html<String>> {
    Ok(Html(template.render()?))
}
