//! A kind as it is written in a configuration.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Action, Command, Kind, Webhook};
use crate::bounds::{MAX_LADDER, check_name, check_size};
use crate::{Backoff, Error, Limit, Options, Result, Seconds};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    command: Option<Vec<String>>,
    dir: Option<PathBuf>,
    env: BTreeMap<String, Private>,
    webhook: Option<Private>,
    headers: BTreeMap<String, Private>,
    with_parents: bool,
    queue: Option<String>,
    connection: Option<String>,
    delay: Option<Seconds>,
    tries: Option<u32>,
    max_exceptions: Option<u32>,
    retry_for: Option<Seconds>,
    #[serde(deserialize_with = "one_or_more")]
    backoff: Option<Vec<Seconds>>,
    timeout: Option<Seconds>,
    concurrency: Option<NonZeroU32>,
    rate: Option<Rate>,
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Seconds>>, D::Error> {
    let waits = Value::deserialize(deserializer)?;
    let waits = if waits.is_array() { waits } else { Value::Array(vec![waits]) };
    serde_json::from_value(waits).map_err(serde::de::Error::custom)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rate {
    most: u32,
    per: Seconds,
}

/// A value that may be a secret, so that neither an error nor `Debug` repeats it.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected text in quotes")]
pub(super) enum Private {
    Text(String),
}

impl Private {
    pub fn expose(&self) -> &str {
        let Self::Text(text) = self;
        text
    }
}

impl std::fmt::Debug for Private {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[secret]")
    }
}

impl TryFrom<Settings> for Kind {
    type Error = Error;

    fn try_from(settings: Settings) -> Result<Self> {
        let (options, limits) = (settings.options()?, settings.limits()?);
        let Settings { command, dir, env, webhook, headers, with_parents, .. } = settings;
        let refuse = |why: &str| Err(Error::Invalid(why.into()));
        let action = match (command, webhook) {
            (Some(_), None) if !headers.is_empty() => return refuse("`headers` are for a webhook"),
            (None, Some(_)) if dir.is_some() || !env.is_empty() => return refuse("`dir` and `env` are for a command"),
            (Some(words), None) => Action::Command(Command::new(words)?.for_result(dir, env)),
            (None, Some(url)) => Action::Webhook(Webhook::new(url, &headers)?),
            _ => return refuse("a kind needs either `command` or `webhook`"),
        };
        Ok(Self { action: action.into(), options, limits, with_parents })
    }
}

impl Settings {
    fn options(&self) -> Result<Options> {
        self.queue.iter().try_for_each(|name| check_name("the queue", name))?;
        check_size("waits in a backoff", self.backoff.as_ref().map_or(0, Vec::len), MAX_LADDER)?;
        let millis = |seconds: Option<Seconds>| seconds.map(|seconds| crate::clock::millis(seconds.0));
        Ok(Options {
            queue: self.queue.clone().map(Into::into),
            connection: self.connection.clone().map(Into::into),
            delay: millis(self.delay).unwrap_or(0),
            policy: crate::options::Policy {
                tries: self.tries,
                max_exceptions: self.max_exceptions,
                retry_for: millis(self.retry_for),
                backoff: self.backoff.as_ref().map(|waits| Backoff::ladder(waits.iter().map(|wait| wait.0))),
                timeout: millis(self.timeout),
            },
        })
    }

    fn limits(&self) -> Result<Vec<Limit>> {
        let at_once = self.concurrency.map(|most| Limit::concurrency("concurrency", most.get()));
        let at_once = at_once.or_else(|| self.command.is_some().then(Limit::one_per_core));
        let rate = self.rate.as_ref().map(|rate| Limit::rate("rate", rate.most, rate.per.0));
        at_once.into_iter().chain(rate).map(|limit| limit.check().map(|()| limit)).collect()
    }
}
