//! A schedule as it is written in a configuration.

use serde::Deserialize;

use super::{CatchUp, Schedule};
use crate::external::Kinds;
use crate::{Error, Result, Seconds};

/// A schedule in a configuration: `when`, and either `job` with its `payload`, or `command`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduleSettings {
    #[serde(alias = "cron")]
    when: String,
    #[serde(alias = "timezone")]
    zone: Option<String>,
    job: Option<String>,
    payload: Option<serde_json::Value>,
    command: Option<Vec<String>>,
    #[serde(default)]
    without_overlapping: bool,
    #[serde(default)]
    catch_up: CatchUp,
    timeout: Option<Seconds>,
}

impl ScheduleSettings {
    /// Checks the settings. `job` must name one of `kinds`.
    pub fn build(&self, kinds: &Kinds) -> Result<Schedule> {
        let schedule = match (&self.job, &self.payload, &self.command) {
            (Some(kind), payload, None) => {
                let payload = payload.as_ref().map_or("{}".into(), ToString::to_string);
                Schedule::job(&self.when, kinds.job(kind.trim(), payload)?)?
            }
            (None, None, Some(words)) => Schedule::command(&self.when, words)?,
            _ => return Err(Error::Invalid("a schedule needs either `command`, or `job` with any `payload`".into())),
        };
        let Self { without_overlapping, catch_up, timeout, .. } = *self;
        let schedule = Schedule { without_overlapping, catch_up, timeout: timeout.map(|limit| limit.0), ..schedule };
        schedule.zone(self.zone.as_deref().unwrap_or("UTC"))
    }
}
