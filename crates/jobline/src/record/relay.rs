//! Delivering steps again: those that their committer may not have pushed, and those that a broker may have lost.

use std::collections::BTreeSet;

use jobline_sql::{Conditions, Tx, query};

use super::State;
use super::outbox::{pack, unpack};
use super::successor::with_next;
use super::unit::Unit;
use crate::broker::SLICE;
use crate::{DEFAULT, JobId, Queue, Result, marks};

/// How long a clear has for each part of its work, before it counts as cut short.
const CLEAR_MS: i64 = 60_000;
/// Starts the `lost_by` of a clear, before the name of its queue. No connection has such a name.
const CLEAR: &str = "clear:";

impl Queue {
    /// Delivers what is overdue in the outbox. Workers do this every second; call it to spare that wait after
    /// committing a transaction given to [`Queue::dispatch_in`].
    pub async fn relay(&self) -> Result<()> {
        let overdue = self.overdue().await?;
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

    /// The rows that are due, each with its number of steps. A clear's row has none, and is first replaced.
    async fn overdue(&self) -> Result<Vec<(JobId, i64)>> {
        loop {
            let select =
                query("SELECT id, CAST(length(steps) / 16 AS BIGINT) FROM jobline_outbox WHERE due <= $1 ORDER BY id");
            let rows: Vec<(JobId, i64)> = select.bind(self.now()).all(self.db()).await?;
            match rows.iter().find(|(_, steps)| *steps == 0) {
                Some((clear, _)) => self.make_up_for_clear(*clear).await?,
                None => return Ok(rows),
            }
        }
    }

    async fn deliver_again(&self, rows: Vec<JobId>) -> Result<()> {
        let mut unit = Unit::begin(self).await?;
        let delete = query(
            "DELETE FROM jobline_outbox WHERE id IN
             (SELECT id FROM jobline_outbox WHERE id IN $list /*pg FOR UPDATE SKIP LOCKED*/)
             RETURNING lost_by IS NOT NULL, steps",
        );
        let taken: Vec<(bool, Vec<u8>)> = delete.list(rows).all(unit.sql()).await?;
        let steps: Vec<_> = taken.iter().flat_map(|(lost, steps)| unpack(steps).map(|id| (id, *lost))).collect();
        let lost = steps.iter().filter(|(_, lost)| *lost).flat_map(|(id, _)| with_next(*id));
        unit.lock(steps.iter().map(|(id, _)| *id).chain(lost).collect::<Vec<_>>()).await?;
        // Whether an earlier copy is in the broker is unknown. A new delivery makes it harmless if it is.
        let needs_a_copy = |(id, lost)| match unit.node(id)?.status.state {
            State::Queued => Some(id),
            State::Running if lost => Some(id),
            State::Succeeded if lost => unit.graph.successor_since_loss(id),
            _ => None,
        };
        let wanted: BTreeSet<_> = steps.into_iter().filter_map(needs_a_copy).collect();
        wanted.into_iter().for_each(|id| unit.graph.edit(id, |node| node.deliver(node.status.due)));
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
            self.put_unfinished_in_outbox(&mut tx, &on_it, connection, connection).await?;
            if known.is_some() {
                tracing::warn!(connection, "Redis was wiped, restarted or replaced: delivering recorded jobs again");
            }
        }
        Ok(tx.commit().await?)
    }

    /// Writes or renews the `row` that stands for a clear under way, which deletes it at its end.
    pub(crate) async fn insure_clear(&self, row: JobId, queue: &str) -> Result<()> {
        let upsert =
            query("INSERT INTO jobline_outbox VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET due = $2");
        upsert
            .bind(row)
            .bind(self.now() + CLEAR_MS)
            .bind([CLEAR, queue].concat())
            .bind(pack(&[]))
            .run(self.db())
            .await?;
        Ok(())
    }

    /// A clear that was cut short may have removed the copy of any unfinished step of its queue.
    async fn make_up_for_clear(&self, row: JobId) -> Result<()> {
        let mut tx = self.db().begin().await?;
        let delete = query("DELETE FROM jobline_outbox WHERE id = $1 AND due <= $2 RETURNING lost_by");
        for clear in delete.bind(row).bind(self.now()).column::<String>(&mut tx).await? {
            self.put_unfinished_in_outbox(&mut tx, "queue = ?", clear.trim_start_matches(CLEAR), &clear).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Takes the steps for which `condition` holds with `value`.
    async fn put_unfinished_in_outbox(&self, tx: &mut Tx, condition: &str, value: &str, lost_by: &str) -> Result<()> {
        let mut after = JobId::first_at(0);
        loop {
            let select = Conditions::new("SELECT id FROM jobline_steps")
                .and("id > ?", Some(after))
                .and("kind IS NOT NULL AND state >= ?", Some(State::Queued))
                .and("state <= ?", Some(State::Running))
                .and(condition, Some(value))
                .then("ORDER BY id LIMIT ?", SLICE as i64);
            let steps = select.query().column(&mut *tx).await?;
            let Some(last) = steps.last() else { return Ok(()) };
            let insert = query("INSERT INTO jobline_outbox VALUES ($1, 0, $2, $3)");
            insert.bind(JobId::new(self.now())).bind(lost_by).bind(pack(&steps)).run(&mut *tx).await?;
            after = *last;
        }
    }
}
