//! Fetching one chapter, with all its pages and pictures.

use std::collections::HashSet;
use std::time::Duration;

use document::Document;
use fetch::Request;
use library::NovelId;
use sources::{ChapterPage, Listed};
use url::Url;

use crate::trouble::Trouble;
use crate::visit::Visit;

const MAX_PAGES: usize = 200;
/// Of all the pages of one chapter together.
const MAX_MEGABYTES: usize = 64;
const MAX_PICTURES: usize = 500;
/// After this many timeouts and the like, the other pictures of a chapter are not tried.
const MAX_PICTURE_FAULTS: usize = 3;
/// A chapter's text waits this long for a busy picture host, a few times.
const PICTURE_PATIENCE: Duration = Duration::from_secs(60);
const PICTURE_SNOOZES: u32 = 4;

pub(crate) struct Story {
    pub title: String,
    pub document: Document,
    pub next_chapter: Option<Url>,
    pub warnings: Vec<String>,
}

impl Visit<'_> {
    /// Fails unless every page of the chapter is read.
    pub async fn fetch_story(&self, novel: NovelId, url: &Url, title: &str, locked: bool) -> Result<Story, Trouble> {
        let listed = Listed { title: Some(title).filter(|title| !title.is_empty()), locked, is_later_page: false };
        let (mut page, mut bytes) = self.fetch_part(url, listed).await?;
        let mut story = Story {
            title: page.title.clone(),
            document: Document::default(),
            next_chapter: None,
            warnings: Vec::new(),
        };
        let mut seen = HashSet::from([url.clone()]);
        loop {
            story.warn(page.report.problems.into_iter().map(|problem| problem.message));
            story.document.append_page(page.document);
            story.next_chapter = page.next_chapter;
            let Some(next) = page.next_page.filter(|next| seen.insert(next.clone())) else { return Ok(story) };
            if self.is_another_chapter(novel, url, &next).await? {
                return Ok(story);
            }
            if seen.len() > MAX_PAGES || bytes > MAX_MEGABYTES << 20 {
                let limit = format!("the limit of {MAX_PAGES} pages or {MAX_MEGABYTES} MB");
                return Err(Trouble::Final(format!("the chapter is longer than {limit}")));
            }
            let (next, size) = self.fetch_part(&next, Listed { is_later_page: true, ..listed }).await?;
            (page, bytes) = (next, bytes + size);
        }
    }

    async fn fetch_part(&self, url: &Url, listed: Listed<'_>) -> Result<(ChapterPage, usize), Trouble> {
        let response = self.fetch(&self.request(url)).await?;
        let (size, Listed { title, locked, is_later_page }) = (response.body.len(), listed);
        let title = title.map(str::to_owned);
        let reading = self.read(response, move |rules, page| {
            let mut chapter = rules.read_chapter(page, Listed { title: title.as_deref(), locked, is_later_page });
            let report = std::mem::take(&mut chapter.report);
            (chapter, report)
        });
        let (page, report) = reading.await?;
        Ok((ChapterPage { report, ..page }, size))
    }

    async fn is_another_chapter(&self, novel: NovelId, own: &Url, next: &Url) -> Result<bool, Trouble> {
        let key = self.rules.chapter_key(next);
        Ok(key != self.rules.chapter_key(own) && self.app.library.lists(novel, &key).await?)
    }

    /// Stores the pictures that the novel lacks, and gives a warning for each that cannot be had.
    /// A fault that may pass fails the first attempt instead.
    pub async fn fetch_pictures(&self, novel: NovelId, page: &Url, urls: Vec<String>) -> Result<Vec<String>, Trouble> {
        if urls.is_empty() {
            return Ok(Vec::new());
        }
        let missing = self.app.library.missing_images(novel, urls).await?;
        let (mut warnings, mut faults) = (Vec::new(), 0);
        for (index, url) in missing.iter().enumerate() {
            if index == MAX_PICTURES || faults == MAX_PICTURE_FAULTS {
                let limit = format!("the limit of {MAX_PICTURES} pictures or {MAX_PICTURE_FAULTS} failed requests");
                warnings
                    .push(format!("{} more pictures are missing: the chapter reached {limit}", missing.len() - index));
                break;
            }
            let Err(trouble) = self.run.off_the_clock(self.fetch_picture(novel, page, url)).await else { continue };
            let worth_waiting = match trouble.snooze(self.run) {
                Some(wait) => wait <= PICTURE_PATIENCE && self.run.snoozes() < PICTURE_SNOOZES,
                None => !trouble.is_final() && self.run.attempt() == 1 && !self.app.settings.retries.is_empty(),
            };
            if worth_waiting || matches!(trouble, Trouble::Store(_)) {
                return Err(trouble);
            }
            faults += usize::from(!trouble.is_final());
            warnings.push(format!("the picture {} is missing: {trouble}", &url[..url.floor_char_boundary(200)]));
        }
        Ok(warnings)
    }

    async fn fetch_picture(&self, novel: NovelId, page: &Url, url: &str) -> Result<(), Trouble> {
        let response = self.fetch(&Request { referer: Some(page.clone()), ..self.request(&url.parse()?) }).await?;
        self.app.fetcher.served(&response.url);
        Ok(self.app.library.store_image(novel, url, response.body).await?)
    }
}

impl Story {
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}
