//! The limits on each host, which hold across all workers.
//!
//! Every request takes a permit just before it is sent, which is what keeps the promise to the site. Jobs also
//! start no faster than permits come, so that they wait parked in the broker rather than in a worker's slots.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fetch::{Gate, Pause};
use jobline::{Limit, Permit, Queue, Run};

/// Permits are spaced a little wider than asked, since requests take unequal times to arrive.
const PERMIT_MARGIN: f64 = 1.025;
/// Starts are spaced wider still, or jobs would slowly pile up waiting for permits.
const START_MARGIN: f64 = 1.03;
/// Shorter intervals are granted in bursts, as a round trip to the broker would slow them.
const SHORTEST_PERIOD: Duration = Duration::from_millis(50);
/// A limited host gets enough jobs at once to keep its rate while its answers take this long.
const SLOW_ANSWER: Duration = Duration::from_secs(8);

/// The limits for a job that fetches from `host`, where requests are `interval` apart.
///
/// The broker gives a line of its own to each set of limits. A limit named after the `lane`, though never reached,
/// so lets a short book take turns with a long one on a slow host.
pub(crate) fn limits(host: &str, interval: Duration, connections: u32, lane: Option<&str>) -> Vec<Limit> {
    let useful = SLOW_ANSWER.div_duration_f64(interval).ceil() as u32;
    let at_once = Limit::concurrency(host_key(host), connections.min(useful));
    let lane = lane.filter(|_| !interval.is_zero()).map(|lane| Limit::concurrency(lane, connections));
    [Some(at_once), starts(host, interval), lane].into_iter().flatten().collect()
}

/// How much longer `host` is paused, if it is.
pub(crate) async fn pause_of(queue: &Queue, host: &str) -> jobline::Result<Option<Pause>> {
    let Some(length) = queue.held_for(&host_key(host)).await? else { return Ok(None) };
    Ok(Some(Pause { length, asked: queue.held_for(&asked_key(host)).await?.is_some() }))
}

/// The gate of one attempt at a job.
pub(crate) struct Pace<'a> {
    run: &'a Run,
    /// The job's own start stands for its first request.
    first: AtomicBool,
}

impl<'a> Pace<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, first: AtomicBool::new(true) }
    }
}

impl Gate for Pace<'_> {
    async fn admit(&self, host: &str, interval: Duration) -> Result<(), fetch::Error> {
        let mut limits = Vec::new();
        if !self.first.swap(false, Ordering::Relaxed) {
            // Without a rate, this only looks for a pause that began after the job did.
            limits.push(starts(host, interval).unwrap_or_else(|| Limit::without_overlapping(host_key(host))));
        }
        limits.extend(rate(host_key(host), interval.mul_f64(PERMIT_MARGIN)));
        for limit in &limits {
            if let Permit::Held(left) = self.run.wait_for(limit).await.map_err(failed)? {
                return Err(fetch::Error::Paused(left));
            }
        }
        Ok(())
    }

    async fn pause(&self, host: &str, pause: Pause) -> Result<(), fetch::Error> {
        tracing::info!(host, seconds = pause.length.as_secs(), asked = pause.asked, "pausing a busy site");
        for key in pause.asked.then(|| asked_key(host)).into_iter().chain([host_key(host)]) {
            self.run.queue().hold(&key, pause.length).await.map_err(failed)?;
        }
        Ok(())
    }
}

fn starts(host: &str, interval: Duration) -> Option<Limit> {
    rate(format!("starts:{host}"), interval.mul_f64(START_MARGIN))
}

fn rate(key: String, interval: Duration) -> Option<Limit> {
    let burst = SHORTEST_PERIOD.div_duration_f64(interval).ceil() as u32;
    (!interval.is_zero()).then(|| Limit::rate(key, burst, interval * burst))
}

fn host_key(host: &str) -> String {
    format!("host:{host}")
}

/// Held beside the host's own key, to record that the site named the length of the pause.
fn asked_key(host: &str) -> String {
    format!("retry-after:{host}")
}

fn failed(error: jobline::Error) -> fetch::Error {
    fetch::Error::Gate(error.to_string())
}
