//! `chapter-list`: reads one further page of a list.

use jobline::{Job, JobError, JobResult, Options, Run};
use serde::{Deserialize, Serialize};
use sources::ListRequest;

use super::{NOVEL_CHAPTERS, options};
use crate::App;
use crate::list::{Page, Turn};
use crate::trouble::{Trouble, outcome};
use crate::visit::Visit;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ChapterList {
    pub turn: Turn,
    pub request: ListRequest,
}

impl Job for ChapterList {
    const NAME: &'static str = "chapter-list";
    type Context = App;

    fn options(&self) -> Options {
        options(NOVEL_CHAPTERS, 60)
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        outcome(self.list(&Visit::new(app, run)).await, run)
    }

    /// Covers a refusal, a timeout or a crash.
    async fn failed(&self, app: &App, error: &str) -> Result<(), JobError> {
        if self.cached(app).await?.is_none() {
            self.go_on_without(app, error.to_owned()).await?;
        }
        Ok(())
    }
}

impl ChapterList {
    async fn list(&self, visit: &Visit<'_>) -> Result<(), Trouble> {
        let Visit { app, run, .. } = visit;
        let page = match self.page(visit).await {
            Ok(page) => page,
            // The first retry is soon. Later ones are not, so the chapters of the other pages go ahead.
            Err(trouble) if trouble.snooze(run).is_none() && run.attempt() > 1 && !trouble.is_final() => {
                self.go_on_without(app, trouble.to_string()).await?;
                return Err(trouble);
            }
            Err(trouble) => return Err(trouble),
        };
        Ok(run.add(run.off_the_clock(self.turn.next_steps(app, page)).await?)?)
    }

    async fn page(&self, visit: &Visit<'_>) -> Result<Page, Trouble> {
        if let Some(page) = self.cached(visit.app).await? {
            return Ok(page);
        }
        let page = visit.fetch_list(&self.request).await?;
        self.turn.save(visit.app, &page).await?;
        Ok(page)
    }

    async fn cached(&self, app: &App) -> Result<Option<Page>, Trouble> {
        let page = Page::cached(app, self.turn.novel, self.turn.number, &self.turn.pass).await?;
        Ok(page.filter(|page| page.answers(&self.request)))
    }

    async fn go_on_without(&self, app: &App, failure: String) -> Result<(), Trouble> {
        let page = Page { failure: Some(failure), ..Page::default() };
        self.turn.save(app, &page).await?;
        // What a step adds through its run counts only if it succeeds.
        Ok(app.queue.add_to(self.turn.task, self.turn.next_steps(app, page).await?).await?)
    }
}
