//! Starting leased jobs, and ending those that are out of time.

use std::time::{Duration, Instant};

use tokio::task::AbortHandle;
use tracing::Instrument;

use super::Session;
use crate::Run;
use crate::broker::Ack;
use crate::envelope::Envelope;
use crate::limit::takes_a_core;
use crate::record::Nearby;
use crate::worker::attempt::{MOST_CRASHES, Task, put_back};
use crate::worker::crew::lock;

/// How often running jobs are checked against their timeouts.
const TICK: Duration = Duration::from_millis(100);

pub(super) struct Running {
    pub run: Run,
    pub task: AbortHandle,
}

impl Session<'_> {
    pub(super) fn take(&mut self, job: Envelope, leased_at: i64, reserved: Option<Nearby>) {
        self.caught_up = false;
        let run = Run::new(self.crew.queue.clone(), job, leased_at, reserved);
        if run.0.meta.crashes != MOST_CRASHES - 1 {
            self.start(run);
        } else if self.suspect.is_none() && !self.alone {
            self.suspect = Some(run);
        } else {
            self.put_back_unstarted(&run);
        }
    }

    fn put_back_unstarted(&mut self, run: &Run) {
        self.acks.push(put_back(&run.0.job, run.0.meta.clone(), Some(run.0.leased_at)));
    }

    fn start(&mut self, run: Run) {
        self.free_cores = self.free_cores.saturating_sub(takes_a_core(run.0.job.lane()).into());
        (self.started, self.counted) = (self.started + 1, self.counted + 1);
        let task = self.spawn(self.started, &run, Task::perform);
        self.running.insert(self.started, Running { run, task });
    }

    fn spawn<F>(&self, number: u64, run: &Run, work: impl FnOnce(Task) -> F) -> AbortHandle
    where
        F: Future<Output = Option<Ack>> + Send + 'static,
    {
        let workflow = run.workflow().map(tracing::field::display);
        let span = tracing::info_span!(parent: None, "job", id = %run.id(), kind = run.kind(), workflow);
        let (work, ends) = (
            work(Task { crew: self.crew.clone(), lease: self.lease.clone(), run: run.clone() }),
            self.report_end.clone(),
        );
        let sent =
            futures_util::FutureExt::map(work, move |ack| ack.is_some_and(|ack| ends.send((number, ack)).is_ok()));
        tokio::spawn(sent.instrument(span)).abort_handle()
    }

    pub(super) fn ended(&mut self, number: u64, ack: Ack) {
        self.running.remove(&number);
        self.free_cores += usize::from(takes_a_core(ack.job.lane()));
        self.counted -= u64::from(ack.refund.is_some());
        self.alone &= !self.running.is_empty();
        self.acks.push(ack);
    }

    /// Starts or gives back the suspect, and ends jobs that are out of time.
    pub(super) fn supervise(&mut self) {
        let (now, stopping) = (Instant::now(), self.crew.stopping());
        if let Some(suspect) = self.suspect.take_if(|_| stopping.is_some()) {
            self.put_back_unstarted(&suspect);
        } else if let Some(suspect) = self.suspect.take_if(|_| self.running.is_empty() && self.acks.is_empty()) {
            self.alone = true;
            self.start(suspect);
        }
        let out_of_grace =
            stopping.zip(self.crew.settings.grace).is_some_and(|((_, since), grace)| since.elapsed() >= grace);
        if now < self.tick_at && !out_of_grace {
            return;
        }
        self.tick_at = now + TICK;
        let overrun = |running: &Running| lock(&running.run.0.timer).overrun(now);
        let over = self
            .running
            .iter()
            .filter(|(_, running)| (out_of_grace || overrun(running).is_some()) && running.run.0.decide());
        for (number, run, limit) in
            over.map(|(number, running)| (*number, running.run.clone(), overrun(running))).collect::<Vec<_>>()
        {
            self.running[&number].task.abort();
            match limit {
                Some(limit) => {
                    let task = self.spawn(number, &run, |task| task.time_out(limit));
                    self.running.insert(number, Running { run, task });
                }
                None => self.ended(number, put_back(&run.0.job, run.0.meta.clone(), None)),
            }
        }
    }
}
