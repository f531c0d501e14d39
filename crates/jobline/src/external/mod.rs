//! Jobs in any language: kinds that run a command or call a webhook, defined in a configuration file.
//!
//! ```toml
//! [resize]
//! command = ["python3", "resize.py"]
//! tries = 3
//! backoff = [30, 60, 120]
//! ```

mod command;
mod group;
mod settings;
mod webhook;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::bounds::{MAX_RESULT, check_name};
use crate::limit::KIND_KEY;
use crate::{Error, JobError, JobResult, Jobs, Json, Limit, NewJob, Options, Outcome, Result, Run, SkipIfCancelled};
pub(crate) use command::Command;
use webhook::Webhook;

/// Kinds by name, as read from a configuration.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<String, Kind>")]
pub struct Kinds(BTreeMap<String, Kind>);

/// One kind: what it runs, and its settings.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "settings::Settings")]
pub struct Kind {
    action: Arc<Action>,
    options: Options,
    /// Their keys are filled in from the kind's name.
    limits: Vec<Limit>,
    with_parents: bool,
}

#[derive(Debug, PartialEq)]
enum Action {
    Command(Command),
    Webhook(Webhook),
}

impl TryFrom<BTreeMap<String, Kind>> for Kinds {
    type Error = Error;

    fn try_from(kinds: BTreeMap<String, Kind>) -> Result<Self> {
        kinds.keys().try_for_each(|name| check_name("the kind", name))?;
        Ok(Self(kinds))
    }
}

impl Kinds {
    /// Each kind with its name, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Kind)> {
        self.0.iter().map(|(name, kind)| (name.as_str(), kind))
    }

    /// A job of one of these kinds, with its payload as JSON. Any other kind is [`Error::Invalid`].
    pub fn job(&self, kind: &str, payload: impl Into<Vec<u8>>) -> Result<NewJob> {
        let found = self.0.get(kind).ok_or_else(|| Error::Invalid(format!("no kind of job is called {kind:?}")))?;
        Ok(found.job(kind, payload))
    }

    /// Lets a worker run them. Fails if `jobs` already has a kind of the same name.
    pub fn register(&self, jobs: Jobs) -> Result<Jobs> {
        self.0.iter().try_fold(jobs, |jobs, (name, kind)| {
            if jobs.kinds().any(|known| known == name) {
                return Err(Error::Invalid(format!("the kind {name:?} is built in; give yours another name")));
            }
            let (options, kind) = (kind.options.clone(), kind.clone());
            Ok(jobs.handle(name, options, move |run| kind.clone().run(run)).middleware_for(name, SkipIfCancelled))
        })
    }
}

impl Kind {
    /// A job of this kind, which is called `name`, with its payload as JSON.
    pub fn job(&self, name: &str, payload: impl Into<Vec<u8>>) -> NewJob {
        let job = NewJob::raw(name.to_owned(), payload, self.options.clone());
        self.limits.iter().cloned().fold(job, |job, limit| {
            job.limit(if limit.cores { limit } else { Limit { key: format!("{KIND_KEY}{name}"), ..limit } })
        })
    }

    /// The program that this kind runs, if this machine does not have it.
    pub fn missing_program(&self) -> Option<&str> {
        let Action::Command(command) = &*self.action else { return None };
        (!command.is_installed()).then(|| command.program())
    }

    /// Whether `text` holds its webhook's URL or the value of one of its variables, any of which may be a secret.
    pub fn has_secret_in(&self, text: &str) -> bool {
        match &*self.action {
            Action::Command(command) => command.env.values().any(|value| text.contains(value.expose())),
            Action::Webhook(webhook) => text.contains(webhook.url.expose()),
        }
    }

    async fn run(self, run: Run) -> JobResult {
        let input = if self.with_parents { with_parents(&run).await? } else { run.payload().to_vec() };
        match &*self.action {
            Action::Command(command) => command.run(&run, &input).await,
            Action::Webhook(webhook) => webhook.call(&run, input).await,
        }
    }
}

/// The payload stays as it was written, so that no number is rounded.
async fn with_parents(run: &Run) -> Result<Vec<u8>, JobError> {
    #[derive(serde::Serialize)]
    struct Input<'a> {
        payload: &'a RawValue,
        parents: BTreeMap<String, Option<Json>>,
        error: Option<String>,
    }
    let parents = run.parents().await?.into_iter();
    let parents = parents.map(|step| (step.name.unwrap_or_else(|| step.id.to_string()), step.result)).collect();
    let error = run.failure().await?.and_then(|step| step.error);
    Ok(serde_json::to_vec(&Input { payload: serde_json::from_slice(run.payload())?, parents, error })?)
}

/// What a job is told about itself: as `JOBLINE_ID` in a command's environment, or `Jobline-Id` in a request.
fn facts(run: &Run) -> impl Iterator<Item = (&'static str, String)> {
    let facts = [("id", run.id().to_string()), ("kind", run.kind().into()), ("attempt", run.attempt().to_string())];
    facts.into_iter().chain(run.workflow().map(|workflow| ("workflow", workflow.to_string())))
}

/// Output is the result: JSON as itself, and other text as a string.
fn succeeded(output: &[u8]) -> Outcome {
    let text = String::from_utf8_lossy(output);
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Outcome::Done,
        text => Outcome::Result(Json::or_string(text)),
    }
}

fn too_much_output() -> Outcome {
    Outcome::give_up(format!("its output is over the limit of {MAX_RESULT} bytes"))
}

/// An error, with what the command or the server said about it.
fn explained(error: String, words: &[u8]) -> String {
    match String::from_utf8_lossy(words).trim() {
        "" => error,
        words => format!("{error}: {words}"),
    }
}
