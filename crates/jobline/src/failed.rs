//! Jobs that have failed for good. They stay in SQL until they are retried or forgotten.

use std::collections::BTreeMap;
use std::time::Duration;

use jobline_sql::{Conditions, Rows, query};
use serde::Serialize;

use crate::bounds::clean;
use crate::broker::SLICE;
use crate::clock::millis;
use crate::envelope::Envelope;
use crate::record::Unit;
use crate::{JobId, Queue, Result};

/// How much of a payload and of an error a list shows, and how much of a payload a search looks through.
const PREVIEW: usize = 500;
/// The most bytes of jobs that one transaction retries.
const RETRY_BYTES: i64 = 8 << 20;

/// A failed job.
#[derive(Debug, Clone, PartialEq, Serialize, sqlx::FromRow)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FailedJob {
    /// The job's id.
    pub id: JobId,
    /// Its queue.
    pub queue: String,
    /// Its kind.
    pub kind: String,
    /// How often it was tried.
    pub attempts: i64,
    /// When it failed, in milliseconds since 1970.
    pub failed_at: i64,
    /// Why. A list shows only the start.
    pub error: String,
    /// Its payload. A list shows only the start, ending in `…` if there is more.
    pub payload: String,
}

/// Which failed jobs. The default is all.
#[derive(Debug, Clone, Default)]
pub struct FailedFilter {
    /// Only this job, or the steps of this workflow.
    pub id: Option<JobId>,
    /// Only those on this queue.
    pub queue: Option<String>,
    /// Only those of this kind.
    pub kind: Option<String>,
    /// Only those that failed at least this long ago.
    pub older_than: Option<Duration>,
    /// Only those that failed less than this long ago.
    pub newer_than: Option<Duration>,
    /// Only those with this text in their kind or error, or near the start of their payload, in any ASCII case.
    pub search: Option<String>,
}

/// What [`Queue::retry_failed`] did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Retried {
    /// Jobs that were queued again.
    pub retried: u64,
    /// Jobs that stay failed, because their workflow was cancelled or a newer job or workflow has their unique key.
    pub refused: u64,
}

pub(crate) struct Failure<'a> {
    pub job: &'a Envelope,
    pub attempts: u32,
    pub error: String,
}

impl FailedFilter {
    /// One job, or the steps of one workflow.
    pub fn id(id: JobId) -> Self {
        Self { id: Some(id), ..Self::default() }
    }

    /// `head WHERE this filter`. Only the conditions in use are written, so that each mix gets a fitting plan.
    fn conditions(&self, now: i64, head: &str) -> Conditions {
        let text = |text: &String| clean(text.trim(), PREVIEW);
        let pattern =
            |search| text(search).replace('!', "!!").replace('%', "!%").replace('_', "!_").to_ascii_lowercase();
        let last = |id: JobId| if id.workflow() == Some(id) { id.last_step() } else { id };
        let holds = |column| format!("/*pg lower*/ ({column} /*pg COLLATE \"C\"*/) LIKE '%' || ? || '%' ESCAPE '!'");
        let searched = ["error", "preview", "kind"].map(holds).join(" OR ");
        Conditions::new(head)
            .and("id >= ?", self.id)
            .and("id <= ?", self.id.map(last))
            .and("queue = ?", self.queue.as_ref().map(text))
            .and("kind = ?", self.kind.as_ref().map(text))
            .and("failed_at <= ?", self.older_than.map(|age| now - millis(age)))
            .and("failed_at > ?", self.newer_than.map(|age| now - millis(age)))
            .and(&format!("({searched})"), self.search.as_ref().map(pattern))
    }
}

impl Queue {
    /// Failed jobs, newest first, with the starts of their payloads and errors.
    pub async fn failed_jobs(&self, filter: &FailedFilter, offset: u32, limit: u32) -> Result<Vec<FailedJob>> {
        let head = format!(
            "SELECT id, queue, kind, attempts, failed_at, substr(error, 1, {PREVIEW}) AS error, preview AS payload
             FROM jobline_failed"
        );
        let select = filter.conditions(self.now(), &head).then("ORDER BY failed_at DESC, id DESC LIMIT ?", limit);
        Ok(select.then("OFFSET ?", offset).query().all(self.db()).await?)
    }

    /// One failed job, with its whole payload and error.
    pub async fn failed_job(&self, id: JobId) -> Result<Option<FailedJob>> {
        let select = query("SELECT attempts, failed_at, error, body FROM jobline_failed WHERE id = $1").bind(id);
        let row: Option<(i64, i64, String, Vec<u8>)> = select.optional(self.db()).await?;
        let Some((attempts, failed_at, error, body)) = row else { return Ok(None) };
        let job = Envelope::parse(body)?;
        let (queue, kind, payload) =
            (job.queue().into(), job.kind().into(), String::from_utf8_lossy(job.payload()).into());
        Ok(Some(FailedJob { id, queue, kind, attempts, failed_at, error, payload }))
    }

