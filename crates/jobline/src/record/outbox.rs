//! Getting queued steps from SQL to their brokers: by the committer, by the relay, and again after a loss.

use std::collections::BTreeMap;

use jobline_sql::{Db, Rows, Tx, query};

use super::State;
use super::node::Node;
use super::unit::Unit;
use crate::broker::{Parcel, SLICE};
use crate::envelope::Envelope;
use crate::{DEFAULT, JobId, Queue, Result, marks};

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
    unread: Vec<JobId>,
}

impl Deliveries {
    pub fn add(&mut self, id: JobId, node: &Node) {
        if self.rows.last().is_none_or(|row| row.steps.len() == SLICE) {
            let id = JobId::new(node.status.due);
            self.rows.push(OutboxRow { id, steps: Vec::new(), copies: Vec::new(), unread: Vec::new() });
        }
        let Some(row) = self.rows.last_mut() else { return };
        row.steps.push(id);
        match node.job.as_ref().filter(|_| self.bytes < KEPT_BYTES) {
            Some(job) => {
                self.bytes += job.bytes().len();
                row.copies.push(job.reissued(id, node.status.delivery, node.status.due));
            }
            None => row.unread.push(id),
        }
    }
}

impl Unit<'_> {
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
        for OutboxRow { id, mut copies, unread, .. } in rows {
            let select = query("SELECT id, delivery, due, body FROM jobline_steps WHERE id IN $list AND state = $1");
            let mut read: Vec<(JobId, i64, i64, Vec<u8>)> =
                select.bind(State::Queued).list(unread).all(self.db()).await?;
            read.sort_unstable();
            for (id, delivery, due, body) in read {
                copies.push(Envelope::parse(body)?.reissued(id, delivery as u32, due));
            }
            self.push(copies).await?;
            self.forget_soon(id);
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

    /// Delivers what is overdue in the outbox. Workers do this every second; call it to spare that wait after
    /// committing a transaction given to [`Queue::dispatch_in`].
    pub async fn relay(&self) -> Result<()> {
        let select =
            query("SELECT id, CAST(length(steps) / 16 AS BIGINT) FROM jobline_outbox WHERE due <= $1 ORDER BY id");
        let overdue: Vec<(JobId, i64)> = select.bind(self.now()).all(self.db()).await?;
        let (mut rows, mut steps) = (Vec::new(), 0);
        for (index, (id, size)) in overdue.iter().enumerate() {
            rows.push(*id);
            steps += *size as usize;
            if steps >= SLICE || index + 1 == overdue.len() {
                self.deliver_again(std::mem::take(&mut rows)).await?;
                steps = 0;
            }
        }
        Ok(())
    }

    async fn deliver_again(&self, rows: Vec<JobId>) -> Result<()> {
        let mut unit = Unit::begin(self).await?;
        let delete = query(
            "DELETE FROM jobline_outbox WHERE id IN
             (SELECT id FROM jobline_outbox WHERE id IN $list /*pg FOR UPDATE SKIP LOCKED*/)
             RETURNING lost_by IS NOT NULL, steps",
        );
        let taken: Vec<(bool, Vec<u8>)> = delete.list(rows).all(unit.sql()).await?;
        unit.lock(taken.iter().flat_map(|(_, steps)| unpack(steps))).await?;
        for (lost, steps) in &taken {
            // Whether an earlier copy is in the broker is unknown. A new delivery makes it harmless if it is.
            let needs_a_copy = |state| state == State::Queued || *lost && state == State::Running;
            for id in unpack(steps) {
                unit.graph.edit(id, |node| {
                    if needs_a_copy(node.status.state) {
                        node.deliver(node.status.due);
                    }
                });
            }
        }
        unit.commit().await
    }

    /// If a broker may have lost jobs since the last look, puts all its unfinished steps in the outbox.
    pub(crate) async fn recover(&self, connection: &str) -> Result<()> {
        let Some(epoch) = self.line(connection)?.broker.epoch().await? else { return Ok(()) };
        let mark = format!("epoch:{connection}");
        let known = marks::read(self.db(), &mark).await?;
        if known.as_ref() == Some(&epoch) {
            return Ok(());
        }
        let mut tx = self.db().begin().await?;
        if marks::write(&mut tx, &mark, &epoch).await? {
            let steps = self.put_unfinished_in_outbox(&mut tx, connection).await?;
            if known.is_some() {
                tracing::warn!(
                    connection,
                    steps,
                    "Redis was wiped, restarted or replaced: delivering recorded jobs again"
                );
            }
        }
        Ok(tx.commit().await?)
    }

    async fn put_unfinished_in_outbox(&self, tx: &mut Tx, connection: &str) -> Result<usize> {
        // This covers whatever is left of an earlier loss, so that losses in a row do not pile up.
        query("DELETE FROM jobline_outbox WHERE lost_by = $1").bind(connection).run(&mut *tx).await?;
        let (mut after, mut count) = (JobId::first_at(0), 0);
        loop {
            let select = query(
                "SELECT id FROM jobline_steps WHERE id > $1 AND state IN ($2, $3) AND kind IS NOT NULL
                 AND COALESCE(connection, $4) = $5 ORDER BY id LIMIT $6",
            );
            let select = select.bind(after).bind(State::Queued).bind(State::Running).bind(DEFAULT).bind(connection);
            let steps: Vec<_> = select.bind(SLICE as i64).all(&mut *tx).await?.into_iter().map(|(id,)| id).collect();
            let Some(last) = steps.last() else { return Ok(count) };
            (after, count) = (*last, count + steps.len());
            let insert = query("INSERT INTO jobline_outbox VALUES ($1, 0, $2, $3)");
            insert.bind(JobId::new(self.now())).bind(connection).bind(pack(&steps)).run(&mut *tx).await?;
        }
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

fn pack(steps: &[JobId]) -> Vec<u8> {
    steps.iter().flat_map(|id| id.to_bytes()).collect()
}

fn unpack(steps: &[u8]) -> impl Iterator<Item = JobId> {
    steps.as_chunks().0.iter().copied().map(JobId::from_bytes)
}
