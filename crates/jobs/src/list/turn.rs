//! What a job does once its page of a list is saved.

use jobline::{JobId, NewJob};
use library::NovelId;
use serde::{Deserialize, Serialize};

use super::{Listing, Page, Pass, fingerprint};
use crate::App;
use crate::steps::{ChapterList, StoreList};
use crate::trouble::Trouble;

/// A page's place in a pass.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub task: JobId,
    pub novel: NovelId,
    pub pass: Pass,
    pub number: i64,
    /// The last of the pages that were announced together with this one. It alone may announce more.
    last: i64,
    /// The fingerprints of the pages that led here, which show when a list runs in a circle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    trail: Vec<u64>,
}

impl Turn {
    pub fn first(task: JobId, novel: NovelId, pass: Pass) -> Self {
        Self { task, novel, pass, number: 0, last: 0, trail: Vec::new() }
    }

    pub async fn save(&self, app: &App, page: &Page) -> Result<(), Trouble> {
        // This machine's clock may be behind the one that began the pass.
        page.save(app, self.novel, self.number, app.library.now().max(library::Time(self.pass.since))).await
    }

    /// The jobs that follow from this page: for more pages, or to store the list if no page is outstanding.
    pub async fn next_steps(&self, app: &App, page: Page) -> Result<Vec<NewJob>, Trouble> {
        let pages = self.further_pages(app, page).await?;
        if !pages.is_empty() {
            return Ok(pages);
        }
        // The last page usually ends last, so this spares most jobs from loading them all.
        if !app.library.list_page(self.novel, self.last).await?.is_some_and(|last| self.pass.covers(&last)) {
            return Ok(Vec::new());
        }
        let listing = Listing::load(app, self.novel, &self.pass).await?;
        if listing.outstanding || listing.is_empty() {
            return Ok(Vec::new());
        }
        // Pages that end together all get here. The key lets one through, and another once a failed page is mended.
        let key = format!("{}:list:{}:{}:{}", self.task, self.pass.since, listing.end, listing.gaps.len());
        let store = NewJob::from(StoreList { novel: self.novel, pass: self.pass });
        Ok(vec![store.idempotency_key(key).uncounted()])
    }

    /// Walks on through pages that are cached, and gives jobs for those that are not.
    async fn further_pages(&self, app: &App, page: Page) -> Result<Vec<NewJob>, Trouble> {
        let (mut jobs, mut trail) = (Vec::new(), self.trail.clone());
        let mut announcer = (self.number == self.last).then_some((self.number, page));
        while let Some((number, page)) = announcer.take() {
            let print = fingerprint(Vec::from_iter(page.list.chapters.iter().map(|chapter| &chapter.url)));
            match page.is_excerpt() {
                true => trail.clear(),
                false if page.list.chapters.is_empty() => {}
                false if trail.contains(&print) => break,
                false => trail.push(print),
            }
            let (further, _) = page.further(number, &app.settings);
            let last = number + further.len() as i64;
            for (request, number) in further.iter().zip(number + 1..) {
                let cached = Page::cached(app, self.novel, number, &self.pass).await?;
                match cached.filter(|page| page.answers(request)) {
                    Some(page) if number == last => announcer = Some((number, page)),
                    Some(_) => {}
                    None => {
                        let trail = if number == last { trail.clone() } else { Vec::new() };
                        let job = ChapterList { turn: Self { number, last, trail, ..*self }, request: request.clone() };
                        jobs.push(app.fetching(job, &request.url, None).uncounted());
                    }
                }
            }
        }
        Ok(jobs)
    }
}
