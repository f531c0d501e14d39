//! `chapter-content`: reads and stores one chapter.

use jobline::{Job, JobError, JobId, JobResult, NewJob, Options, Run};
use library::{ChapterId, GapKind, Link, NovelId, Target};
use serde::{Deserialize, Serialize};
use sources::ProblemKind;
use url::Url;

use super::{CHAPTER_CONTENT, options, task_of};
use crate::App;
use crate::removed::cancel_if_removed;
use crate::trouble::{Trouble, outcome};
use crate::visit::Visit;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ChapterContent {
    chapter: ChapterId,
    /// Whether the book has no list, so that this chapter's page is the way to the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    chain: bool,
}

impl Job for ChapterContent {
    const NAME: &'static str = "chapter-content";
    type Context = App;

    fn options(&self) -> Options {
        options(CHAPTER_CONTENT, 300)
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        outcome(self.sync(&Visit::new(app, run)).await, run)
    }

    /// Covers a timeout or a crash, which leave no note of their own.
    async fn failed(&self, app: &App, error: &str) -> Result<(), JobError> {
        let Some(target) = app.library.target(self.chapter).await? else { return Ok(()) };
        if app.library.chapter(target.novel, target.id).await?.note.as_deref() != Some(error) {
            app.library.record_gap(&target, GapKind::Failed, error).await?;
        }
        Ok(())
    }
}

impl ChapterContent {
    /// A job for each of these chapters.
    pub async fn all(app: &App, novel: NovelId, wanted: &[ChapterId]) -> Result<Vec<(ChapterId, NewJob)>, Trouble> {
        let urls = app.library.urls(wanted).await?;
        let known = wanted.iter().filter_map(|chapter| Some((*chapter, urls.get(chapter)?)));
        known
            .map(|(chapter, url)| Ok((chapter, Self { chapter, chain: false }.job(app, novel, &url.parse()?))))
            .collect()
    }

    /// The last known chapter of a book that next links lead through, and its job.
    pub async fn resume_chain(
        app: &App,
        task: JobId,
        novel: NovelId,
        first: &Url,
    ) -> Result<(ChapterId, NewJob), Trouble> {
        let (chapter, url) = match app.library.chapters(novel).await?.into_iter().rfind(|row| !row.removed) {
            Some(last) => (last.id, last.url.parse()?),
            None => (append(app, novel, first).await?, first.clone()),
        };
        Ok((chapter, Self::chained(app, task, novel, chapter, &url)))
    }

    /// The key keeps a task that is joined from following the chain twice.
    fn chained(app: &App, task: JobId, novel: NovelId, chapter: ChapterId, url: &Url) -> NewJob {
        Self { chapter, chain: true }.job(app, novel, url).unique_key(format!("{task}:{chapter}"))
    }

    fn job(self, app: &App, novel: NovelId, url: &Url) -> NewJob {
        app.fetching(self, url, Some(&format!("novel:{novel}")))
    }

    async fn sync(&self, visit: &Visit<'_>) -> Result<(), Trouble> {
        let library = &visit.app.library;
        let mut target = match library.target(self.chapter).await? {
            Some(target) if target.due || self.chain => target,
            Some(_) => return Ok(()),
            None => return cancel_if_removed(visit.app, visit.run).await.map(drop),
        };
        let trouble = match self.store(visit, &mut target).await {
            Err(trouble) if trouble.snooze(visit.run).is_none() => trouble,
            stored_or_snoozed => return stored_or_snoozed,
        };
        let kind = gap_kind(&trouble);
        library.record_gap(&target, kind, &trouble.to_string()).await?;
        // These are the site's answer for now rather than a failure. The next sync asks again.
        if matches!(kind, GapKind::Locked | GapKind::Placeholder) { Ok(()) } else { Err(trouble) }
    }

    async fn store(&self, visit: &Visit<'_>, target: &mut Target) -> Result<(), Trouble> {
        let url = target.url.parse()?;
        let mut story = visit.fetch_story(target.novel, &url, &target.title, target.locked).await?;
        let pictures = story.document.images().map(|image| image.url.to_string()).collect();
        story.warn(visit.fetch_pictures(target.novel, &url, pictures).await?);
        if target.title.is_empty() {
            target.title = story.title;
        }
        let warning = (!story.warnings.is_empty()).then(|| story.warnings.join("; "));
        visit.app.library.store_chapter(target, story.document, warning).await?;
        match story.next_chapter.filter(|_| self.chain) {
            Some(next) => follow(visit, target, &next).await,
            None => Ok(()),
        }
    }
}

async fn follow(visit: &Visit<'_>, from: &Target, next: &Url) -> Result<(), Trouble> {
    let app = visit.app;
    if from.position >= app.settings.max_chapters.get().into() {
        return Err(Trouble::Final(app.settings.too_many_chapters()));
    }
    let chapter = append(app, from.novel, next).await?;
    // A link back to an earlier chapter ends the book.
    if app.library.target(chapter).await?.is_some_and(|next| next.position > from.position) {
        visit.run.add([ChapterContent::chained(app, task_of(visit.run)?, from.novel, chapter, next)])?;
    }
    Ok(())
}

async fn append(app: &App, novel: NovelId, url: &Url) -> Result<ChapterId, Trouble> {
    let link = Link { key: app.rules.current().chapter_key(url), url: url.to_string(), ..Link::default() };
    Ok(app.library.append_link(novel, &link).await?)
}

fn gap_kind(trouble: &Trouble) -> GapKind {
    match trouble {
        Trouble::Page(problem) => match problem.kind {
            ProblemKind::Locked => GapKind::Locked,
            ProblemKind::Placeholder => GapKind::Placeholder,
            ProblemKind::Scrambled => GapKind::Protected,
            ProblemKind::Challenge | ProblemKind::Login | ProblemKind::AgeGate => GapKind::Blocked,
            _ => GapKind::Failed,
        },
        Trouble::Fetch(fetch::Error::Forbidden | fetch::Error::Private(_)) => GapKind::Blocked,
        Trouble::Fetch(fetch::Error::Status(status)) => match status.as_u16() {
            401 | 403 | 451 => GapKind::Blocked,
            402 => GapKind::Locked,
            404 | 410 => GapKind::Missing,
            _ => GapKind::Failed,
        },
        _ => GapKind::Failed,
    }
}
