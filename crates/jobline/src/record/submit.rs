//! Recording new jobs and workflows.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jobline_sql::{Rows, query};

use super::birth::Birth;
use super::tally::{Count, Totals};
use super::unit::Unit;
use crate::bounds::{MAX_LIMITS, MAX_RESULT, check_key, check_size};
use crate::flow::{Plan, Planned, Settings};
use crate::{Dispatched, Error, JobId, Result};

impl Unit<'_> {
    /// Records jobs that belong to no workflow.
    pub async fn add_jobs(&mut self, jobs: &[(JobId, Planned)]) -> Result<Vec<Dispatched>> {
        let duplicates = self.take_keys(&jobs.iter().map(|(id, job)| job.keyed(*id)).collect::<Vec<_>>()).await?;
        for (id, job) in jobs.iter().filter(|(id, _)| !duplicates.contains_key(id)) {
            self.graph.nodes.insert(*id, job.node(0));
            self.graph.tell(*id);
        }
        Ok(jobs.iter().map(|(id, _)| Dispatched::of(*id, duplicates.get(id))).collect())
    }

    pub async fn add_workflow(&mut self, plan: Plan, settings: Settings) -> Result<Dispatched> {
        let (metadata, slots) = (settings.metadata.to_string(), slots(&settings)?);
        check_size("bytes of metadata", metadata.len(), MAX_RESULT)?;
        if !settings.name.is_empty() {
            check_key("a workflow's name", &settings.name)?;
        }
        let id = JobId::new_workflow(self.graph.now);
        if let Some(holder) = self.take_keys(&[plan.steps[0].keyed(id)]).await?.get(&id) {
            return Ok(Dispatched::of(id, Some(holder)));
        }
        let insert = query("INSERT INTO jobline_workflows (id, name, metadata) VALUES ($1, $2, $3)");
        insert.bind(id).bind(&settings.name).bind(metadata).run(self.sql()).await?;
        let limited = !slots.is_empty();
        let slots = Rows::new().column("key", slots.keys().copied()).column("most", slots.values().copied());
        query("INSERT INTO jobline_slots SELECT $1, key, most, false FROM $rows")
            .bind(id)
            .rows(slots)
            .run(self.sql())
            .await?;
        self.may_admit |= limited;

        let [mut root, mut main] = [0, Plan::MAIN].map(|number| plan.steps[number as usize].node(0));
        root.status.tally.totals = Totals { steps: plan.steps.len() as u32, limited, ..Totals::default() };
        if limited {
            // Admission is a parent, which succeeds when there is room.
            root.status.tally.parents = Count::OPEN;
        }
        main.status.tally.open = settings.open;
        for (id, node) in [(id, root), (id.step(Plan::MAIN), main)] {
            self.graph.nodes.insert(id, node);
            self.graph.tell(id);
        }
        self.births.push(Birth {
            plan: Arc::new(plan),
            first: id,
            group: None,
            born: 2,
            duplicates: HashMap::new(),
            queue: None,
        });
        self.expect_births().await?;
        Ok(Dispatched::of(id, None))
    }
}

/// The strictest limit for each key.
fn slots(settings: &Settings) -> Result<BTreeMap<&str, u32>> {
    check_size("limits on one workflow", settings.limits.len(), MAX_LIMITS)?;
    let mut slots = BTreeMap::new();
    for limit in &settings.limits {
        limit.check()?;
        if limit.per.is_some() || limit.cores {
            return Err(Error::Invalid("a workflow takes concurrency limits only".into()));
        }
        let most = slots.entry(limit.key.as_str()).or_insert(limit.most);
        *most = limit.most.min(*most);
    }
    Ok(slots)
}
