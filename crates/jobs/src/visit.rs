//! Fetching and reading pages, within one attempt at a job.

use std::sync::Arc;

use fetch::{Request, Response};
use jobline::Run;
use sources::{Page, Remedy, Report, Rules};
use url::Url;

use crate::App;
use crate::pace::Pace;
use crate::trouble::Trouble;

/// Reading a larger page would hold up the other tasks of its thread.
const QUICK_PAGE: usize = 128 << 10;

pub(crate) struct Visit<'a> {
    pub app: &'a App,
    pub run: &'a Run,
    pub rules: Arc<Rules>,
    pace: Pace<'a>,
}

impl<'a> Visit<'a> {
    pub fn new(app: &'a App, run: &'a Run) -> Self {
        Self { app, run, rules: app.rules.current(), pace: Pace::new(run) }
    }

    pub fn request(&self, url: &Url) -> Request {
        self.app.settings.request(&self.rules, url)
    }

    pub async fn fetch(&self, request: &Request) -> Result<Response, Trouble> {
        Ok(self.app.fetcher.fetch(request, &self.pace).await?)
    }

    /// Gives what `read` makes of a page, unless its report forbids using that.
    pub async fn read<T: Send + 'static>(
        &self,
        response: Response,
        read: impl FnOnce(&Rules, Page) -> (T, Report) + Send + 'static,
    ) -> Result<(T, Report), Trouble> {
        let (url, rules) = (response.url.clone(), self.rules.clone());
        // Under a rate, even a small page would delay some request that has its permit, and so bring it near the next.
        let quick = response.body.len() <= QUICK_PAGE && self.app.fetcher.settings().interval(&url).is_zero();
        let work = move || {
            let content_type = response.content_type.as_deref().unwrap_or_default();
            read(&rules, Page { url: &response.url, content_type, body: &response.body })
        };
        let (found, report) = if quick { work() } else { tokio::task::spawn_blocking(work).await? };
        match report.blocker() {
            Some(problem) if problem.kind.remedy() == Remedy::BackOff => {
                Err(self.app.fetcher.throttled(&url, None, &self.pace).await.into())
            }
            Some(problem) => Err(problem.clone().into()),
            None => {
                self.app.fetcher.served(&url);
                Ok((found, report))
            }
        }
    }
}
