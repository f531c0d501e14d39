//! Prometheus metrics. They are read from the stores, so every server gives the same ones for the whole cluster.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use jobline::{Queue, QueueStatus, Stats, WorkerStatus};
use utoipa_axum::routes;

use crate::Answer;
use crate::web::Routes;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(metrics))
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = str)))]
async fn metrics(State(queue): State<Queue>) -> Answer<impl IntoResponse> {
    let (queues, workers, failed, totals) =
        tokio::try_join!(queue.queues(), queue.workers(), queue.failed_by_queue(), queue.totals())?;
    let text = gauges(&queues, &workers, &failed, queue.now()) + &counters(&totals);
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

/// The live workers that take from a queue.
pub fn workers_on(queue: &str, workers: &[WorkerStatus]) -> usize {
    workers.iter().filter(|worker| worker.serves(queue)).count()
}

fn gauges(queues: &[QueueStatus], workers: &[WorkerStatus], failed: &BTreeMap<String, u64>, now: i64) -> String {
    let by_state = queues.iter().flat_map(|queue| {
        [("ready", queue.ready), ("delayed", queue.delayed), ("parked", queue.parked), ("running", queue.running)]
            .map(|(state, jobs)| (format!(r#"queue="{}",state="{state}""#, queue.name), jobs as f64))
    });
    let by_queue = |name, help, value: &dyn Fn(&QueueStatus) -> f64| {
        family(name, help, queues.iter().map(|queue| (format!(r#"queue="{}""#, queue.name), value(queue))))
    };
    [
        family("jobs", "Jobs that wait or run.", by_state),
        by_queue("queue_paused", "1 while the queue is paused.", &|queue| queue.paused.into()),
        by_queue("oldest_wait_seconds", "How long the first ready job has been due.", &|queue| {
            queue.oldest_due.map_or(0, |due| (now - due).max(0)) as f64 / 1e3
        }),
        by_queue("workers", "Live workers that take from the queue.", &|queue| workers_on(&queue.name, workers) as f64),
        by_queue("failed_jobs", "Failed jobs that are kept.", &|queue| *failed.get(&queue.name).unwrap_or(&0) as f64),
    ]
    .concat()
}

fn counters(totals: &[Stats]) -> String {
    let labels = |stats: &Stats| format!(r#"queue="{}",kind="{}""#, stats.queue, stats.kind);
    let by_outcome = totals.iter().flat_map(|stats| {
        [("done", stats.done), ("retried", stats.retried), ("failed", stats.failed)]
            .map(|(outcome, attempts)| (format!(r#"{},outcome="{outcome}""#, labels(stats)), attempts as f64))
    });
    let by_kind = |name, help, value: fn(&Stats) -> f64| {
        family(name, help, totals.iter().map(|stats| (labels(stats), value(stats))))
    };
    [
        family("attempts_total", "Attempts that have ended.", by_outcome),
        by_kind("wait_seconds_total", "Their time from being due to starting.", |stats| stats.wait_ms as f64 / 1e3),
        by_kind("run_seconds_total", "Their running time.", |stats| stats.run_us as f64 / 1e6),
    ]
    .concat()
}

/// Labels need no escaping: jobline allows no quote, backslash or line break in the name of a queue or kind.
fn family(name: &str, help: &str, samples: impl Iterator<Item = (String, f64)>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let head = format!("# HELP jobline_{name} {help}\n# TYPE jobline_{name} {kind}\n");
    samples.fold(head, |text, (labels, value)| text + &format!("jobline_{name}{{{labels}}} {value}\n"))
}
