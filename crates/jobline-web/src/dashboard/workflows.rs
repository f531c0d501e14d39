//! The workflows' pages.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Html;
use jobline::{FailedFilter, FailedJob, JobId, Queue, StepFilter, StepInfo, WorkflowFilter, WorkflowInfo};
use serde::Deserialize;
use utoipa_axum::routes;

use super::graph::{self, Graph};
use super::page::{Page, show};
use crate::format;
use crate::web::Routes;
use crate::{Answer, Id, api};

const PAGE_SIZE: usize = 50;
/// A larger workflow is summarised, not drawn.
const DRAWN_STEPS: usize = 100;
const SHOWN_FAILURES: u32 = 10;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(workflow))
}

#[derive(Deserialize)]
struct Which {
    finished: Option<bool>,
    /// The last workflow or step of the page before.
    from: Option<JobId>,
}

#[derive(Template)]
#[template(path = "workflows.html")]
struct List {
    page: Page,
    finished: Option<bool>,
    workflows: Vec<WorkflowInfo>,
}

/// The workflows' page
#[utoipa::path(get, path = "/dashboard/workflows")]
async fn list(State(queue): State<Queue>, page: Page, Query(which): Query<Which>) -> Answer<Html<String>> {
    let filter =
        WorkflowFilter { name: None, finished: which.finished, before: which.from, limit: Some(PAGE_SIZE as u32 + 1) };
    show(List { page, finished: which.finished, workflows: queue.workflows(&filter).await? })
}

#[derive(Template)]
#[template(path = "workflow.html")]
struct Detail {
    page: Page,
    workflow: WorkflowInfo,
    graph: Option<Graph>,
    /// For a workflow that is not drawn, whose failed steps may be on any page.
    failures: Vec<FailedJob>,
    steps: Vec<StepInfo>,
    next: Option<JobId>,
}

/// A workflow's page
#[utoipa::path(get, path = "/dashboard/workflows/{id}")]
async fn workflow(
    State(queue): State<Queue>,
    page: Page,
    Id(id): Id,
    Query(which): Query<Which>,
) -> Answer<Html<String>> {
    let workflow = api::find_workflow(&queue, id).await?;
    let filter =
        StepFilter { groups: true, after: which.from, limit: Some(DRAWN_STEPS as u32 + 3), ..StepFilter::default() };
    let mut steps = queue.steps(id, &filter).await?;
    let next = steps.get(DRAWN_STEPS + 2).map(|last| last.id);
    let graph = next.or(which.from).is_none().then(|| Graph::of(&steps));
    let failures = match graph {
        None if workflow.failed > 0 => queue.failed_jobs(&FailedFilter::id(id), 0, SHOWN_FAILURES).await?,
        _ => Vec::new(),
    };
    steps.retain(|step| step.kind.is_some());
    show(Detail { page, workflow, graph, failures, steps, next })
}
