//! Starting a task, or joining the one that a novel already has.

use fetch::{host_of, parse_url};
use jobline::{Batch, Dispatched, JobId, Limit, NewJob, State, Workflow};
use url::Url;

use super::{About, Error, NAME, Tasks};
use crate::list::{Pass, fingerprint};
use crate::steps::{SyncFinish, SyncTask};

/// What fits in a key of the queue.
const LONGEST_KEY: usize = 400;

/// How to sync.
#[derive(Debug, Clone, Copy, Default)]
pub struct SyncOptions {
    /// Whether to fetch the stored chapters again too, in search of edits.
    pub recheck: bool,
    /// Whether someone waits at a terminal. Such a task does not queue behind the others of its host.
    pub foreground: bool,
}

/// What became of a submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Submitted {
    /// The novel's task.
    pub id: JobId,
    /// Whether that task was there already.
    pub joined: bool,
    /// Whether it had come too far to read the list again.
    pub too_late: bool,
    /// Whether a new task would go faster: this one waits for its turn, or was made under other rate settings.
    pub held_back: bool,
}

impl Tasks<'_> {
    /// Syncs the novel at a pasted URL. If it has a task already, that one reads the list again, and its waiting
    /// retries become due. This fetches nothing itself.
    pub async fn submit(self, url: &str) -> Result<Submitted, Error> {
        self.submit_with(url, SyncOptions::default()).await
    }

    /// The same, with options.
    pub async fn submit_with(self, url: &str, options: SyncOptions) -> Result<Submitted, Error> {
        let url = parse_url(url).map_err(|error| Error::BadUrl(error.to_string()))?;
        let pass = Pass {
            since: self.0.library.now().0,
            trusted_before: 0,
            recheck: if options.recheck { usize::MAX } else { 0 },
        };
        let first = SyncTask::new(self.0.rules.current().book_url(&url), pass);
        self.start(SyncTask { foreground: options.foreground, ..first }).await
    }

    pub(crate) async fn start(self, first: SyncTask) -> Result<Submitted, Error> {
        let (queue, mut key) = (&self.0.queue, self.key(&first.url).await?);
        loop {
            let Dispatched { id, duplicate } = self.dispatch(first.clone(), &key).await?;
            if !duplicate {
                return Ok(Submitted { id, joined: false, too_late: false, held_back: false });
            }
            // However often a task is submitted while it waits, one more reading of the list is enough.
            let again = self.first_step(first.clone()).unique_key(format!("reread:{id}:{}", first.hops));
            let too_late = match queue.add_to(id, [again]).await {
                Err(jobline::Error::Finished(_)) => true,
                added => added.map(|()| false)?,
            };
            queue.hurry(id).await?;
            match queue.workflow(id).await? {
                // It keeps its key until its running jobs end, which is no reason to wait.
                Some(task) if task.cancelled && !task.finished => key = format!("sync-after:{id}"),
                Some(task) if !(too_late && task.finished) => {
                    let held_back = task.state == State::Waiting || task.metadata["pace"] != self.pace(&first.url);
                    return Ok(Submitted { id, joined: true, too_late, held_back });
                }
                _ => {}
            }
        }
    }

    pub(crate) async fn start_unless_running(self, first: SyncTask) -> Result<Dispatched, Error> {
        let key = self.key(&first.url).await?;
        self.dispatch(first, &key).await
    }

    async fn dispatch(self, first: SyncTask, key: &str) -> Result<Dispatched, Error> {
        self.0.fetcher.check(&first.url).map_err(|error| Error::BadUrl(error.to_string()))?;
        let (url, settings) = (first.url.clone(), &self.0.settings);
        let limits = [
            Limit::concurrency(format!("tasks:{}", host_of(&url)), settings.tasks_per_host.get()),
            Limit::concurrency("tasks", settings.tasks.get()),
        ];
        let limits = (!first.foreground).then_some(limits).into_iter().flatten();
        let steps = Batch::new([self.first_step(first)]).allow_failures().finally(SyncFinish::default());
        let task = Workflow::new(steps).name(NAME).unique_key(key);
        let about = serde_json::json!(About { pace: self.pace(&url), url });
        Ok(self.0.queue.submit(limits.fold(task.metadata(about), Workflow::limit)).await?)
    }

    fn first_step(self, first: SyncTask) -> NewJob {
        let url = first.url.clone();
        self.0.fetching(first, &url, None).uncounted()
    }

    /// The same for every URL that the novel is known under.
    async fn key(self, url: &Url) -> Result<String, Error> {
        let rules = self.0.rules.current();
        let home = self.0.library.find_novel(&rules.book_key(url)).await?.and_then(|novel| novel.url.parse().ok());
        let key = rules.book_key(home.as_ref().unwrap_or(url));
        Ok(if key.len() <= LONGEST_KEY { format!("sync:{key}") } else { format!("sync:{}", fingerprint(key)) })
    }

    fn pace(self, url: &Url) -> String {
        let settings = self.0.fetcher.settings();
        format!("{} at once, {:?} apart", settings.connections, settings.interval(url))
    }
}
