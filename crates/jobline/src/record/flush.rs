//! Writing the graph's changes to SQL.

use jobline_sql::{Rows, query};
use serde::Serialize;

use super::keys::Keyed;
use super::node::Node;
use super::unit::Unit;
use crate::{JobId, Result};

type Entry<'a> = (&'a JobId, &'a Node);

/// Takes [`update_rows`].
pub(super) const UPDATE: &str = "
    UPDATE jobline_steps AS s SET version = s.version + 1, state = r.state, delivery = r.delivery, turn = r.turn,
        attempts = r.attempts, due = r.due, stopped = r.stopped, tally = r.tally, body = COALESCE(r.body, s.body),
        result = CASE WHEN r.reported THEN r.result ELSE s.result END,
        error = CASE WHEN r.reported THEN r.error ELSE s.error END
    FROM $rows WHERE s.id = r.id";

impl Unit<'_> {
    pub(super) async fn flush(&mut self) -> Result<()> {
        let mut nodes = std::mem::take(&mut self.graph.nodes);
        let changed: Vec<_> = nodes.iter().filter(|(_, node)| node.has_changed()).collect();
        self.write_steps(&changed).await?;
        self.write_ends(&changed).await?;
        for (id, node) in nodes.iter_mut().filter(|(_, node)| node.has_changed()) {
            if node.needs_delivery() {
                self.deliveries.add(*id, node);
            }
            node.written();
        }
        self.graph.nodes = nodes;
        Ok(())
    }

    async fn write_steps(&mut self, changed: &[Entry<'_>]) -> Result<()> {
        let (old, new): (Vec<Entry>, Vec<Entry>) = changed.iter().partition(|(_, node)| node.stored.is_some());
        let jobs = || new.iter().map(|(_, node)| node.job.as_ref());
        let rows = status_rows(&new)
            .column("links", new.iter().map(|(_, node)| json(&node.links)))
            .column("name", new.iter().map(|(_, node)| node.name.as_ref()))
            .column("parents", new.iter().map(|(_, node)| (!node.parents.is_empty()).then(|| json(&node.parents))))
            .column("kind", jobs().map(|job| job.map(|job| job.kind())))
            .column("queue", jobs().map(|job| job.map(|job| job.queue())))
            .column("connection", jobs().map(|job| job?.meta().connection))
            .column("body", jobs().map(|job| job.map(|job| job.bytes())));
        let insert = query(
            "INSERT INTO jobline_steps
                 (id, state, delivery, turn, attempts, due, stopped, tally, links, name, parents, kind, queue, connection, body)
             SELECT * FROM $rows",
        );
        insert.rows(rows).run(self.sql()).await?;
        query(UPDATE).rows(update_rows(&old)).run(self.sql()).await?;
        Ok(())
    }

    /// Frees the keys and slots of steps and workflows that have ended, and undoes that for those reopened.
    async fn write_ends(&mut self, changed: &[Entry<'_>]) -> Result<()> {
        let crossed = changed.iter().filter(|(_, node)| node.has_crossed_its_end());
        let (ended, reopened): (Vec<Entry>, Vec<Entry>) = crossed.partition(|(_, node)| node.status.state.has_ended());

        self.free_unique_keys(ids(&ended, |_, node| node.links.key.is_some())).await?;
        let keyed =
            reopened.iter().map(|(id, node)| Keyed { id: **id, unique: node.links.key.as_deref(), idempotent: None });
        self.take_keys(&keyed.collect::<Vec<_>>()).await?;

        for (steps, finished_at) in [(&ended, Some(self.graph.now)), (&reopened, None)] {
            let update = query("UPDATE jobline_workflows SET finished_at = $1 WHERE id IN $list").bind(finished_at);
            update.list(ids(steps, |id, _| id.workflow() == Some(id))).run(self.sql()).await?;
        }
        let limited = ids(&ended, |_, node| node.status.tally.totals.limited);
        self.may_admit |=
            query("DELETE FROM jobline_slots WHERE workflow IN $list").list(limited).run(self.sql()).await? > 0;
        Ok(())
    }
}

fn ids(steps: &[Entry<'_>], wanted: impl Fn(JobId, &Node) -> bool) -> Vec<JobId> {
    steps.iter().filter(|(id, node)| wanted(**id, node)).map(|(id, _)| **id).collect()
}

pub(super) fn update_rows(steps: &[Entry<'_>]) -> Rows {
    let reports = || steps.iter().map(|(_, node)| Some(*node).filter(|node| node.reported));
    status_rows(steps)
        .column("reported", steps.iter().map(|(_, node)| node.reported))
        .column("result", reports().map(|node| node?.result.as_ref()))
        .column("error", reports().map(|node| node?.error.as_ref()))
        .column("body", reports().map(|node| Some(node?.job.as_ref()?.bytes())))
}

fn status_rows(steps: &[Entry<'_>]) -> Rows {
    let statuses = || steps.iter().map(|(_, node)| &node.status);
    Rows::new()
        .column("id", steps.iter().map(|(id, _)| **id))
        .column("state", statuses().map(|status| status.state))
        .column("delivery", statuses().map(|status| status.delivery))
        .column("turn", statuses().map(|status| status.turn))
        .column("attempts", statuses().map(|status| status.attempts))
        .column("due", statuses().map(|status| status.due))
        .column("stopped", statuses().map(|status| status.stopped))
        .column("tally", statuses().map(|status| json(&status.tally)))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("numbers, strings and lists serialise")
}
