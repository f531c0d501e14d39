//! One leased job, from its claim to its acknowledgement.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::crew::{Crew, lock};
use super::heartbeat::Lease;
use super::jobs::Decoded;
use super::middleware::Next;
use super::verdict::{Ending, Verdict, judge};
use super::{Run, Until};
use crate::broker::{Ack, Parcel, Place};
use crate::envelope::{Envelope, Meta, Parts};
use crate::error::describe;
use crate::options::Policy;
use crate::record::{Claim, Claimed, End, Report, Successor};
use crate::{Outcome, Stats};

/// A job fails once this many workers in a row have died under it. Before the last of them, it runs alone.
pub(super) const MOST_CRASHES: u32 = 3;
/// How long a job of an unknown kind waits before it is offered again.
const UNKNOWN_KIND_WAIT: Duration = Duration::from_secs(5);
const HOOK_TIMEOUT: Duration = Duration::from_secs(60);

tokio::task_local! {
    static DRAINING: ();
}

/// Whether the caller is a job of a worker that runs until it is idle.
pub(crate) fn is_draining() -> bool {
    DRAINING.try_with(|()| ()).is_ok()
}

/// Gives a job back unchanged, to be taken next.
pub(super) fn put_back(job: &Envelope, meta: Meta, refund: Option<i64>) -> Ack {
    let again = job.parts().seal(&Meta { turn: meta.turn.saturating_add(1), ..meta });
    Ack { job: job.clone(), again: Some(Parcel { job: again, place: Place::Front }), refund }
}

/// A decoded job, and the settings that hold for it.
type Ready = (Box<dyn Decoded>, Policy);

pub(super) struct Task {
    pub crew: Arc<Crew>,
    pub lease: Arc<Lease>,
    pub run: Run,
}

impl Task {
    /// Returns `None` if a timeout or a shutdown has taken over.
    pub async fn perform(self) -> Option<Ack> {
        let (job, attempt) = (self.decode(), &self.run.0);
        let needs_a_claim = attempt.job.is_recorded() && attempt.reserved.is_none();
        let claimed = if needs_a_claim { Box::pin(self.claim()).await } else { Some(Claimed::Run) };
        let ending = match (claimed, &job) {
            (None, _) => return attempt.decide().then(|| self.give_back()),
            (Some(Claimed::Stale), _) => {
                return attempt.decide().then(|| Ack {
                    job: attempt.job.clone(),
                    again: None,
                    refund: Some(attempt.leased_at),
                });
            }
            (Some(Claimed::Stop), _) => Ending::NotRun(Duration::ZERO),
            (_, None) => {
                tracing::warn!("no such kind here; the job waits for a worker that knows it");
                Ending::NotRun(UNKNOWN_KIND_WAIT)
            }
            _ if attempt.meta.crashes >= MOST_CRASHES => Ending::Crashes,
            (_, Some(Err(error))) => Ending::Outcome(Outcome::give_up(error)),
            (_, Some(Ok((job, policy)))) if self.crew.settings.until == Until::Idle => {
                Box::pin(DRAINING.scope((), self.execute(&**job, policy))).await
            }
            (_, Some(Ok((job, policy)))) => self.execute(&**job, policy).await,
        };
        if attempt.decide() { Some(self.conclude(job.and_then(Result::ok), ending).await) } else { None }
    }

    /// Ends an attempt that has run out of time, in place of its own task.
    pub async fn time_out(self, limit: Duration) -> Option<Ack> {
        Some(self.conclude(self.decode().and_then(Result::ok), timed_out(limit)).await)
    }

    fn give_back(&self) -> Ack {
        put_back(&self.run.0.job, self.run.0.meta.clone(), None)
    }

    fn as_claim(&self) -> Claim {
        Claim { id: self.run.id(), delivery: self.run.0.job.delivery(), turn: self.run.0.meta.turn }
    }

    async fn claim(&self) -> Option<Claimed> {
        self.crew.persist("claim a job", || self.crew.queue.0.claims.call(self.as_claim())).await.ok()
    }

