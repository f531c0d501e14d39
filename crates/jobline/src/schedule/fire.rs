//! Turning ticks into jobs. A tick is marked as handled in the transaction that dispatches its job.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use jobline_sql::{Rows, query};
use serde::Serialize;

use super::{CatchUp, QUEUE, Schedule, Schedules, Work, kind};
use crate::{JobId, Jobs, Limit, NewJob, Options, Queue, Result, Worker};

const MOST_CAUGHT_UP: usize = 1000;
/// A tick is not yet missed this long after it, which leaves room for a crontab that calls once a minute.
const ON_TIME_MS: i64 = 90_000;
/// How often a worker looks at the clock. It reads the database only when a tick is due.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// One tick that was fired.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fired {
    /// The schedule's name.
    pub schedule: String,
    /// When the tick fell, in milliseconds since 1970.
    pub tick: i64,
    /// Its job.
    pub job: JobId,
    /// Whether nothing was dispatched, because `job` is from an earlier tick and has not ended.
    pub overlapped: bool,
}

impl Schedules {
    /// A worker for `jobs` that also fires these schedules and runs their commands and closures.
    pub fn worker(&self, queue: &Queue, jobs: Jobs) -> Worker {
        let shared = Arc::new((self.clone(), AtomicI64::new(0)));
        Worker::new(queue, self.register(jobs)).duty("schedules", LOOK_EVERY, move |queue| {
            let shared = shared.clone();
            async move {
                let ((schedules, next), now) = (&*shared, queue.now());
                if now >= next.load(Relaxed) {
                    schedules.fire_due(&queue).await?;
                    let ticks = schedules.0.values().filter_map(|schedule| schedule.after(now));
                    next.store(ticks.min().unwrap_or(i64::MAX), Relaxed);
                }
                Ok(())
            }
        })
    }

    /// Dispatches the jobs of all ticks that are due. A schedule that is seen for the first time starts now.
    ///
    /// If one schedule fails, the others are still fired.
    pub async fn fire_due(&self, queue: &Queue) -> Result<Vec<Fired>> {
        self.fire_from(queue, queue.now()).await
    }

    /// New schedules start after `start`.
    pub(crate) async fn fire_from(&self, queue: &Queue, start: i64) -> Result<Vec<Fired>> {
        let (mut fired, mut failure) = (Vec::new(), None);
        for (name, handled) in self.progress(queue, start).await? {
            let Some(schedule) = self.0.get(&name) else { continue };
            match schedule.fire(&name, queue, handled).await {
                Ok(ticks) => fired.extend(ticks),
                Err(error) => failure = Some(error),
            }
        }
        if !fired.is_empty() {
            queue.relay().await?;
        }
        failure.map_or(Ok(fired), Err)
    }

    async fn progress(&self, queue: &Queue, start: i64) -> Result<HashMap<String, i64>> {
        let select = query("SELECT name, handled FROM jobline_schedules WHERE name IN $list").list(self.0.keys());
        let mut progress: HashMap<String, i64> = select.all(queue.db()).await?.into_iter().collect();
        let new = Rows::new().column("name", self.0.keys().filter(|name| !progress.contains_key(*name)));
        // The idle update returns the row of a process that came first.
        let insert = query(
            "INSERT INTO jobline_schedules AS s (name, handled) SELECT name, $1 FROM $rows WHERE true
             ON CONFLICT (name) DO UPDATE SET handled = s.handled RETURNING name, handled",
        );
        progress.extend(insert.bind(start).rows(new).all::<(String, i64)>(queue.db()).await?);
        Ok(progress)
    }
}

impl Schedule {
    pub(super) fn after(&self, instant: i64) -> Option<i64> {
        self.timing.after(instant, &self.zone)
    }

    async fn fire(&self, name: &str, queue: &Queue, handled: i64) -> Result<Vec<Fired>> {
        let (now, mut fired) = (queue.now(), Vec::<Fired>::new());
        if self.after(handled).is_none_or(|tick| tick > now) {
            return Ok(fired);
        }
        let ticks = self.ticks_to_fire(handled, now);
        let mut tx = queue.db().begin().await?;
        let claim = query("UPDATE jobline_schedules SET handled = $3 WHERE name = $1 AND handled = $2");
        if claim.bind(name).bind(handled).bind(now).run(&mut tx).await? == 0 {
            return Ok(fired);
        }
        for tick in ticks {
            let job = queue.dispatch_in(&mut tx, self.new_job(name)).await?;
            fired.push(Fired { schedule: name.into(), tick, job: job.id, overlapped: job.duplicate });
        }
        if let Some(last) = fired.iter().rfind(|fired| !fired.overlapped) {
            let note = query("UPDATE jobline_schedules SET last_run = $2, last_job = $3 WHERE name = $1");
            note.bind(name).bind(last.tick).bind(last.job).run(&mut tx).await?;
        }
        tx.commit().await?;
        Ok(fired)
    }

    /// Of the ticks after `handled`, oldest first.
    fn ticks_to_fire(&self, handled: i64, now: i64) -> Vec<i64> {
        let by = |instant| self.timing.by(instant, &self.zone).filter(|tick| *tick > handled);
        let most = if self.catch_up == CatchUp::All { MOST_CAUGHT_UP } else { 1 };
        let mut ticks: Vec<_> = std::iter::successors(by(now), |tick| by(tick - 1)).take(most).collect();
        // The latest of frequent ticks is always recent. After downtime it counts only if the next is further away.
        let on_time = |tick: &i64| {
            let nearest = || self.after(now).is_none_or(|next| now - tick < next - now);
            now - tick <= ON_TIME_MS && (by(tick - 1).is_none() || nearest())
        };
        ticks.retain(|tick| self.catch_up != CatchUp::Skip || on_time(tick));
        ticks.reverse();
        ticks
    }

    fn new_job(&self, name: &str) -> NewJob {
        let job = match &self.work {
            Work::Job(job) => NewJob::clone(job),
            Work::Call(..) => NewJob::raw(kind(name), "null", Options::new().queue(QUEUE)),
        };
        let job = self.timeout.into_iter().fold(job, NewJob::timeout);
        match (self.without_overlapping, self.catch_up) {
            (false, _) => job,
            (true, CatchUp::All) => job.limit(Limit::without_overlapping(kind(name))),
            (true, _) => job.unique_key(kind(name)),
        }
    }
}
