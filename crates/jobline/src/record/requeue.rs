//! Moving a workflow's unfinished jobs to another queue.

use jobline_sql::{Rows, query};

use super::State;
use super::unit::Unit;
use crate::bounds::check_name;
use crate::envelope::{Envelope, Parts};
use crate::{JobId, Queue, Result};

/// Small, since each job is read whole.
const AT_ONCE: i64 = 100;

impl Queue {
    /// Delivers a workflow's queued and running jobs afresh on `queue`, due now, and counts them. Their attempts
    /// stand. Earlier copies go stale, so the result of one that is still running is refused.
    pub async fn requeue(&self, workflow: JobId, queue: &str) -> Result<usize> {
        check_name("the queue", queue)?;
        let (mut after, mut count) = (workflow, 0);
        loop {
            let mut unit = Unit::begin(self).await?;
            unit.lock([workflow]).await?;
            let select = query(
                "SELECT id, body FROM jobline_steps
                 WHERE id > $1 AND id <= $2 AND state IN ($3, $4) AND kind IS NOT NULL ORDER BY id LIMIT $5",
            );
            let select = select.bind(after).bind(workflow.last_step()).bind(State::Queued).bind(State::Running);
            let (ids, bodies): (Vec<JobId>, Vec<Vec<u8>>) =
                select.bind(AT_ONCE).all::<(JobId, Vec<u8>)>(unit.sql()).await?.into_iter().unzip();
            let Some(last) = ids.last() else {
                unit.commit().await?;
                return self.run_sync_jobs().await.map(|()| count);
            };
            (after, count) = (*last, count + ids.len());

            let moved = |body| Envelope::parse(body).map(|job| Parts { queue, ..job.parts() }.seal(&job.meta()));
            let jobs = bodies.into_iter().map(moved).collect::<Result<Vec<_>>>()?;
            let rows = Rows::new().column("id", ids.clone()).column("body", jobs.iter().map(Envelope::bytes));
            let update = query("UPDATE jobline_steps AS s SET queue = $1, body = r.body FROM $rows WHERE s.id = r.id");
            update.bind(queue).rows(rows).run(unit.sql()).await?;
            unit.load(ids.clone()).await?;
            let now = unit.now();
            ids.into_iter().for_each(|id| unit.graph.edit(id, |node| node.deliver(now)));
            unit.commit().await?;
        }
    }
}
