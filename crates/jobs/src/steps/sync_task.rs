//! `sync-task`: reads a book's page, and starts on its list.

use std::time::Duration;

use jobline::{Job, JobError, JobId, JobResult, NewJob, Options, Run};
use library::{Info, Novel};
use serde::{Deserialize, Serialize};
use sources::{BookInfo, Status};
use url::Url;

use super::serial_check::CHECK_CACHE;
use super::{ChapterContent, Cover, SYNC_TASKS, identity, options, task_of};
use crate::App;
use crate::list::{Front, Page, Pass, Turn};
use crate::tasks::Findings;
use crate::trouble::{Trouble, outcome};
use crate::visit::Visit;

/// How long a page that was read for this task serves its retries.
const RETRY_CACHE: Duration = Duration::from_secs(3600);
/// How often a page may say that the book is elsewhere.
const MAX_HOPS: u32 = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SyncTask {
    pub url: Url,
    pub pass: Pass,
    /// Whether a check asked for this, and left a page in the cache for it.
    #[serde(default)]
    pub after_check: bool,
    /// Whether someone waits at a terminal, so that the task does not queue behind others.
    #[serde(default)]
    pub foreground: bool,
    #[serde(default)]
    pub hops: u32,
}

impl Job for SyncTask {
    const NAME: &'static str = "sync-task";
    type Context = App;

    fn options(&self) -> Options {
        options(SYNC_TASKS, 30)
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        let task = task_of(run)?;
        // The user may have mended a rule a moment ago.
        app.rules.latest();
        outcome(self.sync(&Visit::new(app, run), task).await, run)
    }

    async fn failed(&self, app: &App, error: &str) -> Result<(), JobError> {
        if let Some(novel) = app.library.find_novel(&app.rules.current().book_key(&self.url)).await? {
            app.library.set_attention(novel.id, Some(error)).await?;
        }
        Ok(())
    }
}

impl SyncTask {
    pub fn new(url: Url, pass: Pass) -> Self {
        Self { url, pass, after_check: false, foreground: false, hops: 0 }
    }

    async fn sync(&self, visit: &Visit<'_>, task: JobId) -> Result<(), Trouble> {
        let Visit { app, run, rules, .. } = visit;
        let cache = if self.after_check { CHECK_CACHE } else { RETRY_CACHE };
        let pass = Pass { since: self.pass.since.max(app.library.now().0 - cache.as_millis() as i64), ..self.pass };
        let asked_key = rules.book_key(&self.url);
        let known = app.library.find_novel(&asked_key).await?;
        let page = self.front_page(visit, known.as_ref(), &pass).await?;
        let front = page.front.clone().ok_or(Trouble::Store("the book's page was kept without its details".into()))?;
        if let Some(own) = &front.see {
            return self.hop(visit, task, own).await;
        }

        let found_key = rules.book_key(&front.url);
        let known = if known.is_some() { known } else { app.library.find_novel(&found_key).await? };
        let info = library_info(&front.info);
        if let Some(novel) = known.filter(|novel| !novel.looks_like(&info)) {
            run.off_the_clock(identity::confirm(visit, &novel, &page, &front)).await?;
        }
        let url = if front.moved { rules.book_url(&front.url) } else { self.url.clone() };
        let novel = app.library.save_novel(&[&asked_key, &found_key], url.as_str(), &info).await?;
        let findings = Findings { novel: Some(novel.id), title: Some(novel.title), pass, ..Findings::default() };
        findings.save(&app.queue, task).await?;

        run.add(Cover::if_missing(app, novel.id, &front).await?)?;
        Ok(run.add(run.off_the_clock(first_steps(app, Turn::first(task, novel.id, pass), page, &front)).await?)?)
    }

    async fn front_page(&self, visit: &Visit<'_>, known: Option<&Novel>, pass: &Pass) -> Result<Page, Trouble> {
        let saved = match known {
            Some(novel) => visit.app.library.list_page(novel.id, 0).await?,
            None => None,
        };
        let earlier = saved.as_ref().and_then(Page::parse);
        let last_full_pass = earlier.as_ref().and_then(|page| Some(page.front.as_ref()?.full_pass_at));
        let mut page = match earlier.filter(|_| saved.is_some_and(|saved| pass.covers(&saved))) {
            Some(cached) => cached,
            None => visit.read_front(visit.fetch(&visit.request(&self.url)).await?).await?,
        };
        if let Some(front) = page.front.as_mut().filter(|_| self.after_check) {
            front.full_pass_at = last_full_pass.unwrap_or_default();
        }
        Ok(page)
    }

    /// Hands over to the task of the book's own URL, so that a novel never has two.
    async fn hop(&self, visit: &Visit<'_>, task: JobId, own: &Url) -> Result<(), Trouble> {
        let Visit { app, rules, .. } = visit;
        if self.hops == MAX_HOPS {
            return Err(Trouble::Final(format!("the book's page was not found within the limit of {MAX_HOPS} links")));
        }
        let next = Self { url: rules.book_url(own), hops: self.hops + 1, after_check: false, ..self.clone() };
        let id = app.tasks().start(next).await?.id;
        if id != task {
            Findings { continued_as: Some(id), ..Findings::default() }.save(&app.queue, task).await?;
        }
        Ok(())
    }
}

async fn first_steps(app: &App, turn: Turn, page: Page, front: &Front) -> Result<Vec<NewJob>, Trouble> {
    turn.save(app, &page).await?;
    // A list that a script completes may give the book's start. It is then stored like any other.
    let is_listed = |first: &Url| page.list.chapters.first().is_some_and(|chapter| chapter.url == *first);
    match front.first_chapter.as_ref().filter(|first| !is_listed(first)) {
        Some(first) => Ok(vec![ChapterContent::resume_chain(app, turn.task, turn.novel, first).await?.1]),
        None => turn.next_steps(app, page).await,
    }
}

fn library_info(info: &BookInfo) -> Info {
    let BookInfo { title, author, cover, synopsis, language, status } = info.clone();
    Info { title, author, cover_url: cover.map(String::from), synopsis, language, finished: status == Status::Finished }
}
