//! Starting workflows that wait for room under their limits, oldest first.

use std::collections::HashMap;

use jobline_sql::query;

use super::tally::Count;
use super::unit::Unit;
use crate::{JobId, Queue, Result};

impl Queue {
    /// Starts every waiting workflow that has room.
    pub(crate) async fn admit(&self) -> Result<()> {
        loop {
            let select = query(
                "SELECT workflow FROM jobline_slots s
                 LEFT JOIN (SELECT key, COUNT(*) AS taken FROM jobline_slots WHERE held GROUP BY key) t ON t.key = s.key
                 WHERE NOT held GROUP BY workflow HAVING MIN(most - COALESCE(taken, 0)) > 0 ORDER BY workflow LIMIT 200",
            );
            let candidates: Vec<_> = select.column(self.db()).await?;
            if candidates.is_empty() {
                return Ok(());
            }
            self.admit_among(candidates).await?;
        }
    }

    async fn admit_among(&self, candidates: Vec<JobId>) -> Result<()> {
        let mut tx = self.db().begin_keyed().await?;
        tx.lock("jobline_slots").await?;
        let mut unit = Unit::over(self, tx);
        unit.lock(candidates.clone()).await?;
        let select = query("SELECT workflow, key, most FROM jobline_slots WHERE workflow IN $list AND NOT held");
        let mut slots: Vec<(JobId, String, i64)> = select.list(candidates).all(unit.sql()).await?;
        slots.sort_unstable();
        let taken = query("SELECT key, COUNT(*) FROM jobline_slots WHERE held GROUP BY key").all(unit.sql()).await?;
        let mut taken: HashMap<String, i64> = taken.into_iter().collect();

        let mut admitted = Vec::new();
        for wanted in slots.chunk_by(|a, b| a.0 == b.0) {
            if wanted.iter().all(|(_, key, most)| taken.get(key).unwrap_or(&0) < most) {
                wanted.iter().for_each(|(_, key, _)| *taken.entry(key.clone()).or_default() += 1);
                admitted.push(wanted[0].0);
                unit.graph.tell(wanted[0].0).parents += Count::default() - Count::OPEN;
            }
        }
        query("UPDATE jobline_slots SET held = true WHERE workflow IN $list").list(admitted).run(unit.sql()).await?;
        unit.commit().await
    }
}