    /// `None` for an unknown kind.
    fn decode(&self) -> Option<Result<Ready, String>> {
        let decode = || {
            let job = self.crew.jobs.decode(&self.run)?.map_err(|error| format!("the payload cannot be read: {error}"));
            Some(job.map(|job| {
                let policy = self.run.0.meta.policy.clone().or(&job.policy()).or(&self.crew.settings.policy);
                (job, policy)
            }))
        };
        catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| Some(Err(panicked(panic))))
    }

    async fn execute(&self, job: &dyn Decoded, policy: &Policy) -> Ending {
        let (limit, began) = (policy.time_limit(), Instant::now());
        lock(&self.run.0.timer).start(limit, began);
        self.lease.excuse(limit.and_then(|limit| began.checked_add(limit)));
        let next = Next { layers: &self.crew.jobs.layers, job, run: &self.run };
        let ended = AssertUnwindSafe(async { next.run().await }).catch_unwind().await;
        // A job that blocked its thread could not be stopped in time, but its late result does not count.
        match (lock(&self.run.0.timer).overrun(Instant::now()), ended) {
            (Some(limit), _) => timed_out(limit),
            (_, Ok(Ok(outcome))) => Ending::Outcome(outcome),
            (_, Ok(Err(error))) => Ending::Exception(describe(&*error)),
            (_, Err(panic)) => Ending::Exception(panicked(panic)),
        }
    }

    async fn conclude(&self, job: Option<Ready>, ending: Ending) -> Ack {
        let (attempt, now) = (&self.run.0, self.crew.queue.now());
        let refund = matches!(ending, Ending::NotRun(_)).then_some(attempt.leased_at);
        let ((job, policy), mut meta) = (job.unzip(), attempt.meta.clone());
        let verdict = judge(ending, &mut meta, &policy.unwrap_or_default(), attempt.job.due(), now);
        self.note(&verdict, now);
        let (stored, mut again, end) = match verdict {
            Verdict::Done { .. } if !attempt.job.is_recorded() => {
                return Ack { job: attempt.job.clone(), again: None, refund };
            }
            Verdict::Done { result } => {
                (attempt.job.clone(), None, End::Done { result, added: std::mem::take(&mut lock(&attempt.added)) })
            }
            Verdict::Again { wait, error } => {
                meta.turn = meta.turn.saturating_add(1);
                let job = Parts { due: now + wait, ..attempt.job.parts() }.seal(&meta);
                (job.clone(), Some(Parcel { job, place: Place::After(wait) }), End::Again { error })
            }
            Verdict::Failed { error } => (attempt.job.parts().seal(&meta), None, End::Failed { error }),
        };
        if attempt.job.is_recorded() || again.is_none() {
            let Ok(successor) = Box::pin(self.record(self.report(meta.attempts, stored, end), job)).await else {
                return self.give_back();
            };
            again = again.or(successor.map(|successor| self.lease.successors.send(successor)));
        }
        Ack { job: attempt.job.clone(), again, refund }
    }

    fn report(&self, attempts: u32, job: Envelope, end: End) -> Report {
        let wants_successor = self.lease.successors.are_wanted() && self.crew.stopping().is_none();
        let nearby = self.run.0.reserved.clone().unwrap_or_default();
        Report { claim: self.as_claim(), attempts, job, end, wants_successor, nearby }
    }

    /// Writes to SQL before the broker is told, so that a crash between the two loses nothing.
    async fn record(&self, report: Report, job: Option<Box<dyn Decoded>>) -> crate::Result<Option<Successor>> {
        self.lease.confirm().await;
        // A hook that kills its worker too is left out the next time.
        if let (End::Failed { error }, Some(job), ..=MOST_CRASHES) = (&report.end, job, self.run.0.meta.crashes) {
            let hook = AssertUnwindSafe(async { job.failed(error).await }).catch_unwind();
            match tokio::time::timeout(HOOK_TIMEOUT, hook).await {
                Ok(Ok(Ok(()))) => {}
                Ok(Ok(Err(error))) => tracing::error!(error = describe(&*error), "the job's failed hook failed"),
                Ok(Err(panic)) => tracing::error!(error = panicked(panic), "the job's failed hook failed"),
                Err(_) => tracing::error!("the job's failed hook timed out"),
            }
        }
        let report = Arc::new(report);
        let recorded = self.crew.persist("record a job's end", || self.crew.queue.0.reports.call(report.clone())).await;
        recorded.inspect_err(|error| tracing::error!(%error, "a job's end was not recorded, so it will run again"))
    }

    /// Logs and counts the attempt.
    fn note(&self, verdict: &Verdict, now: i64) {
        let (done, retried, failed) = match verdict {
            Verdict::Again { error: None, .. } => return,
            Verdict::Done { .. } => (1, 0, 0),
            Verdict::Again { error: Some(error), wait } => {
                tracing::info!(error, attempt = self.run.attempt(), wait_ms = wait, "the job will be retried");
                (0, 1, 0)
            }
            Verdict::Failed { error } => {
                tracing::warn!(error, attempt = self.run.attempt(), "the job has failed");
                (0, 0, 1)
            }
        };
        let (queue, kind, ran) =
            (self.run.queue_name(), self.run.kind(), lock(&self.run.0.timer).spent(Instant::now()));
        let mut all = lock(&self.crew.stats);
        let index = all.iter().position(|stats| stats.kind == kind && stats.queue == queue).unwrap_or_else(|| {
            all.push(Stats { queue: queue.into(), kind: kind.into(), ..Stats::default() });
            all.len() - 1
        });
        let stats = &mut all[index];
        (stats.done, stats.retried, stats.failed) = (stats.done + done, stats.retried + retried, stats.failed + failed);
        stats.wait_ms += (now - ran.as_millis() as i64 - self.run.0.job.due()).max(0);
        stats.run_us += ran.as_micros() as i64;
    }
}

fn timed_out(limit: Duration) -> Ending {
    Ending::Exception(format!("timed out after {limit:?}"))
}

fn panicked(panic: Box<dyn Any + Send>) -> String {
    let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", message.unwrap_or("no message"))
}
