//! `sync-finish`: the last step of a task, which settles the book and reports what it lacks.

use jobline::{Batch, Job, JobId, JobResult, NewJob, Options, Run, State, StepFilter};
use library::{Chapter, ChapterId, LAST_ROUND, NovelId, Settled};
use serde::{Deserialize, Serialize};

use super::{ChapterContent, SYNC_TASKS, StoreList, SyncTask, options, task_of};
use crate::list::{Listing, Page};
use crate::tasks::Findings;
use crate::trouble::{Trouble, outcome};
use crate::{App, Gap};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct SyncFinish {
    round: u32,
}

impl Job for SyncFinish {
    const NAME: &'static str = "sync-finish";
    type Context = App;

    fn options(&self) -> Options {
        options(SYNC_TASKS, 300)
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        let task = task_of(run)?;
        outcome(self.finish(app, run, task).await, run)
    }
}

impl SyncFinish {
    async fn finish(&self, app: &App, run: &Run, task: JobId) -> Result<(), Trouble> {
        let cancelled = app.queue.workflow(task).await?.is_none_or(|task| task.cancelled);
        let more = conclude(app, task, if cancelled { LAST_ROUND } else { self.round }).await?;
        if !more.is_empty() {
            run.add([Batch::new(more).allow_failures().finally(Self { round: self.round + 1 })])?;
        }
        Ok(())
    }
}

/// Saves the findings of a task, or gives the chapters that the library must see first.
pub(crate) async fn conclude(app: &App, task: JobId, round: u32) -> Result<Vec<NewJob>, Trouble> {
    let mut findings = Findings::load(&app.queue, task).await?.unwrap_or_default();
    let failures = app.queue.steps(task, &StepFilter { state: Some(State::Failed), ..StepFilter::default() }).await?;
    let failure_of = |kind| failures.iter().rfind(|step| step.kind.as_deref() == Some(kind))?.error.clone();
    (findings.concluded, findings.error) = (true, failure_of(SyncTask::NAME));
    if let Some(novel) = findings.novel {
        let listing = Listing::load(app, novel, &findings.pass).await?;
        let no_list = listing.is_empty() && has_no_list(app, novel).await?;
        if listing.is_empty() && !no_list {
            let cause = listing.gaps.first().map_or("the site lists no chapters", |gap| &gap.reason);
            findings.error.get_or_insert_with(|| format!("the list of chapters cannot be read: {cause}"));
        } else if let Some(more) = settle(app, novel, round, listing, &mut findings).await? {
            return Ok(ChapterContent::all(app, novel, &more).await?.into_iter().map(|(_, job)| job).collect());
        }
        // A failure that left no gap of its own, as when a limit cut the book short, must not pass for success.
        let chain_broke = failure_of(ChapterContent::NAME).filter(|_| no_list && findings.gaps.is_empty());
        findings.error = findings.error.or(failure_of(StoreList::NAME)).or(chain_broke);
        if findings.error.is_some() {
            app.library.set_attention(novel, findings.error.as_deref()).await?;
        }
        if let Err(error) = app.library.refresh_export(novel).await {
            findings.warnings.push(format!("the export folder is not current: {error}"));
        }
    }
    findings.save(&app.queue, task).await?;
    Ok(Vec::new())
}

async fn has_no_list(app: &App, novel: NovelId) -> Result<bool, Trouble> {
    let front = app.library.list_page(novel, 0).await?.as_ref().and_then(Page::parse).and_then(|page| page.front);
    Ok(front.is_some_and(|front| front.first_chapter.is_some()))
}

async fn settle(
    app: &App,
    novel: NovelId,
    round: u32,
    mut listing: Listing,
    findings: &mut Findings,
) -> Result<Option<Vec<ChapterId>>, Trouble> {
    let summary = match app.library.settle(novel, round).await? {
        Settled::Fetch(more) => return Ok(Some(more)),
        Settled::Done(summary) => summary,
    };
    if listing.at_least > 0 {
        listing.expect_chapters(app.library.chapters(novel).await?.len());
    }
    if !listing.outstanding {
        app.library.truncate_list(novel, listing.end).await?;
    }
    let gap = |chapter: Chapter| Gap {
        title: if chapter.title.is_empty() { chapter.url } else { chapter.title },
        reason: chapter.note.unwrap_or_else(|| "it has not been fetched yet".into()),
    };
    let warnings = summary.warnings.into_iter().map(gap).map(|Gap { title, reason }| format!("{title}: {reason}"));
    let broken_rules =
        app.rules.current().errors().iter().map(|error| format!("a site rule is ignored: {error}")).collect();
    (findings.added, findings.edited) = (summary.added, summary.edited);
    findings.report(
        listing.gaps.into_iter().chain(summary.gaps.into_iter().map(gap)).collect(),
        [broken_rules, listing.warnings, warnings.collect()].concat(),
    );
    Ok(None)
}
