//! `serial-check`: asks, in one request, whether a followed novel has changed.

use std::time::Duration;

use fetch::Request;
use jobline::{Job, JobError, JobResult, NewJob, Options, Run};
use library::{GapKind, Novel, NovelId, SavedPage, Time};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{SERIAL_CHECKS, SyncTask, options};
use crate::App;
use crate::list::{Page, Pass};
use crate::trouble::{Trouble, outcome};
use crate::visit::Visit;

/// How long a page of a list stands for the site, for a check and for the sync that it starts.
pub(super) const CHECK_CACHE: Duration = Duration::from_secs(300);
/// How often every page of a list is read, which finds what one page cannot show.
const FULL_PASS_EVERY: Duration = Duration::from_secs(14 * 24 * 3600);
/// How many stored chapters a full pass fetches again, in search of edits.
const RECHECKED: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SerialCheck {
    novel: NovelId,
}

impl Job for SerialCheck {
    const NAME: &'static str = "serial-check";
    type Context = App;

    fn options(&self) -> Options {
        options(SERIAL_CHECKS, 120)
    }

    /// Checks must not pile up while a host is paused.
    fn unique_key(&self) -> Option<String> {
        Some(format!("check:{}", self.novel))
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        outcome(self.check(&Visit::new(app, run)).await, run)
    }

    async fn failed(&self, app: &App, error: &str) -> Result<(), JobError> {
        Ok(app.library.set_attention(self.novel, Some(&format!("it cannot be checked: {error}"))).await?)
    }
}

impl SerialCheck {
    pub fn of(app: &App, novel: &Novel) -> Option<NewJob> {
        Some(app.fetching(Self { novel: novel.id }, &novel.url.parse().ok()?, None))
    }

    async fn check(&self, visit: &Visit<'_>) -> Result<(), Trouble> {
        let app = visit.app;
        let novel = match app.library.novel(self.novel).await {
            Err(library::Error::NoNovel(_)) => return Ok(()),
            novel => novel?,
        };
        let (url, now) = (novel.url.parse()?, app.library.now());
        let saved = app.library.list_pages(novel.id).await?;
        let front = saved.first().and_then(Page::parse);
        let details = front.as_ref().and_then(|page| page.front.as_ref());
        let full_pass_due = details.is_none_or(|front| now.since(Time(front.full_pass_at)) > FULL_PASS_EVERY);
        let has_no_list = details.is_some_and(|front| front.first_chapter.is_some());
        let mut sync = SyncTask::new(url, Pass { since: now.0, ..Pass::default() });
        if full_pass_due {
            sync.pass.recheck = RECHECKED;
        } else if !has_no_list && !owes_sync(app, &novel, &saved).await? {
            let Some(trusted_before) = changed(visit, &novel, &sync.url, &saved, front).await? else {
                return Ok(app.library.record_check(novel.id, false).await?);
            };
            (sync.pass.trusted_before, sync.after_check) = (trusted_before, true);
        }
        app.tasks().start_unless_running(sync).await?;
        Ok(())
    }
}

/// Whether the last sync left something undone that may work now. Locked and missing chapters wait for a full pass.
async fn owes_sync(app: &App, novel: &Novel, saved: &[SavedPage]) -> Result<bool, Trouble> {
    let last_read = saved.iter().map(|page| page.fetched_at).max();
    if last_read > novel.synced_at.min(novel.full_pass_at) || (novel.gaps == 0 && novel.attention.is_some()) {
        return Ok(true);
    }
    let troubled = if novel.gaps > 0 { app.library.troubled_chapters(novel.id).await? } else { Vec::new() };
    Ok(troubled
        .iter()
        .any(|chapter| matches!(chapter.gap, Some(GapKind::Failed | GapKind::Pending | GapKind::Placeholder))))
}

/// Reads the page on which new chapters appear. If that has changed, says up to which page the list has not.
async fn changed(
    visit: &Visit<'_>,
    novel: &Novel,
    url: &Url,
    saved: &[SavedPage],
    front: Option<Page>,
) -> Result<Option<i64>, Trouble> {
    let app = visit.app;
    let Some((watched, old)) = front.and_then(|front| watched_page(saved, front)) else { return Ok(Some(0)) };
    if app.library.now().since(watched.fetched_at) < CHECK_CACHE.min(app.library.shortest_interval() / 2) {
        return Ok(None);
    }
    let new = match reread(visit, url, &old).await {
        Ok(None) => return Ok(None),
        Ok(Some(new)) => new,
        // The list may have shrunk or moved. A sync finds out, and reports it.
        Err(trouble) if trouble.is_final() => return Ok(Some(0)),
        Err(trouble) => return Err(trouble),
    };
    let (was, is) = (old.front.as_ref(), new.front.as_ref());
    if new.list == old.list && is.map(|front| (&front.info, front.moved)) == was.map(|front| (&front.info, false)) {
        if new.validators != old.validators {
            Page { validators: new.validators, ..old }.save(app, novel.id, watched.number, watched.fetched_at).await?;
        }
        return Ok(None);
    }
    let mut new = new;
    if let (Some(new), Some(old)) = (&mut new.front, &old.front) {
        new.full_pass_at = old.full_pass_at;
    }
    new.save(app, novel.id, watched.number, app.library.now()).await?;
    let only_grew = !old.list.newest_first && new.list.chapters.starts_with(&old.list.chapters);
    Ok(Some(if only_grew { watched.number } else { 0 }))
}

/// The first page of a list that runs backwards, and the last of any other.
fn watched_page(saved: &[SavedPage], front: Page) -> Option<(&SavedPage, Page)> {
    let first = if front.is_excerpt() { (saved.get(1)?, Page::parse(saved.get(1)?)?) } else { (saved.first()?, front) };
    let last = saved.last()?;
    if first.1.list.newest_first || first.0.number == last.number {
        Some(first)
    } else {
        Some((last, Page::parse(last)?))
    }
}

/// Gives nothing if the site says that the page is unchanged.
async fn reread(visit: &Visit<'_>, book: &Url, old: &Page) -> Result<Option<Page>, Trouble> {
    let request = old.request.as_ref().map_or_else(|| visit.request(book), |page| visit.list_request(page));
    let validators = if request.form.is_none() { old.validators.clone() } else { Default::default() };
    let response = visit.fetch(&Request { validators, ..request }).await?;
    match &old.request {
        _ if response.unchanged => {
            visit.app.fetcher.served(&response.url);
            Ok(None)
        }
        Some(page) => visit.read_list(response, page).await.map(Some),
        None => visit.read_front(response).await.map(Some),
    }
}
