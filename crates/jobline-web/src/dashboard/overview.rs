//! The first page: totals and charts.

use std::collections::BTreeMap;
use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Html;
use jobline::{FailedFilter, Stats};
use serde::Deserialize;
use utoipa_axum::routes;

use super::chart::Chart;
use super::history::{self, Series, Sum};
use super::page::{Page, show};
use crate::Answer;
use crate::format;
use crate::web::{Routes, Shared};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(overview))
}

#[derive(Deserialize)]
struct Choice {
    hours: Option<u8>,
    /// `queue` or `kind`.
    by: Option<String>,
    /// Shows only the queue or kind of this name.
    only: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    page: Page,
    hours: u8,
    by: &'a str,
    only: Option<String>,
    waiting: u64,
    running: u64,
    oldest_due: Option<i64>,
    workers: usize,
    failed: u64,
    series: Vec<Series>,
    charts: [Chart; 4],
    totals: BTreeMap<(&'a str, &'a str), Sum>,
}

/// The dashboard
#[utoipa::path(get, path = "/dashboard")]
async fn overview(State(Shared(web)): State<Shared>, page: Page, Query(choice): Query<Choice>) -> Answer<Html<String>> {
    let (hours, all) = (choice.hours.unwrap_or(1).clamp(1, 24), FailedFilter::default());
    let queue = &web.queue;
    let period = Duration::from_secs(u64::from(hours) * 3600);
    let (count, workers, failed, mut stats) =
        tokio::try_join!(web.depths.get(queue), queue.workers(), queue.count_failed(&all), queue.stats(period))?;
    let (by, name): (_, fn(&Stats) -> &str) = match choice.by.as_deref() {
        Some("kind") => ("kind", |stats| &stats.kind),
        _ => ("queue", |stats| &stats.queue),
    };
    stats.retain(|stats| choice.only.as_ref().is_none_or(|only| only == name(stats)));
    // With 60 slots, each has as many minutes as the period has hours.
    let series = history::series(&stats, name, page.now, hours.into());
    show(Overview {
        page,
        hours,
        by,
        only: choice.only,
        waiting: count.waiting(),
        running: count.queues.iter().map(|queue| queue.running).sum(),
        oldest_due: count.queues.iter().filter_map(|queue| queue.oldest_due).min(),
        workers: workers.iter().filter(|worker| worker.alive).count(),
        failed,
        charts: [
            Chart::bars("Jobs done", &series, hours.into(), |sum| sum.done),
            Chart::bars("Failed attempts", &series, hours.into(), |sum| sum.retried + sum.failed),
            Chart::lines("Wait time", &series, Sum::wait),
            Chart::lines("Run time", &series, Sum::run),
        ],
        series,
        totals: history::totals(&stats, |stats| (stats.queue.as_str(), stats.kind.as_str())),
    })
}
