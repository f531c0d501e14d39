//! Ending the sync of a novel that has been removed. Removing needs no queue, so the sync has to notice.

use jobline::{JobResult, Middleware, Next, Outcome, Run};

use crate::App;
use crate::tasks::Findings;
use crate::trouble::Trouble;

/// A step that fails for want of its novel is no failed job.
pub(crate) struct ForgiveIfRemoved(pub App);

impl Middleware for ForgiveIfRemoved {
    async fn call(&self, run: &Run, next: Next<'_>) -> JobResult {
        let outcome = next.run().await;
        let failed = matches!(outcome, Err(_) | Ok(Outcome::Retry { .. } | Outcome::GiveUp(_)));
        if failed && cancel_if_removed(&self.0, run).await.unwrap_or(false) { Ok(Outcome::Done) } else { outcome }
    }
}

/// Cancels the task that this job is a step of, if its novel is gone. Says whether it is.
pub(crate) async fn cancel_if_removed(app: &App, run: &Run) -> Result<bool, Trouble> {
    let Some(task) = run.workflow() else { return Ok(false) };
    let Some(novel) = Findings::load(&app.queue, task).await?.and_then(|findings| findings.novel) else {
        return Ok(false);
    };
    let removed = matches!(app.library.novel(novel).await, Err(library::Error::NoNovel(_)));
    if removed {
        app.queue.cancel(task).await?;
    }
    Ok(removed)
}
