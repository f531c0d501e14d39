//! Getting the steps that a transaction has queued to their brokers.

use std::collections::BTreeMap;

use jobline_sql::{Db, Rows, Target, query};

use super::State;
use super::node::Node;
use super::unit::Unit;
use crate::broker::{DatabaseBroker, Parcel, SLICE, SLICE_BYTES};
use crate::envelope::Envelope;
use crate::{DEFAULT, JobId, Queue, Result};

/// How long the committer has to push before the relay steps in, plus a part for each row.
const GRACE_MS: i64 = 5000;
const GRACE_PER_ROW_MS: i64 = 100;
/// Jobs beyond this many bytes are read back from SQL, rather than kept in memory until the commit.
const KEPT_BYTES: usize = 16 << 20;

/// The steps that a transaction has queued, with their copies if those are at hand.
#[derive(Default)]
pub(super) struct Deliveries {
    rows: Vec<OutboxRow>,
    bytes: usize,
}

pub(super) struct OutboxRow {
    id: JobId,
    steps: Vec<JobId>,
    copies: Vec<Envelope>,
    /// With the delivery of each.
    unread: BTreeMap<JobId, u32>,
}

impl Deliveries {
    pub fn add(&mut self, id: JobId, node: &Node) {
        if self.rows.last().is_none_or(|row| row.steps.len() == SLICE) {
            let id = JobId::new(node.status.due);
            self.rows.push(OutboxRow { id, steps: Vec::new(), copies: Vec::new(), unread: BTreeMap::new() });
        }
        let Some(row) = self.rows.last_mut() else { return };
        row.steps.push(id);
        match node.job.as_ref().filter(|_| self.bytes < KEPT_BYTES) {
            Some(job) => {
                self.bytes += job.bytes().len();
                row.copies.push(job.reissued(id, node.status.delivery, node.status.due));
            }
            None => _ = row.unread.insert(id, node.status.delivery),
        }
    }
}

impl OutboxRow {
    /// Reads the copies that were not at hand. A step that has been delivered anew since is left to whoever did that.
    async fn complete(&mut self, target: impl Into<Target<'_>>) -> Result<()> {
        let select = query("SELECT id, delivery, due, body FROM jobline_steps WHERE id IN $list AND state = $1");
        let unread = std::mem::take(&mut self.unread);
        let select = select.bind(State::Queued).list(unread.keys().copied());
        let mut read: Vec<(JobId, i64, i64, Vec<u8>)> = select.all(target).await?;
        read.retain(|(id, delivery, ..)| unread[id] == *delivery as u32);
        read.sort_unstable();
        for (id, delivery, due, body) in read {
            self.copies.push(Envelope::parse(body)?.reissued(id, delivery as u32, due));
        }
        Ok(())
    }
}

impl<'a> Unit<'a> {
    /// A broker in this database can take jobs within the transaction, with no outbox. It gets one row's worth,
    /// so that a huge batch does not hold up its other writers.
    pub(super) async fn take_local_deliveries(&mut self) -> Result<Option<(&'a DatabaseBroker, Vec<Parcel>)>> {
        let local = self.queue.database_broker().filter(|_| !self.deliveries.rows.is_empty());
        let Some((name, broker)) = local else { return Ok(None) };
        let mut row = self.deliveries.rows.remove(0);
        row.complete(self.sql()).await?;
        let bytes: usize = row.copies.iter().map(|job| job.bytes().len()).sum();
        if bytes > SLICE_BYTES || row.copies.iter().any(|job| job.meta().connection() != name) {
            self.deliveries.rows.insert(0, row);
            return Ok(None);
        }
        let now = self.queue.now();
        Ok(Some((broker, row.copies.into_iter().map(|job| Parcel::when_due(job, now)).collect())))
    }

    pub(super) async fn write_outbox(&mut self, pushed_here: bool) -> Result<Vec<OutboxRow>> {
        let rows = std::mem::take(&mut self.deliveries.rows);
        let now = self.queue.now();
        let due = |index: i64| if pushed_here { now + GRACE_MS + index * GRACE_PER_ROW_MS } else { 0 };
        let table = Rows::new()
            .column("id", rows.iter().map(|row| row.id))
            .column("due", (0..rows.len() as i64).map(due))
            .column("steps", rows.iter().map(|row| pack(&row.steps)));
        query("INSERT INTO jobline_outbox SELECT id, due, NULL, steps FROM $rows").rows(table).run(self.sql()).await?;
        Ok(rows)
    }
}

impl Queue {
    pub(super) async fn deliver(&self, rows: Vec<OutboxRow>) -> Result<()> {
        for mut row in rows {
            row.complete(self.db()).await?;
            self.push(row.copies).await?;
            self.forget_soon(row.id);
        }
        Ok(())
    }

    /// Hands jobs to their brokers.
    pub(crate) async fn push(&self, jobs: Vec<Envelope>) -> Result<()> {
        let (now, mut by_connection) = (self.now(), BTreeMap::<_, Vec<_>>::new());
        for job in jobs {
            by_connection.entry(job.meta().connection).or_default().push(Parcel::when_due(job, now));
        }
        for (connection, parcels) in by_connection {
            self.line(connection.as_deref().unwrap_or(DEFAULT))?.sender.push(parcels).await?;
        }
        Ok(())
    }
}

/// Removes rows whose steps have reached their brokers. If this is lost, they are only delivered again.
pub(crate) async fn forget_delivered(db: &Db, rows: Vec<JobId>) -> Result<()> {
    let delete = query(
        "DELETE FROM jobline_outbox WHERE id IN $list /*pg RETURNING set_config('synchronous_commit', 'off', true)*/",
    );
    delete.list(rows).run(db).await?;
    Ok(())
}

pub(super) fn pack(steps: &[JobId]) -> Vec<u8> {
    steps.iter().flat_map(|id| id.to_bytes()).collect()
}

pub(super) fn unpack(steps: &[u8]) -> impl Iterator<Item = JobId> {
    steps.as_chunks().0.iter().copied().map(JobId::from_bytes)
}
