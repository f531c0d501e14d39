//! The `schedule` commands.

use jiff::tz::TimeZone;

use super::output::{Output, table, time, time_in};
use crate::schedule::{Fired, QUEUE, ScheduleStatus, Schedules};
use crate::{Error, Jobs, Queue, Result, State, Worker};

/// `schedule list`, `run` and `work`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ScheduleArgs {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand, PartialEq)]
enum Command {
    /// List the schedules with their last and next runs
    List,
    /// Fire what is due, run its commands and exit, for a crontab to call every minute
    Run,
    /// Keep firing schedules and running their commands, as every worker also does
    Work,
}

impl ScheduleArgs {
    /// Whether the command keeps running.
    pub fn is_daemon(&self) -> bool {
        self.command == Command::Work
    }

    /// Runs the command and prints its result.
    pub async fn run(self, queue: &Queue, schedules: &Schedules) -> Result<()> {
        match self.command {
            Command::List => self.output.print(&schedules.list(queue).await?, |all| schedule_table(all)),
            Command::Run => run_due(queue, schedules, self.output).await,
            Command::Work => schedules.worker(queue, Jobs::new()).queues([QUEUE]).run().await.map(drop),
        }
    }
}

async fn run_due(queue: &Queue, schedules: &Schedules, output: Output) -> Result<()> {
    // Cron calls a moment after the minute's tick, and its first call should fire that too.
    let fired = schedules.fire_from(queue, queue.now() / 60_000 * 60_000 - 1).await?;
    output.print(&fired, |fired| fired_table(fired))?;
    Worker::new(queue, schedules.register(Jobs::new())).queues([QUEUE]).stop_when_empty().run().await?;
    for Fired { schedule, job, .. } in fired {
        if let Some(job) = queue.job(job).await?.filter(|job| job.state == State::Failed) {
            let error = super::printable(&job.error.unwrap_or_default());
            return Err(Error::System(format!("the schedule {schedule} failed: {error}")));
        }
    }
    Ok(())
}

fn schedule_table(schedules: &[ScheduleStatus]) -> String {
    let rows = schedules.iter().cloned().map(|schedule| {
        let zone = TimeZone::get(&schedule.zone).unwrap_or(TimeZone::UTC);
        let [last, next] = [schedule.last_run, schedule.next_runs.first().copied()]
            .map(|tick| tick.map_or("-".into(), |tick| time_in(tick, zone.clone())));
        [schedule.name, schedule.when, schedule.zone, schedule.runs, last, next]
    });
    table(["name", "when", "zone", "runs", "last", "next"], rows, "No schedules.")
}

fn fired_table(fired: &[Fired]) -> String {
    let rows = fired.iter().map(|fired| {
        let job = if fired.overlapped { "skipped: the last run has not ended".into() } else { fired.job.to_string() };
        [fired.schedule.clone(), time(fired.tick), job]
    });
    table(["schedule", "tick", "job"], rows, "Nothing is due.")
}
