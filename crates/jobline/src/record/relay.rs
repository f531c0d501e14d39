//! Delivering steps again: those that their committer may not have pushed, and those that a broker may have lost.

use jobline_sql::{Conditions, Tx, query};

use super::State;
use super::outbox::{pack, unpack};
use super::unit::Unit;
use crate::broker::SLICE;
use crate::{DEFAULT, JobId, Queue, Result, marks};

/// How long a clear has to cancel the steps whose copies it removes, plus a part for each row of them.
const CLEAR_MS: i64 = 60_000;
const CLEAR_PER_ROW_MS: i64 = 1000;

impl Queue {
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
            // This covers whatever is left of an earlier loss, so that losses in a row do not pile up.
            query("DELETE FROM jobline_outbox WHERE lost_by = $1").bind(connection).run(&mut tx).await?;
            let on_it = format!("COALESCE(connection, '{DEFAULT}') = ?");
            self.put_unfinished_in_outbox(&mut tx, &on_it, connection, Some(connection)).await?;
            if known.is_some() {
                tracing::warn!(connection, "Redis was wiped, restarted or replaced: delivering recorded jobs again");
            }
        }
        Ok(tx.commit().await?)
    }

    /// Puts a queue's unfinished steps in the outbox before their copies are removed, so that they are delivered again
    /// if the clear is cut short. Returns the rows.
    pub(crate) async fn insure_clear(&self, queue: &str) -> Result<Vec<JobId>> {
        let mut tx = self.db().begin().await?;
        let rows = self.put_unfinished_in_outbox(&mut tx, "queue = ?", queue, None).await?;
        let due = self.now() + CLEAR_MS + CLEAR_PER_ROW_MS * rows.len() as i64;
        query("UPDATE jobline_outbox SET due = $1 WHERE id IN $list").bind(due).list(rows.clone()).run(&mut tx).await?;
        tx.commit().await?;
        Ok(rows)
    }

    /// Takes the steps for which `condition` holds with `value`, and returns the new rows.
    async fn put_unfinished_in_outbox(
        &self,
        tx: &mut Tx,
        condition: &str,
        value: &str,
        lost_by: Option<&str>,
    ) -> Result<Vec<JobId>> {
        let (mut after, mut rows) = (JobId::first_at(0), Vec::new());
        loop {
            let select = Conditions::new("SELECT id FROM jobline_steps")
                .and("id > ?", Some(after))
                .and("kind IS NOT NULL AND state >= ?", Some(State::Queued))
                .and("state <= ?", Some(State::Running))
                .and(condition, Some(value))
                .then("ORDER BY id LIMIT ?", SLICE as i64);
            let steps: Vec<_> = select.query().all(&mut *tx).await?.into_iter().map(|(id,)| id).collect();
            let Some(last) = steps.last() else { return Ok(rows) };
            let (row, insert) = (JobId::new(self.now()), query("INSERT INTO jobline_outbox VALUES ($1, 0, $2, $3)"));
            insert.bind(row).bind(lost_by).bind(pack(&steps)).run(&mut *tx).await?;
            rows.push(row);
            after = *last;
        }
    }
}
