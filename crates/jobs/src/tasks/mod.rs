//! Syncs, as their users see them.

mod findings;
mod progress;
mod stuck;
mod submit;

use jobline::{JobId, WorkflowFilter};
use library::LAST_ROUND;
use serde::{Deserialize, Serialize};
use url::Url;

pub use findings::Gap;
pub(crate) use findings::{Findings, MIGRATIONS};
pub use progress::{Reason, Status, Task, Waiting};
pub use submit::{Submitted, SyncOptions};

use crate::App;
use crate::steps::conclude;
use crate::trouble::Trouble;

/// The name of every task's workflow.
const NAME: &str = "sync";

/// See [`App::tasks`].
#[derive(Clone, Copy)]
pub struct Tasks<'a>(pub(crate) &'a App);

/// Why a call about tasks failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The URL is not valid, or may not be fetched.
    #[error("{0}")]
    BadUrl(String),
    /// No task has this id.
    #[error("no task has the id {0}")]
    NotFound(JobId),
    /// The queue failed.
    #[error(transparent)]
    Queue(#[from] jobline::Error),
    /// The library failed.
    #[error(transparent)]
    Library(#[from] library::Error),
}

/// The metadata of a task's workflow.
#[derive(Serialize, Deserialize)]
struct About {
    url: Url,
    /// The settings that its jobs' limits were made from.
    #[serde(default)]
    pace: String,
}

impl Tasks<'_> {
    /// Tasks, newest first: at most `limit`, all older than `before`.
    pub async fn list(self, before: Option<JobId>, limit: u32) -> Result<Vec<Task>, Error> {
        self.select(None, before, limit).await
    }

    /// The newest of the tasks that have not ended.
    pub async fn unfinished(self, limit: u32) -> Result<Vec<Task>, Error> {
        self.select(Some(false), None, limit).await
    }

    async fn select(self, finished: Option<bool>, mut before: Option<JobId>, limit: u32) -> Result<Vec<Task>, Error> {
        let mut tasks = Vec::new();
        // A task that went on as another is left out, so a page may take several reads.
        loop {
            let wanted = limit - tasks.len() as u32;
            let filter = WorkflowFilter { name: Some(NAME.into()), before, limit: Some(wanted), finished };
            let workflows = self.0.queue.workflows(&filter).await?;
            let is_last_read = workflows.len() < wanted as usize;
            for workflow in workflows {
                before = Some(workflow.id);
                let findings = Findings::load(&self.0.queue, workflow.id).await?;
                if findings.as_ref().is_none_or(|findings| findings.continued_as.is_none()) {
                    tasks.push(self.describe(workflow, findings).await?);
                }
            }
            if is_last_read || tasks.len() == limit as usize {
                return Ok(tasks);
            }
        }
    }

    /// Stops a task. What it has stored stays. Returns false if it had already ended.
    pub async fn cancel(self, id: JobId) -> Result<bool, Error> {
        Ok(self.0.queue.cancel(self.find(id).await?.0.id).await?)
    }

    /// Puts what an unfinished task has fetched into its book, and names the gaps so far. The task goes on.
    pub async fn report_early(self, id: JobId) -> Result<Task, Error> {
        let concluded = conclude(self.0, self.find(id).await?.0.id, LAST_ROUND).await;
        concluded.map_err(|trouble| library::Error::Failed(trouble.to_string()))?;
        self.show(id).await
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        match error {
            Error::BadUrl(cause) => Self::Final(cause),
            _ => Self::Store(error.into()),
        }
    }
}
