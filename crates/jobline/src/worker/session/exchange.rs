//! A session's calls to its broker, and the waits between them.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::Session;
use crate::Result;
use crate::broker::{Exchange, Leased, SLICE, SLICE_BYTES, Wait};
use crate::clock::duration;
use crate::envelope::{Envelope, Ticket, read_ticket};
use crate::record::Nearby;
use crate::worker::Until;
use crate::worker::crew::{OUTAGE_PAUSE, lock};

/// A worker that has had nothing to do for this long waits in its broker.
const IDLE: Duration = Duration::from_millis(2);
/// How long after a wake-up the answer to such a wait may come. If none does, the wake-up had another cause.
const ANSWER_DUE: Duration = Duration::from_millis(20);

impl Session<'_> {
    pub(super) async fn wait(&mut self, room: usize) -> Result<()> {
        let may_idle = self.running.is_empty() && room > 0 && self.crew.broker.can_wait();
        let idle_since = self.quiet_since.filter(|_| may_idle && lock(&self.crew.order).len() > 0);
        let times = [
            (room > 0).then_some(self.look_at),
            (!self.running.is_empty()).then_some(self.tick_at),
            idle_since.map(|_| Instant::now() + IDLE),
        ];
        let until = times.into_iter().flatten().min().unwrap_or_else(Instant::now);
        tokio::select! {
            biased;
            Some((number, ack)) = self.ends.recv() => self.ended(number, ack),
            () = self.crew.wake.notified() => self.look_at = Instant::now(),
            () = self.lease.lost.cancelled() => {}
            () = tokio::time::sleep_until(until.into()) => {
                if let Some(since) = idle_since {
                    self.wait_in_broker(room, since).await?;
                }
            }
        }
        Ok(())
    }

    async fn wait_in_broker(&mut self, room: usize, since: i64) -> Result<()> {
        let (crew, most) = (self.crew, self.look_at.saturating_duration_since(Instant::now()));
        let woken = async {
            crew.wake.notified().await;
            // The wake-up may be for news that comes after the answer, so it is passed on.
            crew.wake.notify_one();
            tokio::time::sleep(ANSWER_DUE).await;
        };
        tokio::select! {
            biased;
            answered = self.exchange_or_pause(room, Some(Wait { since, most })) => answered?,
            () = woken => self.failing_since = Some(Instant::now()),
        }
        Ok(())
    }

    pub(super) async fn exchange_or_pause(&mut self, room: usize, wait: Option<Wait>) -> Result<()> {
        match self.exchange(room, wait).await {
            Ok(()) => self.failing_since = None,
            Err(error) if self.crew.gives_up(&mut self.failing_since, "reach the broker", &error) => return Err(error),
            Err(_) => tokio::time::sleep(OUTAGE_PAUSE).await,
        }
        Ok(())
    }

    /// Acknowledgements are kept until the broker has answered. Sending one twice does no harm.
    async fn exchange(&mut self, most: usize, wait: Option<Wait>) -> Result<()> {
        let shares = lock(&self.crew.order).shares(most);
        let shares: Vec<_> = shares.iter().map(|(queue, share)| (&**queue, *share)).collect();
        let sent = self.acks.len().min(SLICE);
        self.calls += 1;
        // A call that fails may still have been applied, so the next one cannot refer to the same answer.
        let (answered, latest) = std::mem::take(&mut self.latest);
        let (worker, acks, cores) = (&self.lease.worker, &self.acks[..sent], self.free_cores);
        let exchange = Exchange {
            worker,
            call: self.calls,
            latest: (answered, &latest),
            acks,
            shares: &shares,
            most,
            cores,
            wait,
        };
        let Some(leased) = self.crew.broker.exchange(exchange).await? else {
            self.lease.lost.cancel();
            return Ok(());
        };
        let successors = self.lease.successors.sent_with(self.acks.drain(..sent).as_slice());
        self.plan_next_look(&leased, most);
        self.take_all(&leased, successors);
        self.latest = (self.calls, leased.jobs);
        let known = self.running.len() + self.acks.len() + usize::from(self.suspect.is_some());
        if self.failing_since.is_some() || leased.held.is_some_and(|held| held > known) {
            self.take_unknown_leases(known, leased.now).await?;
        }
        Ok(())
    }

    fn take_all(&mut self, leased: &Leased, mut successors: HashMap<Ticket, Nearby>) {
        for job in &leased.jobs {
            let reserved = if successors.is_empty() { None } else { successors.remove(&job.ticket()) };
            self.take(job.clone(), leased.now, reserved);
        }
        if !successors.is_empty() {
            self.crew.queue.unreserve_soon(successors.keys().map(|ticket| read_ticket(ticket).0).collect());
        }
    }

    fn plan_next_look(&mut self, leased: &Leased, asked: usize) {
        let settings = &self.crew.settings;
        let bytes: usize = leased.jobs.iter().map(|job| job.bytes().len()).sum();
        if let Some(fitting) = (SLICE_BYTES * leased.jobs.len()).checked_div(bytes) {
            self.portion = fitting.clamp(1, SLICE);
        }
        let due_in = leased.next_due.map(|due| duration(due - leased.now));
        let wait = if leased.jobs.len() == asked { Duration::ZERO } else { due_in.unwrap_or(settings.poll) };
        self.look_at = Instant::now() + wait.min(settings.poll);
        self.quiet_since = (wait >= settings.poll && settings.until == Until::Stopped).then_some(leased.now);
        self.lease.successors.set_wanted(leased.jobs.len() < asked);
        self.found_nothing =
            leased.jobs.is_empty() && !wait.is_zero() && (!leased.parked || settings.until == Until::Idle);
    }

    /// Starts the jobs that the broker holds for this worker, but whose lease never arrived.
    async fn take_unknown_leases(&mut self, known: usize, now: i64) -> Result<()> {
        let held = self.crew.broker.held(&self.lease.worker, known + 2 * SLICE).await?;
        let runs = self.running.values().map(|running| &running.run).chain(&self.suspect);
        let known: HashSet<_> =
            runs.map(|run| &run.0.job).chain(self.acks.iter().map(|ack| &ack.job)).map(Envelope::ticket).collect();
        held.into_iter().filter(|job| !known.contains(&job.ticket())).for_each(|job| self.take(job, now, None));
        Ok(())
    }
}
