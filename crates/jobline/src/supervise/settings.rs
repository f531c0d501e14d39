//! The pools that a supervisor runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::{Args, FromArgMatches};
use serde::Deserialize;

use crate::cli::WorkerArgs;
use crate::{DEFAULT, Error, Result, Seconds};

const MOST_PROCESSES: usize = 1000;

/// Pools of worker processes, as written in a configuration. With none, one pool works on all queues.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The one to use when none is asked for.
    environment: Option<String>,
    pools: BTreeMap<String, Written>,
    /// Each changes pools, or adds some.
    environments: BTreeMap<String, BTreeMap<String, Written>>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    queues: Option<Vec<String>>,
    connection: Option<String>,
    concurrency: Option<NonZeroUsize>,
    flags: Option<Vec<String>>,
    min_processes: Option<NonZeroUsize>,
    max_processes: Option<NonZeroUsize>,
    clear_within: Option<Seconds>,
    max_shift: Option<NonZeroUsize>,
    cooldown: Option<Seconds>,
}

/// A pool with every setting decided.
#[derive(Debug, Clone)]
pub(super) struct Plan {
    pub name: String,
    /// Without weights. None means all.
    pub queues: Vec<String>,
    pub connection: String,
    pub arguments: Vec<OsString>,
    pub min: usize,
    pub max: usize,
    pub clear_within: Duration,
    pub max_shift: usize,
    pub cooldown: Duration,
}

impl Settings {
    /// Checks the pools of every environment.
    pub fn check(&self) -> Result<()> {
        self.environments.keys().try_for_each(|name| self.plans(Some(name)).map(drop))?;
        self.plans(None).map(drop)
    }

    pub(super) fn plans(&self, environment: Option<&str>) -> Result<Vec<Plan>> {
        let mut pools = self.pools.clone();
        if let Some(name) = environment.or(self.environment.as_deref()) {
            let changes = self.environments.get(name.trim()).ok_or_else(|| {
                let known: Vec<_> = self.environments.keys().collect();
                Error::Invalid(format!("no environment is called {name:?}; the configuration has {known:?}"))
            })?;
            for (name, change) in changes.clone() {
                let pool = pools.remove(&name).unwrap_or_default();
                pools.insert(name, change.or(pool));
            }
        }
        if pools.is_empty() {
            let max_processes = std::thread::available_parallelism().ok();
            pools.insert("all".into(), Written { max_processes, ..Written::default() });
        }
        let plan = |(name, pool): (String, Written)| {
            pool.plan(&name).map_err(|why| Error::Invalid(format!("the pool {name:?}: {why}")))
        };
        pools.into_iter().map(plan).collect()
    }
}

impl Written {
    fn or(self, weaker: Self) -> Self {
        Self {
            queues: self.queues.or(weaker.queues),
            connection: self.connection.or(weaker.connection),
            concurrency: self.concurrency.or(weaker.concurrency),
            flags: self.flags.or(weaker.flags),
            min_processes: self.min_processes.or(weaker.min_processes),
            max_processes: self.max_processes.or(weaker.max_processes),
            clear_within: self.clear_within.or(weaker.clear_within),
            max_shift: self.max_shift.or(weaker.max_shift),
            cooldown: self.cooldown.or(weaker.cooldown),
        }
    }

    fn plan(self, name: &str) -> Result<Plan, String> {
        let min = self.min_processes.map_or(1, usize::from);
        let max = self.max_processes.map_or(min, usize::from);
        if !(min..=MOST_PROCESSES).contains(&max) {
            return Err(format!("`max_processes` must be from `min_processes` to {MOST_PROCESSES}"));
        }
        let (queues, connection) = (self.queues.unwrap_or_default(), self.connection.unwrap_or(DEFAULT.into()));
        let arguments = std::iter::once(connection.clone())
            .chain(queues.iter().map(|queue| format!("--queue={queue}")))
            .chain(self.concurrency.map(|jobs| format!("--concurrency={jobs}")))
            .chain(self.flags.unwrap_or_default());
        let arguments: Vec<_> = arguments.map(OsString::from).collect();
        check_flags(&arguments)?;
        let names = queues.iter().flat_map(|queues| queues.split(',')).filter_map(|queue| queue.split(':').next());
        Ok(Plan {
            name: name.into(),
            queues: names.map(|name| name.trim().into()).collect(),
            connection,
            arguments,
            min,
            max,
            clear_within: self.clear_within.unwrap_or(Seconds::new(30)).0,
            max_shift: self.max_shift.map_or(1, usize::from),
            cooldown: self.cooldown.unwrap_or(Seconds::new(3)).0,
        })
    }
}

/// So that a mistake stops the supervisor once, rather than each worker again and again.
fn check_flags(arguments: &[OsString]) -> Result<(), String> {
    let command = WorkerArgs::augment_args(clap::Command::new("worker").no_binary_name(true));
    match command.try_get_matches_from(arguments).and_then(|matches| WorkerArgs::from_arg_matches(&matches)) {
        Ok(flags) if flags.is_daemon() => Ok(()),
        Ok(_) => Err("--once and --stop-when-empty do not suit a worker that is restarted".into()),
        Err(error) => Err(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_environment_changes_and_adds_pools() {
        let settings = json!({
            "pools": { "a": { "queues": ["high:3", "low"], "max_processes": 2 } },
            "environments": { "big": { "a": { "max_processes": 8 }, "b": {} } },
        });
        let settings: Settings = serde_json::from_value(settings).unwrap();
        let sizes = |name| settings.plans(name).unwrap().iter().map(|plan| plan.max).collect::<Vec<_>>();
        assert_eq!((sizes(None), sizes(Some("big"))), (vec![2], vec![8, 1]));
        assert_eq!(settings.plans(Some("big")).unwrap()[0].queues, ["high", "low"]);
        assert!(settings.plans(Some("huge")).unwrap_err().to_string().contains("big"));
    }

    #[test]
    fn a_mistake_names_its_pool() {
        for pool in [json!({ "min_processes": 3, "max_processes": 2 }), json!({ "flags": ["--memroy=1"] })] {
            let settings: Settings = serde_json::from_value(json!({ "pools": { "a": pool } })).unwrap();
            assert!(settings.check().unwrap_err().to_string().contains("the pool \"a\""));
        }
    }
}
