//! Counts and times per queue, kind and minute, for charts and metrics.

use std::time::Duration;

use jobline_sql::{Rows, query};
use serde::Serialize;

use crate::clock::millis;
use crate::{Queue, Result};

const MINUTE: i64 = 60_000;
/// The row that never ages out.
const ALL_TIME: i64 = 0;
const KEPT: i64 = 24 * 60 * MINUTE;

/// What happened to the attempts of one kind on one queue. Snoozes are not counted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, sqlx::FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Stats {
    /// The start of the minute, in milliseconds since 1970; 0 in totals.
    pub minute: i64,
    /// The queue.
    pub queue: String,
    /// The kind.
    pub kind: String,
    /// Attempts that succeeded.
    pub done: i64,
    /// Attempts that failed and will be retried.
    pub retried: i64,
    /// Attempts that failed for good.
    pub failed: i64,
    /// The summed time from being due to starting, in milliseconds.
    pub wait_ms: i64,
    /// The summed running time, in microseconds.
    pub run_us: i64,
}

impl Queue {
    /// Each minute of the last `period`, oldest first. A day is kept. Workers report every few seconds.
    pub async fn stats(&self, period: Duration) -> Result<Vec<Stats>> {
        let since = (self.now() - millis(period)).max(ALL_TIME + 1);
        let select = query("SELECT * FROM jobline_stats WHERE minute >= $1 ORDER BY minute, queue, kind");
        Ok(select.bind(since).all(self.db()).await?)
    }

    /// Totals since the queue was set up. They only rise.
    pub async fn totals(&self) -> Result<Vec<Stats>> {
        let select = query("SELECT * FROM jobline_stats WHERE minute = $1 ORDER BY queue, kind");
        Ok(select.bind(ALL_TIME).all(self.db()).await?)
    }

    pub(crate) async fn add_stats(&self, mut stats: Vec<Stats>) -> Result<()> {
        // One order for all workers, so that their row locks cannot deadlock.
        stats.sort_by(|a, b| (&a.queue, &a.kind).cmp(&(&b.queue, &b.kind)));
        let minutes = [ALL_TIME, self.now() / MINUTE * MINUTE];
        let twice = || stats.iter().chain(&stats);
        let rows = Rows::new()
            .column("minute", minutes.into_iter().flat_map(|minute| std::iter::repeat_n(minute, stats.len())))
            .column("queue", twice().map(|stats| &stats.queue))
            .column("kind", twice().map(|stats| &stats.kind))
            .column("done", twice().map(|stats| stats.done))
            .column("retried", twice().map(|stats| stats.retried))
            .column("failed", twice().map(|stats| stats.failed))
            .column("wait_ms", twice().map(|stats| stats.wait_ms))
            .column("run_us", twice().map(|stats| stats.run_us));
        let upsert = query(
            "INSERT INTO jobline_stats AS s SELECT * FROM $rows WHERE true ON CONFLICT (minute, queue, kind) DO UPDATE
             SET done = s.done + excluded.done, retried = s.retried + excluded.retried,
                 failed = s.failed + excluded.failed, wait_ms = s.wait_ms + excluded.wait_ms,
                 run_us = s.run_us + excluded.run_us",
        );
        upsert.rows(rows).run(self.db()).await?;
        Ok(())
    }

    pub(crate) async fn prune_stats(&self) -> Result<()> {
        let delete = query("DELETE FROM jobline_stats WHERE minute > $1 AND minute < $2");
        delete.bind(ALL_TIME).bind(self.now() - KEPT).run(self.db()).await?;
        Ok(())
    }
}
