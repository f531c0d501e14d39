//! A worker's loop under one lease: acknowledge what has ended, lease what there is room for, start it, wait.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio_util::sync::DropGuard;
use tracing::Instrument;

use super::attempt::{MOST_CRASHES, Task, put_back};
use super::crew::{Crew, OUTAGE_PAUSE, lock};
use super::heartbeat::Lease;
use super::{Run, Stopped, Until, duties};
use crate::broker::{Ack, Exchange, Leased, SLICE};
use crate::clock::duration;
use crate::envelope::Envelope;
use crate::limit::takes_a_core;
use crate::{Error, JobId, Result};

/// How often running jobs are checked against their timeouts.
const TICK: Duration = Duration::from_millis(100);

pub(super) struct Session<'a> {
    crew: &'a Arc<Crew>,
    lease: Arc<Lease>,
    _heartbeat: DropGuard,
    calls: i64,
    latest: (i64, Vec<Envelope>),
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
    tick_at: Instant,
    /// Whether the last look found nothing worth waiting for, and whether the duties have been run since a job was.
    found_nothing: bool,
    caught_up: bool,
    /// Set by a failed exchange, which may have leased jobs that never arrived.
    failing_since: Option<Instant>,
}

struct Running {
    run: Run,
    task: AbortHandle,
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
                self.exchange_or_pause(room).await?;
            } else if let Some(stopped) = self.reason_to_stop().await? {
                self.crew.persist("end the session", || self.crew.broker.revoke(&self.lease.worker, true)).await?;
                return Ok(Some(stopped));
            } else {
                self.wait(room).await;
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
        self.crew.settings.concurrency.saturating_sub(self.running.len()).min(left.min(SLICE as u64) as usize)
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

    async fn wait(&mut self, room: usize) {
        let times = [(room > 0).then_some(self.look_at), (!self.running.is_empty()).then_some(self.tick_at)];
        let until = times.into_iter().flatten().min().unwrap_or_else(Instant::now);
        tokio::select! {
            biased;
            Some((number, ack)) = self.ends.recv() => self.ended(number, ack),
            () = self.crew.wake.notified() => self.look_at = Instant::now(),
            () = self.lease.lost.cancelled() => {}
            () = tokio::time::sleep_until(until.into()) => {}
        }
    }

    async fn exchange_or_pause(&mut self, room: usize) -> Result<()> {
        match self.exchange(room).await {
            Ok(()) => self.failing_since = None,
            Err(error) if self.crew.gives_up(&mut self.failing_since, "reach the broker", &error) => return Err(error),
            Err(_) => tokio::time::sleep(OUTAGE_PAUSE).await,
        }
        Ok(())
    }

    /// Acknowledgements are kept until the broker has answered. Sending one twice does no harm.
    async fn exchange(&mut self, most: usize) -> Result<()> {
        let shares = lock(&self.crew.order).shares(most);
        let shares: Vec<_> = shares.iter().map(|(queue, share)| (&**queue, *share)).collect();
        let sent = self.acks.len().min(SLICE);
        self.calls += 1;
        let (worker, acks, cores) = (&self.lease.worker, &self.acks[..sent], self.free_cores);
        let exchange = Exchange {
            worker,
            call: self.calls,
            latest: (self.latest.0, &self.latest.1),
            acks,
            shares: &shares,
            most,
            cores,
        };
        let Some(leased) = self.crew.broker.exchange(exchange).await? else {
            self.lease.lost.cancel();
            return Ok(());
        };
        self.acks.drain(..sent);
        self.plan_next_look(&leased, most);
        leased.jobs.iter().for_each(|job| self.take(job.clone(), leased.now));
        self.latest = (self.calls, leased.jobs);
        let known = self.running.len() + self.acks.len() + usize::from(self.suspect.is_some());
        if self.failing_since.is_some() || leased.held.is_some_and(|held| held > known) {
            self.take_unknown_leases(known, leased.now).await?;
        }
        Ok(())
    }

    fn plan_next_look(&mut self, leased: &Leased, asked: usize) {
        let settings = &self.crew.settings;
        let due_in = leased.next_due.map(|due| duration(due - leased.now));
        let wait = if leased.jobs.len() == asked { Duration::ZERO } else { due_in.unwrap_or(settings.poll) };
        self.look_at = Instant::now() + wait.min(settings.poll);
        self.found_nothing =
            leased.jobs.is_empty() && !wait.is_zero() && (!leased.parked || settings.until == Until::Idle);
    }

    /// Starts the jobs that the broker holds for this worker, but whose lease never arrived.
    async fn take_unknown_leases(&mut self, known: usize, now: i64) -> Result<()> {
        let held = self.crew.broker.held(&self.lease.worker, known + 2 * SLICE).await?;
        let runs = self.running.values().map(|running| &running.run).chain(&self.suspect);
        let known: HashSet<_> =
            runs.map(|run| &run.0.job).chain(self.acks.iter().map(|ack| &ack.job)).map(Envelope::ticket).collect();
        held.into_iter().filter(|job| !known.contains(&job.ticket())).for_each(|job| self.take(job, now));
        Ok(())
    }

    fn take(&mut self, job: Envelope, leased_at: i64) {
        self.caught_up = false;
        let run = Run::new(self.crew.queue.clone(), job, leased_at);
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

    fn ended(&mut self, number: u64, ack: Ack) {
        self.running.remove(&number);
        self.free_cores += usize::from(takes_a_core(ack.job.lane()));
        self.counted -= u64::from(ack.refund.is_some());
        self.alone &= !self.running.is_empty();
        self.acks.push(ack);
    }

    /// Starts or gives back the suspect, and ends jobs that are out of time.
    fn supervise(&mut self) {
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
