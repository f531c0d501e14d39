//! Gets what is new to the reader: the library's events to the webhook, and its books to the export folder.

use std::time::Duration;

use jobline::{JobError, Worker};

use crate::notify::STALE_AFTER;
use crate::{App, NOTIFICATIONS, Notice};

const TAKEN_AT_ONCE: u32 = 100;
const LOOK_FOR_NEWS: Duration = Duration::from_secs(3);
/// A sync exports its own novel. This catches the rest, such as a new folder or a file that was deleted.
const SWEEP_EXPORTS: Duration = Duration::from_secs(900);
/// How long a command goes on sending notices. What is left goes with the next command or worker.
const PATIENCE: Duration = Duration::from_secs(30);

impl App {
    /// Makes a long-running worker announce news and keep the export folder current.
    pub(crate) fn with_publishing(&self, worker: Worker) -> Worker {
        let (for_news, for_exports) = (self.clone(), self.library.clone());
        let announce = move |_| {
            let app = for_news.clone();
            async move { app.announce_news().await }
        };
        let sweep = move |_| {
            let library = for_exports.clone();
            async move { Ok(library.refresh_exports().await.map(drop)?) }
        };
        worker.duty("announce news", LOOK_FOR_NEWS, announce).duty(
            "keep the export folder current",
            SWEEP_EXPORTS,
            sweep,
        )
    }

    /// Sends the news before a command ends, since there may be no worker to do it.
    pub async fn deliver_news(&self) -> Result<(), JobError> {
        if self.notify.webhook.is_some() {
            self.announce_news().await?;
            self.send_notices().await?;
        }
        Ok(())
    }

    /// Sends the notices that wait, in place of a worker.
    pub async fn send_notices(&self) -> jobline::Result<()> {
        let worker = Worker::new(&self.queue, self.jobs()).queues([NOTIFICATIONS]).stop_when_empty();
        worker.run_until(tokio::time::sleep(PATIENCE)).await.map(drop)
    }

    /// Queues a notice for each of the library's events, once.
    async fn announce_news(&self) -> Result<(), JobError> {
        if self.notify.webhook.is_none() {
            return Ok(());
        }
        while let Some((mut tx, events)) = self.library.take_events(TAKEN_AT_ONCE).await? {
            for event in events.into_iter().filter(|event| self.library.now().since(event.at) < STALE_AFTER) {
                self.queue.dispatch_in(&mut tx, Notice::from(event).job()).await?;
            }
            tx.commit().await?;
            self.queue.relay().await?;
        }
        Ok(())
    }
}
