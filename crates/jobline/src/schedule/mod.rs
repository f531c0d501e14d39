//! Work that recurs. Each tick is fired once, however many processes have the schedule.
//!
//! ```no_run
//! use jobline::schedule::{Schedule, Schedules};
//! use jobline::{Jobs, Queue};
//!
//! # async fn example(queue: Queue) -> jobline::Result<()> {
//! let backup = Schedule::command("daily at 02:30", ["./backup"])?.zone("Europe/Berlin")?;
//! Schedules::new().with("backup", backup)?.worker(&queue, Jobs::new()).run().await?;
//! # Ok(()) }
//! ```

mod fire;
mod settings;
mod status;
mod timing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::bounds::check_name;
use crate::external::Command;
use crate::{Error, JobResult, Jobs, NewJob, Options, Result, Run};
pub use fire::Fired;
pub use settings::ScheduleSettings;
pub use status::ScheduleStatus;
use timing::Timing;

/// Commands and closures run as jobs on this queue, so some worker must take from it.
pub const QUEUE: &str = "schedules";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

/// Schedules by name.
#[derive(Clone, Default)]
#[must_use]
pub struct Schedules(BTreeMap<String, Schedule>);

/// What to run, and when.
///
/// `when` is a cron expression, or a form such as `every 5 minutes`, `hourly`, `daily at 08:00` or
/// `weekly on Monday at 09:00`.
#[derive(Clone)]
#[must_use]
pub struct Schedule {
    when: String,
    timing: Timing,
    zone: TimeZone,
    work: Work,
    without_overlapping: bool,
    catch_up: CatchUp,
    timeout: Option<Duration>,
}

#[derive(Clone)]
enum Work {
    Job(Box<NewJob>),
    /// With what a list calls it.
    Call(String, Arc<dyn Fn(Run) -> BoxFuture<'static, JobResult> + Send + Sync>),
}

/// What to do about ticks that passed while no scheduler ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum CatchUp {
    /// Nothing.
    Skip,
    /// One run for them all.
    #[default]
    Once,
    /// A run for each, up to the latest 1,000.
    All,
}

impl Schedule {
    /// Dispatches a job.
    pub fn job(when: &str, job: impl Into<NewJob>) -> Result<Self> {
        Self::new(when, Work::Job(Box::new(job.into())))
    }

    /// Runs a program with these arguments, and no shell. It is tried once, and its standard output is discarded.
    pub fn command(when: &str, words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let command = Arc::new(Command::new(words.into_iter().map(Into::into).collect())?);
        let label = format!("command {}", command.program());
        let call = move |run| -> BoxFuture<'static, _> {
            let command = command.clone();
            Box::pin(async move { command.run(&run, b"").await })
        };
        Self::new(when, Work::Call(label, Arc::new(call)))
    }

    /// Calls a closure. It is tried once.
    pub fn call<F>(when: &str, closure: impl Fn(Run) -> F + Send + Sync + 'static) -> Result<Self>
    where
        F: Future<Output = JobResult> + Send + 'static,
    {
        Self::new(when, Work::Call("closure".into(), Arc::new(move |run| Box::pin(closure(run)))))
    }

    fn new(when: &str, work: Work) -> Result<Self> {
        let (timing, when, catch_up) = (when.parse()?, when.trim().into(), CatchUp::default());
        Ok(Self { when, timing, zone: TimeZone::UTC, work, without_overlapping: false, catch_up, timeout: None })
    }

    /// Reads its times in this zone, such as `Europe/Berlin`. The default is UTC.
    pub fn zone(mut self, name: &str) -> Result<Self> {
        let unknown = |_| Error::Invalid(format!("{name:?} is not a time zone such as \"Europe/Berlin\""));
        self.zone = TimeZone::get(name.trim()).map_err(unknown)?;
        Ok(self)
    }

    /// Skips a tick while the last run still waits or runs. With [`CatchUp::All`], the run waits its turn instead.
    pub fn without_overlapping(mut self) -> Self {
        self.without_overlapping = true;
        self
    }

    /// Sets what happens after downtime.
    pub fn catch_up(mut self, policy: CatchUp) -> Self {
        self.catch_up = policy;
        self
    }

    /// How long a run may take. The default is a job's own timeout, or an hour for a command or a closure.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }
}

impl Schedules {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a schedule. Its progress is stored under its name.
    pub fn with(mut self, name: &str, schedule: Schedule) -> Result<Self> {
        check_name("the schedule", name)?;
        check_name("the schedule's kind of job", &kind(name))?;
        match self.0.insert(name.into(), schedule) {
            Some(_) => Err(Error::Invalid(format!("two schedules are called {name:?}"))),
            None => Ok(self),
        }
    }

    /// Lets a worker run the commands and closures, without firing any tick.
    pub fn register(&self, jobs: Jobs) -> Jobs {
        self.0.iter().fold(jobs, |jobs, (name, schedule)| match schedule.work.clone() {
            Work::Job(_) => jobs,
            Work::Call(_, call) => {
                jobs.handle(kind(name), Options::new().tries(1).timeout(DEFAULT_TIMEOUT), move |run| call(run))
            }
        })
    }
}

/// The kind of job that runs a schedule's command or closure.
fn kind(schedule: &str) -> String {
    format!("schedule.{schedule}")
}
