//! `novel-cover`: fetches a book's cover. A book is whole without one.

use jobline::{Job, JobResult, NewJob, Options, Run};
use library::NovelId;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{NOVEL_CHAPTERS, options};
use crate::App;
use crate::list::Front;
use crate::trouble::{Trouble, outcome};
use crate::visit::Visit;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Cover {
    novel: NovelId,
    page: Url,
    url: String,
}

impl Job for Cover {
    const NAME: &'static str = "novel-cover";
    type Context = App;

    fn options(&self) -> Options {
        options(NOVEL_CHAPTERS, 60)
    }

    async fn run(&self, app: &App, run: &Run) -> JobResult {
        let warnings = Visit::new(app, run).fetch_pictures(self.novel, &self.page, vec![self.url.clone()]).await;
        outcome(warnings.map(|warnings| warnings.iter().for_each(|warning| tracing::info!("no cover: {warning}"))), run)
    }
}

impl Cover {
    pub async fn if_missing(app: &App, novel: NovelId, front: &Front) -> Result<Option<NewJob>, Trouble> {
        let Some(cover) = &front.info.cover else { return Ok(None) };
        let url = app.library.missing_images(novel, vec![cover.to_string()]).await?.pop();
        // Under the limits of the book's host: a pause of the picture's host must not park the task.
        Ok(url.map(|url| app.fetching(Self { novel, page: front.url.clone(), url }, &front.url, None).uncounted()))
    }
}
