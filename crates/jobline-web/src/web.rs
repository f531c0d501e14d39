//! What to serve.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::FromRef;
use axum::middleware::from_fn_with_state;
use jobline::schedule::Schedules;
use jobline::{NewJob, Pulse, Queue};
use utoipa_axum::router::OpenApiRouter;

use crate::{Answer, Problem, api, dashboard, guard, metrics};

pub(crate) type Routes = OpenApiRouter<Shared>;
type Kind = Box<dyn Fn(Vec<u8>) -> NewJob + Send + Sync>;

/// The routes of one queue.
#[must_use]
pub struct Web {
    pub(crate) queue: Queue,
    pub(crate) pulse: Pulse,
    kinds: BTreeMap<String, Kind>,
    pub(crate) schedules: Schedules,
    pub(crate) depths: dashboard::Depths,
    pub(crate) home: Option<(String, String)>,
}

#[derive(Clone)]
pub(crate) struct Shared(pub Arc<Web>);

impl Web {
    /// Routes that show and control this queue. They take no new jobs until [`Web::accept`] names a kind.
    pub fn new(queue: &Queue) -> Self {
        Self {
            queue: queue.clone(),
            pulse: Pulse::new(queue),
            kinds: BTreeMap::new(),
            schedules: Schedules::new(),
            depths: Default::default(),
            home: None,
        }
    }

    /// Lets clients submit this kind. `job` gets the payload's JSON as it was sent, and may call [`NewJob::raw`].
    pub fn accept(mut self, kind: impl Into<String>, job: impl Fn(Vec<u8>) -> NewJob + Send + Sync + 'static) -> Self {
        self.kinds.insert(kind.into(), Box::new(job));
        self
    }

    /// The schedules to list. Workers run them; these routes do not.
    pub fn schedules(mut self, schedules: Schedules) -> Self {
        self.schedules = schedules;
        self
    }

    /// Gives the dashboard a link back to the app's own pages.
    pub fn home(mut self, label: impl Into<String>, url: impl Into<String>) -> Self {
        self.home = Some((label.into(), url.into()));
        self
    }

    /// `/api/...`, `/dashboard` and `/metrics`, ready to be merged or nested.
    pub fn router<S: Clone + Send + Sync + 'static>(self) -> Router<S> {
        let guard = from_fn_with_state(self.queue.clone(), guard);
        Router::from(self.routes()).route_layer(guard)
    }

    /// The same with its OpenAPI description, for an app that puts [`guard`] around all its routes.
    pub fn routes<S>(self) -> OpenApiRouter<S> {
        api::routes().merge(dashboard::routes()).merge(metrics::routes()).with_state(Shared(Arc::new(self)))
    }

    pub(crate) fn new_job(&self, kind: &str, payload: &str) -> Answer<NewJob> {
        let job = self.kinds.get(kind.trim()).ok_or_else(|| {
            let known = self.kinds.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let known = if known.is_empty() { "none" } else { &known };
            Problem::invalid(format!("unknown kind {kind:?}; the configured kinds are: {known}"))
        })?;
        Ok(job(payload.into()))
    }
}

impl FromRef<Shared> for Queue {
    fn from_ref(shared: &Shared) -> Self {
        shared.0.queue.clone()
    }
}
