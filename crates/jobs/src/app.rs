//! What the jobs share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use fetch::{Fetcher, host_of};
use jobline::schedule::Schedule;
use jobline::{Backoff, Job, Jobs, NewJob, Queue, Worker};
use library::Library;
use url::Url;

use crate::removed::ForgiveIfRemoved;
use crate::settings::RETRIES;
use crate::steps::{ChapterContent, ChapterList, CheckDue, Cover, SerialCheck, StoreList, SyncFinish, SyncTask};
use crate::tasks::{Findings, MIGRATIONS};
use crate::{Notice, NotifySettings, RuleFolder, Settings, Tasks, pace};

/// The stores, the fetcher and the rules. Clones are cheap.
#[derive(Clone)]
pub struct App {
    /// Where the jobs wait.
    pub queue: Queue,
    /// Where the novels are.
    pub library: Library,
    /// For every request to a site.
    pub fetcher: Arc<Fetcher>,
    /// The site rules.
    pub rules: Arc<RuleFolder>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) notify: Arc<NotifySettings>,
}

impl App {
    /// Creates or upgrades the tables of the jobs. `rules` is the folder of the user's own.
    pub async fn open(
        queue: Queue,
        library: Library,
        fetch: fetch::Settings,
        settings: Settings,
        rules: PathBuf,
    ) -> jobline::Result<Self> {
        queue.db().migrate("jobs", &MIGRATIONS).await?;
        let (fetcher, rules) = (Arc::new(Fetcher::new(fetch)), Arc::new(RuleFolder::new(rules)));
        Ok(Self { queue, library, fetcher, rules, settings: Arc::new(settings), notify: Arc::default() })
    }

    /// Submits, shows and cancels syncs.
    pub fn tasks(&self) -> Tasks<'_> {
        Tasks(self)
    }

    /// Every kind of job, for a worker.
    pub fn jobs(&self) -> Jobs {
        Jobs::new()
            .middleware(ForgiveIfRemoved(self.clone()))
            .register::<SyncTask>(self.clone())
            .register::<ChapterList>(self.clone())
            .register::<StoreList>(self.clone())
            .register::<ChapterContent>(self.clone())
            .register::<Cover>(self.clone())
            .register::<Notice>(self.clone())
            .register::<SyncFinish>(self.clone())
            .register::<CheckDue>(self.clone())
            .register::<SerialCheck>(self.clone())
    }

    /// The schedule that finds the followed novels whose check is due.
    pub fn checks(&self) -> jobline::Result<Schedule> {
        let seconds = self.library.shortest_interval().as_secs().clamp(1, 60);
        Ok(Schedule::job(&format!("every {seconds} seconds"), CheckDue)?.without_overlapping())
    }

    /// Makes a long-running worker publish what is new, and forget old tasks.
    pub fn with_duties(&self, worker: Worker) -> Worker {
        let hourly = Duration::from_secs(3600);
        self.with_publishing(worker)
            .duty("forget old tasks", hourly, |queue| async move { Ok(Findings::prune(&queue).await?) })
    }

    /// Puts a job under the limits of the host that it fetches from. Jobs of one `lane` wait in line together.
    pub(crate) fn fetching(&self, job: impl Job, url: &Url, lane: Option<&str>) -> NewJob {
        let interval = self.fetcher.interval(url, self.rules.current().site(url).delay.unwrap_or_default());
        let limits = pace::limits(host_of(url), interval, self.fetcher.settings().connections.get(), lane);
        let job = limits.into_iter().fold(NewJob::from(job), NewJob::limit);
        match &self.settings.retries[..] {
            usual if usual == RETRIES => job,
            waits => {
                job.tries(waits.len() as u32 + 1).backoff(Backoff::seconds(waits.iter().map(|wait| (*wait).into())))
            }
        }
    }
}
