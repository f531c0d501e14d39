//! `store-list`: stores a list whose pages are all in, and queues its chapters.

use jobline::{Job, JobResult, Limit, NewJob, Options, Run};
use library::NovelId;
use serde::{Deserialize, Serialize};

use super::{ChapterContent, NOVEL_CHAPTERS, options, task_of};
use crate::App;
use crate::list::{Listing, Pass};
use crate::trouble::{Trouble, outcome};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct StoreList {
    pub novel: NovelId,
    pub pass: Pass,
}

impl Job for StoreList {
    const NAME: &'static str = "store-list";
    type Context = App;

    fn options(&self) -> Options {
        options(NOVEL_CHAPTERS, 300)
    }

    fn limits(&self) -> Vec<Limit> {
        vec![Limit::without_overlapping(format!("list:{}", self.novel))]
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        outcome(self.store(app, run).await, run)
    }
}

impl StoreList {
    async fn store(&self, app: &App, run: &Run) -> Result<(), Trouble> {
        let listing = Listing::load(app, self.novel, &self.pass).await?;
        let (chain_from, list) =
            (listing.chain_from.clone(), listing.into_list(&app.rules.current(), self.pass.recheck));
        if list.links.len() > app.settings.max_chapters.get() as usize {
            return Err(Trouble::Final(app.settings.too_many_chapters()));
        }
        let (task, mut wanted) = (task_of(run)?, app.library.apply_list(self.novel, &list).await?);
        drop(list);
        if let Some(first) = chain_from {
            let (last, chain) = ChapterContent::resume_chain(app, task, self.novel, &first).await?;
            wanted.retain(|chapter| *chapter != last);
            run.add([chain])?;
        }
        // A task may store its list again, when it is joined or a late page arrives. Each chapter counts once.
        let once = |(chapter, job): (_, NewJob)| job.idempotency_key(format!("{task}:{chapter}"));
        Ok(run.add(ChapterContent::all(app, self.novel, &wanted).await?.into_iter().map(once))?)
    }
}
