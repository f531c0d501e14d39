//! A worker's loop under one lease: acknowledge what has ended, lease what there is room for, start it, wait.

mod exchange;
mod running;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::crew::Crew;
use super::heartbeat::Lease;
use super::{Run, Stopped, Until, duties};
use crate::broker::Ack;
use crate::envelope::Envelope;
use crate::{Error, JobId, Result};
use running::Running;

const FIRST_PORTION: usize = 64;

pub(super) struct Session<'a> {
    crew: &'a Arc<Crew>,
    lease: Arc<Lease>,
    _heartbeat: DropGuard,
    calls: i64,
    latest: (i64, Vec<Envelope>),
    /// The most jobs to ask for in one call, going by the size of the last ones.
    portion: usize,
    running: HashMap<u64, Running>,
    started: u64,
    report_end: mpsc::UnboundedSender<(u64, Ack)>,
    ends: mpsc::UnboundedReceiver<(u64, Ack)>,
    acks: Vec<Ack>,
    free_cores: usize,
    /// Jobs that have run or are running, for `max_jobs`.
    counted: u64,
    /// A job that may have killed its last workers. It starts when nothing else runs, and nothing joins it.
    suspect: Option<Run>,
    alone: bool,
    look_at: Instant,
    /// When, by the broker's clock, the last look found nothing that is due before the next.
    quiet_since: Option<i64>,
    tick_at: Instant,
    /// Whether the last look found nothing worth waiting for, and whether the duties have been run since a job was.
    found_nothing: bool,
    caught_up: bool,
    /// Set by an exchange that failed or was dropped, which may have leased jobs that never arrived.
    failing_since: Option<Instant>,
}

/// Jobs must not outlive their lease.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.running.values().for_each(|running| running.task.abort());
    }
}

impl<'a> Session<'a> {
    pub async fn open(crew: &'a Arc<Crew>) -> Result<Self> {
        let (worker, now) = (JobId::new(crew.queue.now()).to_string(), Instant::now());
        let about = serde_json::to_string(&crew.about()).map_err(Error::unreadable)?;
        crew.broker.open(&worker, &about, crew.settings.lease).await?;
        let (lease, _heartbeat) = Lease::keep(crew, worker, now)?;
        let (report_end, ends) = mpsc::unbounded_channel();
        Ok(Self {
            crew,
            lease,
            _heartbeat,
            calls: 0,
            latest: (0, Vec::new()),
            portion: FIRST_PORTION,
            running: HashMap::new(),
            started: 0,
            report_end,
            ends,
            acks: Vec::new(),
            free_cores: crew.settings.cores,
            counted: 0,
            suspect: None,
            alone: false,
            look_at: now,
            quiet_since: None,
            tick_at: now,
            found_nothing: false,
            caught_up: false,
            failing_since: None,
        })
    }

    /// Returns `None` if the lease was lost.
    pub async fn work(mut self) -> Result<Option<Stopped>> {
        while !self.lease.lost.is_cancelled() {
            self.collect_ends().await;
            self.supervise();
            let room = self.room();
            if !self.acks.is_empty() || self.failing_since.is_some() || room > 0 && self.look_at <= Instant::now() {
                self.exchange_or_pause(room, None).await?;
            } else if let Some(stopped) = self.reason_to_stop().await? {
                self.crew.persist("end the session", || self.crew.broker.revoke(&self.lease.worker, true)).await?;
                return Ok(Some(stopped));
            } else {
                self.wait(room).await?;
            }
        }
        Ok(None)
    }

    /// Goes on while jobs keep ending at once, so that one call acknowledges them all.
    async fn collect_ends(&mut self) {
        loop {
            while let Ok((number, ack)) = self.ends.try_recv() {
                self.ended(number, ack);
            }
            if self.running.is_empty() {
                return;
            }
            tokio::task::yield_now().await;
            if self.ends.is_empty() {
                return;
            }
        }
    }

    fn room(&self) -> usize {
        if self.crew.stopping().is_some() || self.suspect.is_some() || self.alone || self.failing_since.is_some() {
            return 0;
        }
        let left = self.crew.settings.max_jobs.map_or(u64::MAX, |most| most.saturating_sub(self.counted));
        self.crew.settings.concurrency.saturating_sub(self.running.len()).min(left.min(self.portion as u64) as usize)
    }

    async fn reason_to_stop(&mut self) -> Result<Option<Stopped>> {
        let settings = &self.crew.settings;
        if !self.running.is_empty() || self.suspect.is_some() {
            Ok(None)
        } else if let Some((stopped, _)) = self.crew.stopping() {
            Ok(Some(stopped))
        } else if settings.max_jobs.is_some_and(|most| self.counted >= most) {
            Ok(Some(Stopped::MaxJobs))
        } else if settings.until == Until::Stopped || !self.found_nothing {
            Ok(None)
        } else if std::mem::replace(&mut self.caught_up, true) {
            Ok(Some(Stopped::Empty))
        } else {
            self.crew.persist("look for more work", || duties::catch_up(self.crew)).await?;
            (self.look_at, self.found_nothing) = (Instant::now(), false);
            Ok(None)
        }
    }
}