    /// How many failed jobs there are.
    pub async fn count_failed(&self, filter: &FailedFilter) -> Result<u64> {
        let (count,): (i64,) =
            filter.conditions(self.now(), "SELECT COUNT(*) FROM jobline_failed").query().one(self.db()).await?;
        Ok(count as u64)
    }

    /// How many failed jobs each queue has.
    pub async fn failed_by_queue(&self) -> Result<BTreeMap<String, u64>> {
        let select = query("SELECT queue, COUNT(*) FROM jobline_failed GROUP BY queue");
        let counts: Vec<(String, i64)> = select.all(self.db()).await?;
        Ok(counts.into_iter().map(|(queue, count)| (queue, count as u64)).collect())
    }

    /// Queues failed jobs again, each once, with their attempts and expired deadlines reset.
    /// A step reopens its workflow, which goes on from there.
    pub async fn retry_failed(&self, filter: &FailedFilter) -> Result<Retried> {
        let mut slices = Slices::new(self, filter);
        let mut outcome = Retried::default();
        while let Some(ids) = slices.next().await? {
            let mut unit = Unit::begin(self).await?;
            let revivable = unit.revivable(&ids).await?;
            outcome.refused += (ids.len() - revivable.len()) as u64;
            let delete = query("DELETE FROM jobline_failed WHERE id IN $list RETURNING body").list(revivable);
            for (body,) in delete.all::<(Vec<u8>,)>(unit.sql()).await? {
                unit.revive(&Envelope::parse(body)?);
                outcome.retried += 1;
            }
            unit.commit().await?;
        }
        self.run_sync_jobs().await.map(|()| outcome)
    }

    /// Deletes failed jobs, and counts them.
    pub async fn forget_failed(&self, filter: &FailedFilter) -> Result<u64> {
        let (mut slices, mut count) = (Slices::new(self, filter), 0);
        while let Some(ids) = slices.next().await? {
            count += query("DELETE FROM jobline_failed WHERE id IN $list").list(ids).run(self.db()).await?;
        }
        Ok(count)
    }
}

/// Walks once, by id, through the jobs that had failed when the walk began. So it ends, however fast they fail again.
struct Slices<'a> {
    queue: &'a Queue,
    filter: FailedFilter,
    began: i64,
    after: JobId,
}

impl<'a> Slices<'a> {
    fn new(queue: &'a Queue, filter: &FailedFilter) -> Self {
        Self { queue, filter: filter.clone(), began: queue.now(), after: JobId::first_at(0) }
    }

    async fn next(&mut self) -> Result<Option<Vec<JobId>>> {
        // Another machine's clock may be a little ahead of ours.
        const SLACK_MS: i64 = 1000;
        let head = "SELECT id, CAST(length(body) AS BIGINT) FROM jobline_failed";
        // The sum keeps the plan off the index of times.
        let select = self.filter.conditions(self.began, head).and("failed_at + 0 <= ?", Some(self.began + SLACK_MS));
        let select = select.and("id > ?", Some(self.after)).then("ORDER BY id LIMIT ?", SLICE as i64);
        let rows: Vec<(JobId, i64)> = select.query().all(self.queue.db()).await?;
        let mut bytes = 0;
        let fits = |(_, size): &(JobId, i64)| {
            let before = bytes;
            bytes += size;
            before < RETRY_BYTES
        };
        let ids: Vec<_> = rows.into_iter().take_while(fits).map(|(id, _)| id).collect();
        self.after = ids.last().copied().unwrap_or(self.after);
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }
}

impl Unit<'_> {
    pub async fn add_failures(&mut self, failures: &[Failure<'_>]) -> Result<()> {
        let failures: BTreeMap<_, _> = failures.iter().map(|failure| (failure.job.id(), failure)).collect();
        let jobs = || failures.values().map(|failure| failure.job);
        let preview =
            |payload: &[u8]| clean(&String::from_utf8_lossy(&payload[..payload.len().min(2 * PREVIEW)]), PREVIEW);
        let rows = Rows::new()
            .column("id", failures.keys().copied())
            .column("attempts", failures.values().map(|failure| failure.attempts))
            .column("queue", jobs().map(|job| job.queue()))
            .column("kind", jobs().map(|job| job.kind()))
            .column("error", failures.values().map(|failure| &failure.error))
            .column("preview", jobs().map(|job| preview(job.payload())))
            .column("body", jobs().map(|job| job.bytes()));
        let upsert = query(
            "INSERT INTO jobline_failed SELECT id, attempts, $1, queue, kind, error, preview, body FROM $rows WHERE true
             ON CONFLICT (id) DO UPDATE SET attempts = excluded.attempts, failed_at = $1, error = excluded.error",
        );
        upsert.bind(self.now()).rows(rows).run(self.sql()).await?;
        Ok(())
    }
}
