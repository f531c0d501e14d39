//! The `[sync]` section of the configuration.

use std::num::NonZeroU32;

use fetch::Request;
use serde::Deserialize;
use sources::Rules;
use url::Url;

/// Seconds before each retry.
pub(crate) const RETRIES: [u32; 4] = [2, 60, 300, 1800];

/// How to sync.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Seconds before each retry of a page.
    pub retries: Vec<u32>,
    /// Tasks that run at once on one host.
    pub tasks_per_host: NonZeroU32,
    /// Tasks that run at once in all.
    pub tasks: NonZeroU32,
    /// The most pages of one chapter list.
    pub max_list_pages: NonZeroU32,
    /// The most chapters of one book.
    pub max_chapters: NonZeroU32,
    /// Whether the user is of age, so that sites which ask may be told so.
    pub confirm_age: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retries: RETRIES.into(),
            tasks_per_host: const { NonZeroU32::new(5).unwrap() },
            tasks: const { NonZeroU32::new(1000).unwrap() },
            max_list_pages: const { NonZeroU32::new(2000).unwrap() },
            max_chapters: const { NonZeroU32::new(library::MAX_CHAPTERS as u32).unwrap() },
            confirm_age: false,
        }
    }
}

impl Settings {
    /// A GET, with what the site's rule calls for.
    pub fn request(&self, rules: &Rules, url: &Url) -> Request {
        let site = rules.site(url);
        let cookie = site.age_cookie.filter(|_| self.confirm_age);
        Request { cookie, delay: site.delay.unwrap_or_default(), ..Request::get(url.clone()) }
    }

    pub(crate) fn too_many_chapters(&self) -> String {
        format!("the book is longer than the limit of {} chapters (`sync.max_chapters`)", self.max_chapters)
    }
}
