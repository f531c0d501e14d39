//! The failed jobs' pages.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Html;
use jobline::{FailedFilter, FailedJob, Queue};
use serde::Deserialize;
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::format;
use crate::web::Routes;
use crate::{Answer, Id, api};

const PAGE_SIZE: u32 = 50;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(job))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    search: String,
    queue: String,
    kind: String,
    offset: u32,
}

impl Search {
    fn filter(&self) -> FailedFilter {
        let filled = |text: &String| Some(text.clone()).filter(|text| !text.trim().is_empty());
        let (search, queue, kind) = (filled(&self.search), filled(&self.queue), filled(&self.kind));
        FailedFilter { search, queue, kind, ..FailedFilter::default() }
    }

    /// The filled fields, as a query that both this page and the JSON routes read.
    fn query(&self) -> String {
        let FailedFilter { search, queue, kind, .. } = self.filter();
        let fields = [("search", search), ("queue", queue), ("kind", kind)];
        let filled = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        form_urlencoded::Serializer::new(String::new()).extend_pairs(filled).finish()
    }
}

#[derive(Template)]
#[template(path = "failed.html")]
struct List {
    page: Page,
    search: Search,
    total: u64,
    jobs: Vec<FailedJob>,
}

/// The failed jobs' page
#[utoipa::path(get, path = "/dashboard/failed")]
async fn list(State(queue): State<Queue>, page: Page, Query(search): Query<Search>) -> Answer<Html<String>> {
    let filter = search.filter();
    let (total, jobs) =
        tokio::try_join!(queue.count_failed(&filter), queue.failed_jobs(&filter, search.offset, PAGE_SIZE))?;
    show(List { page, search, total, jobs })
}

#[derive(Template)]
#[template(path = "failed_job.html")]
struct Detail {
    page: Page,
    job: FailedJob,
}

/// A failed job's page
#[utoipa::path(get, path = "/dashboard/failed/{id}")]
async fn job(State(queue): State<Queue>, page: Page, Id(id): Id) -> Answer<Html<String>> {
    show(Detail { page, job: api::find_failed(&queue, id).await? })
}
