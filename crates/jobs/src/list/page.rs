//! One page of a list, as it is fetched and kept.

use fetch::{Request, Response, Validators};
use library::{NovelId, SavedPage, Time};
use serde::{Deserialize, Serialize};
use sources::{BookInfo, Layout, ListPage, ListRequest, More, Problem};
use url::Url;

use super::Pass;
use crate::trouble::Trouble;
use crate::visit::Visit;
use crate::{App, Settings};

/// Stored as JSON, and only a cache: a page that cannot be read back is fetched again.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Page {
    /// What was asked for, unless this is the book's page.
    pub request: Option<ListRequest>,
    /// What only the book's page has.
    pub front: Option<Front>,
    pub validators: Validators,
    pub list: ListPage,
    pub problems: Vec<Problem>,
    /// Why it could not be read.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Front {
    pub info: BookInfo,
    /// Where the redirects ended.
    pub url: Url,
    /// Whether they were permanent.
    pub moved: bool,
    /// Where a book without a list begins.
    pub first_chapter: Option<Url>,
    /// The book's own page, if this is only a part of it.
    pub see: Option<Url>,
    /// When a sync last set out to read every page of the list.
    pub full_pass_at: i64,
}

impl Page {
    pub fn parse(saved: &SavedPage) -> Option<Self> {
        serde_json::from_str(&saved.content).ok()
    }

    /// The page with this number, if `pass` need not read it again.
    pub async fn cached(app: &App, novel: NovelId, number: i64, pass: &Pass) -> Result<Option<Self>, Trouble> {
        let saved = app.library.list_page(novel, number).await?.filter(|saved| pass.covers(saved));
        Ok(saved.as_ref().and_then(Self::parse).filter(|page| page.failure.is_none()))
    }

    pub async fn save(&self, app: &App, novel: NovelId, number: i64, fetched_at: Time) -> Result<(), Trouble> {
        let saved = SavedPage { number, fetched_at, content: serde_json::to_string(self)? };
        Ok(app.library.save_list_page(novel, &saved).await?)
    }

    /// The pages that follow page `number`, and the limit that cuts them short, if one does.
    pub fn further(&self, number: i64, settings: &Settings) -> (&[ListRequest], Option<String>) {
        let further = match &self.list.more {
            More::Pages(pages) => pages,
            More::Instead(page) => std::slice::from_ref(page),
            More::No | More::Unreachable => return (&[], None),
        };
        let (read, chapters) = (number as usize + 1, settings.max_chapters.get() as usize);
        let room = (settings.max_list_pages.get() as usize).saturating_sub(read);
        if read * self.list.chapters.len() > chapters {
            (&[], Some(settings.too_many_chapters()))
        } else if further.len() > room {
            let most = settings.max_list_pages;
            (&further[..room], Some(format!("it is longer than the limit of {most} pages (`sync.max_list_pages`)")))
        } else {
            (further, None)
        }
    }

    /// Whether this is what `request` led to.
    pub fn answers(&self, request: &ListRequest) -> bool {
        std::iter::successors(Some(request), |asked| asked.fallback.as_deref())
            .any(|asked| Some(asked) == self.request.as_ref())
    }

    /// Whether the whole list starts on the next page, so that this one's chapters do not count.
    pub fn is_excerpt(&self) -> bool {
        matches!(self.list.more, More::Instead(_))
    }
}

impl Visit<'_> {
    pub fn list_request(&self, page: &ListRequest) -> Request {
        Request { form: page.form.clone(), referer: Some(page.book.clone()), ..self.request(&page.url) }
    }

    pub async fn fetch_list(&self, request: &ListRequest) -> Result<Page, Trouble> {
        let mut asked = request;
        loop {
            match (self.fetch(&self.list_request(asked)).await, &asked.fallback) {
                (Err(trouble), Some(fallback)) if trouble.is_final() => asked = fallback,
                (response, _) => return self.read_list(response?, asked).await,
            }
        }
    }

    pub async fn read_list(&self, response: Response, request: &ListRequest) -> Result<Page, Trouble> {
        let (validators, asked) = (response.validators.clone(), request.clone());
        let (list, report) = self.read(response, move |rules, page| rules.read_list(page, &asked)).await?;
        Ok(Page { request: Some(request.clone()), validators, list, problems: report.problems, ..Page::default() })
    }

    pub async fn read_front(&self, response: Response) -> Result<Page, Trouble> {
        let (validators, url, moved) = (response.validators.clone(), response.url.clone(), response.moved);
        let reading = self.read(response, |rules, page| {
            let mut book = rules.read_book(page);
            let report = std::mem::take(&mut book.report);
            (book, report)
        });
        let (book, report) = reading.await?;
        let (first_chapter, see) = match book.layout {
            Layout::Listed => (book.list.detour.as_ref().map(|detour| detour.first.clone()), None),
            Layout::NextLinks(first) => (Some(first), None),
            Layout::SeeBook(own) => (None, Some(own)),
        };
        let front = Front { info: book.info, url, moved, first_chapter, see, full_pass_at: self.app.library.now().0 };
        Ok(Page { front: Some(front), validators, list: book.list, problems: report.problems, ..Page::default() })
    }
}
