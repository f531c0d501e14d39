//! Renewing a worker's lease from a thread of its own, so that a job that blocks the runtime keeps its lease.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::crew::{Crew, OUTAGE_PAUSE, lock};
use super::successors::Successors;
use crate::{Error, Result};

const BEATS_PER_LEASE: u32 = 5;

/// One session's lease, as its jobs see it.
pub(super) struct Lease {
    pub worker: String,
    /// The broker cannot count the lease as expired before this.
    safe_until: watch::Sender<Instant>,
    pub lost: CancellationToken,
    pub successors: Successors,
    /// The last time that the runtime was seen to run, or the latest timeout of a job that may be blocking it.
    excused_until: Mutex<Option<Instant>>,
}

impl Lease {
    /// Starts the heartbeat of a session that was opened no earlier than `opened`. It ends with the guard.
    pub fn keep(crew: &Arc<Crew>, worker: String, opened: Instant) -> Result<(Arc<Self>, DropGuard)> {
        let safe_until = watch::Sender::new(opened + crew.settings.lease);
        let lease = Arc::new(Self {
            worker,
            safe_until,
            lost: CancellationToken::new(),
            successors: Successors::default(),
            excused_until: Mutex::new(Some(opened)),
        });
        let failed = |error| Error::System(format!("cannot start the heartbeat: {error}"));
        let (ended, jobs_runtime) = (CancellationToken::new(), Handle::current());
        let (crew, kept, stop) = (crew.clone(), lease.clone(), ended.clone());
        let beat = move || match Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => drop(runtime.block_on(stop.run_until_cancelled(kept.beat(&crew, jobs_runtime)))),
            Err(_) => kept.lost.cancel(),
        };
        std::thread::Builder::new().name("jobline-heartbeat".into()).spawn(beat).map_err(failed)?;
        Ok((lease, ended.drop_guard()))
    }

    /// Waits until the lease is known to stand. It never returns if it is lost: the session then drops its jobs.
    pub async fn confirm(&self) {
        if *self.safe_until.borrow() <= Instant::now() {
            // The sender is in `self`, so this cannot fail.
            let _ = self.safe_until.subscribe().wait_for(|until| *until > Instant::now()).await;
        }
    }

    /// A job may block the runtime until then, or for ever.
    pub fn excuse(&self, until: Option<Instant>) {
        let mut excused = lock(&self.excused_until);
        *excused = excused.zip(until).map(|(excused, until)| excused.max(until));
    }

    async fn beat(self: &Arc<Self>, crew: &Crew, jobs_runtime: Handle) {
        let (broker, length) = (crew.broker.separate(), crew.settings.lease);
        let mut next = Instant::now() + length / BEATS_PER_LEASE;
        loop {
            tokio::time::sleep(OUTAGE_PAUSE.min(length / BEATS_PER_LEASE)).await;
            // This also rouses an idle thread, in case a job blocks the one that was driving timers and sockets.
            let lease = self.clone();
            jobs_runtime.spawn(async move { lease.excuse(Some(Instant::now())) });
            // A runtime that is stuck past every timeout lets its lease lapse, so that others take over.
            let asked = Instant::now();
            if asked < next || lock(&self.excused_until).is_some_and(|until| asked > until + length) {
                continue;
            }
            match tokio::time::timeout(length.max(Duration::from_secs(5)) / 2, broker.renew(&self.worker, length)).await
            {
                Ok(Ok(true)) => {
                    self.safe_until.send_replace(asked + length);
                    next = asked + length / BEATS_PER_LEASE;
                }
                Ok(Ok(false)) => return self.lost.cancel(),
                Ok(Err(error)) => tracing::debug!(%error, "a heartbeat failed"),
                Err(_) => tracing::debug!("a heartbeat timed out"),
            }
        }
    }
}
