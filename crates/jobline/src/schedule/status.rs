//! Listing schedules.

use jobline_sql::query;
use serde::Serialize;

use super::{CatchUp, Schedules, Work};
use crate::{JobId, Queue, Result};

const RUNS_SHOWN: usize = 3;

/// One schedule. Times are milliseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ScheduleStatus {
    /// Its name.
    pub name: String,
    /// Its cron expression or plain form.
    pub when: String,
    /// Its time zone.
    pub zone: String,
    /// `job KIND`, `command PROGRAM` or `closure`.
    pub runs: String,
    /// Whether runs are kept from overlapping.
    pub without_overlapping: bool,
    /// What it does after downtime.
    pub catch_up: CatchUp,
    /// The last tick that dispatched a job.
    pub last_run: Option<i64>,
    /// That job.
    pub last_job: Option<JobId>,
    /// The next three ticks.
    pub next_runs: Vec<i64>,
}

impl Schedules {
    /// Every schedule by name, with its last and next runs.
    pub async fn list(&self, queue: &Queue) -> Result<Vec<ScheduleStatus>> {
        let select = query("SELECT name, last_run, last_job FROM jobline_schedules WHERE last_run IS NOT NULL");
        let last_runs: Vec<(String, i64, JobId)> = select.all(queue.db()).await?;
        let statuses = self.0.iter().map(|(name, schedule)| {
            let last = last_runs.iter().find(|(schedule, ..)| schedule == name);
            let next_runs = std::iter::successors(schedule.after(queue.now()), |tick| schedule.after(*tick));
            ScheduleStatus {
                name: name.clone(),
                when: schedule.when.clone(),
                zone: schedule.zone.iana_name().unwrap_or("UTC").into(),
                runs: match &schedule.work {
                    Work::Job(job) => format!("job {}", job.kind),
                    Work::Call(label, _) => label.clone(),
                },
                without_overlapping: schedule.without_overlapping,
                catch_up: schedule.catch_up,
                last_run: last.map(|(_, tick, _)| *tick),
                last_job: last.map(|(.., job)| *job),
                next_runs: next_runs.take(RUNS_SHOWN).collect(),
            }
        });
        Ok(statuses.collect())
    }
}
