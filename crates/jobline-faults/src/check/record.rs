//! What the queue itself says at the end of a run.

use std::collections::HashMap;

use anyhow::Result;
use jobline::sql::query;
use jobline::{FailedFilter, JobId, Queue, WorkflowFilter, WorkflowInfo};
use serde::Deserialize;

use crate::ledger::StepKey;

#[derive(Default)]
pub struct Record {
    /// Each failed job's error.
    pub failed: HashMap<StepKey, String>,
    pub workflows: HashMap<JobId, WorkflowInfo>,
    pub leftovers: Vec<String>,
}

impl Record {
    pub async fn read(queue: &Queue) -> Result<Self> {
        #[derive(Deserialize)]
        struct Payload {
            step: StepKey,
        }
        let mut record = Self { leftovers: leftovers(queue).await?, ..Self::default() };
        record
            .leftovers
            .extend(queue.workers().await?.iter().map(|worker| format!("the lease of worker {}", worker.pid)));
        for job in queue.failed_jobs(&FailedFilter::default(), 0, u32::MAX).await? {
            record.failed.insert(serde_json::from_str::<Payload>(&job.payload)?.step, job.error);
        }
        let mut filter = WorkflowFilter { limit: Some(5000), ..WorkflowFilter::default() };
        loop {
            let page = queue.workflows(&filter).await?;
            let Some(last) = page.last() else { return Ok(record) };
            filter.before = Some(last.id);
            record.workflows.extend(page.into_iter().map(|workflow| (workflow.id, workflow)));
        }
    }
}

/// Whether nothing is left to do.
pub async fn is_calm(queue: &Queue) -> Result<bool> {
    // Twice, since a job may move from a place that is yet to be looked at to one that has been.
    Ok(leftovers(queue).await?.is_empty() && leftovers(queue).await?.is_empty())
}

async fn leftovers(queue: &Queue) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for status in queue.queues().await? {
        let jobs = status.ready + status.delayed + status.parked + status.running;
        found.extend((jobs > 0).then(|| format!("{status:?}")));
    }
    found.extend(queue.keys().await?.iter().filter(|key| key.running > 0).map(|key| format!("{key:?}")));
    for table in ["jobline_keys", "jobline_outbox", "jobline_slots", "jobline_workflows WHERE finished_at IS NULL"] {
        let (rows,): (i64,) = query(format!("SELECT COUNT(*) FROM {table}")).one(queue.db()).await?;
        found.extend((rows > 0).then(|| format!("{rows} rows in {table}")));
    }
    Ok(found)
}
