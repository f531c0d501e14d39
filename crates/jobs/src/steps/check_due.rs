//! `check-due`: the scheduled sweep that queues a `serial-check` for each followed novel whose time has come.

use jobline::{Job, JobResult, Options, Outcome, Run};
use serde::{Deserialize, Serialize};

use super::{SERIAL_CHECKS, SerialCheck, options};
use crate::App;

const CLAIMED_AT_ONCE: u32 = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CheckDue;

impl Job for CheckDue {
    const NAME: &'static str = "check-due";
    type Context = App;

    /// The next tick is its retry.
    fn options(&self) -> Options {
        options(SERIAL_CHECKS, 600).tries(1)
    }

    /// A crash between the claim and the dispatch skips one check of those novels.
    async fn run(&self, app: &App, _: &Run) -> JobResult {
        loop {
            let due = app.library.claim_due_checks(CLAIMED_AT_ONCE).await?;
            if due.is_empty() {
                return Ok(Outcome::Done);
            }
            app.queue.dispatch_all(Vec::from_iter(due.iter().filter_map(|novel| SerialCheck::of(app, novel)))).await?;
        }
    }
}
