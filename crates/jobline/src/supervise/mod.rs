//! Runs worker processes, restarts those that exit, and scales each pool by the time its queues would take to clear.
//!
//! A process is only ever asked to stop, and finishes its jobs first. If the supervisor dies, its workers do the same.

pub(crate) mod child;
mod load;
mod settings;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use crate::{Queue, Result};
use child::Slot;
use load::Survey;
use settings::Plan;
pub use settings::Settings;

const TEND_EVERY: Duration = Duration::from_millis(250);
const SURVEY_EVERY: Duration = Duration::from_secs(1);

/// Keeps pools of worker processes running.
#[must_use]
pub struct Supervisor {
    queue: Queue,
    program: PathBuf,
    pools: Vec<Pool>,
}

struct Pool {
    plan: Plan,
    active: Vec<Slot>,
    /// Asked to stop, and still finishing their jobs.
    retiring: Vec<Slot>,
    scaled_at: Instant,
}

impl Supervisor {
    /// `program` must take [`WorkerArgs`](crate::cli::WorkerArgs) after `arguments`.
    pub fn new(
        queue: &Queue,
        settings: &Settings,
        environment: Option<&str>,
        program: impl Into<PathBuf>,
        arguments: &[OsString],
    ) -> Result<Self> {
        let pools = settings.plans(environment)?.into_iter().map(|plan| {
            queue.line(&plan.connection)?;
            let active = std::iter::repeat_with(Slot::default).take(plan.min).collect();
            let plan = Plan { arguments: [arguments, &plan.arguments].concat(), ..plan };
            Ok(Pool { plan, active, retiring: Vec::new(), scaled_at: Instant::now() })
        });
        Ok(Self { queue: queue.clone(), program: program.into(), pools: pools.collect::<Result<_>>()? })
    }

    /// Runs until `stop`, such as [`shutdown_signal`](crate::shutdown_signal), and then until every worker has ended.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            () = stop => {}
            () = self.supervise() => {}
        }
        tracing::info!("stopping when the workers have finished their jobs");
        let slots: Vec<_> =
            self.pools.into_iter().flat_map(|pool| pool.active.into_iter().chain(pool.retiring)).collect();
        slots.iter().for_each(Slot::ask_to_stop);
        for slot in slots {
            slot.wait().await;
        }
    }

    /// Processes are tended while a survey is under way, since a store may be slow or down. Sizes then stand.
    async fn supervise(&mut self) {
        loop {
            let survey = tokio::time::sleep(SURVEY_EVERY).then(|()| Survey::take(&self.queue));
            let mut survey = std::pin::pin!(survey);
            let survey = loop {
                self.pools.iter_mut().for_each(|pool| pool.tend(&self.program));
                if let Ok(survey) = tokio::time::timeout(TEND_EVERY, &mut survey).await {
                    break survey;
                }
            };
            match survey {
                Ok(survey) => self.pools.iter_mut().for_each(|pool| pool.scale(&survey)),
                Err(error) => tracing::debug!(%error, "cannot look at the queues"),
            }
        }
    }
}

impl Pool {
    fn tend(&mut self, program: &std::path::Path) {
        self.retiring.retain_mut(Slot::is_running);
        self.active.iter_mut().for_each(|slot| slot.keep_running(program, &self.plan.arguments));
    }

    fn scale(&mut self, survey: &Survey) {
        let workers: Vec<_> = self.active.iter().filter_map(|slot| survey.worker(slot.pid())).collect();
        let Some(load) = survey.load(&self.plan, &workers) else { return };
        let current = self.active.len();
        // Those that retire still count against the maximum.
        let size = load.next_size(&self.plan, current).min(self.plan.max - self.retiring.len());
        if size == current || self.scaled_at.elapsed() < self.plan.cooldown {
            return;
        }
        tracing::info!(pool = self.plan.name, from = current, to = size, "scaling");
        self.scaled_at = Instant::now();
        // The least busy go last, and so are the first to retire.
        let jobs = |slot: &Slot| survey.worker(slot.pid()).map_or(0, |worker| worker.jobs.len());
        self.active.sort_by_key(|slot| std::cmp::Reverse(jobs(slot)));
        self.retiring.extend(self.active.drain(size.min(current)..).inspect(Slot::ask_to_stop));
        self.active.resize_with(size, Slot::default);
    }
}
