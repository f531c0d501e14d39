//! A task's progress on standard error: a bar on a terminal, and otherwise a line now and then.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
use jobline::cli::printable;
use jobs::{Reason, Task, Waiting};

const LINE_EVERY: Duration = Duration::from_secs(10);
const LOOKING: &str = "{spinner} {wide_msg}";
const FETCHING: &str = "{bar:30} {pos}/{len} chapters, {eta} left  {wide_msg}";

pub struct Bar {
    bar: ProgressBar,
    announced: Option<Reason>,
    last_line: Instant,
}

impl Bar {
    pub fn new() -> Self {
        // Syncs that run side by side get a line each.
        static LINES: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
        let bar = LINES.add(ProgressBar::no_length().with_style(style(LOOKING)).with_finish(ProgressFinish::AndClear));
        Self { bar, announced: None, last_line: Instant::now() }
    }

    pub fn show(&mut self, task: &Task) {
        let wait = task.waiting.as_ref().map(describe);
        let title = printable(task.title.as_deref().unwrap_or(&task.url));
        if self.bar.is_hidden() {
            return self.print(task, &title, wait);
        }
        if task.total_items > 0 {
            if self.bar.length().is_none() {
                self.bar.set_style(style(FETCHING));
                self.bar.reset_eta();
            }
            self.bar.set_length(task.total_items);
            self.bar.set_position(task.processed_items);
        }
        self.bar.set_message(wait.unwrap_or(title));
    }

    fn print(&mut self, task: &Task, title: &str, wait: Option<String>) {
        let reason = task.waiting.as_ref().map(|waiting| waiting.reason);
        // The job that was told to wait wakes a moment after the pause has ended.
        let same_pause = (self.announced, reason) == (Some(Reason::SiteAsked), Some(Reason::SiteBusy));
        match wait {
            Some(wait) if reason != self.announced && !same_pause => eprintln!("{wait}"),
            None if self.last_line.elapsed() > LINE_EVERY => {
                eprintln!("{title}: {}/{} chapters", task.processed_items, task.total_items);
                self.last_line = Instant::now();
            }
            _ => {}
        }
        self.announced = reason;
    }
}

fn describe(waiting: &Waiting) -> String {
    let time = waiting.until.unwrap_or_default().timestamp().to_zoned_datetime(TimeZone::system());
    let time = time.strftime("%a %H:%M:%S");
    match waiting.reason {
        Reason::OtherTasks => "Waiting for other tasks to end".into(),
        Reason::SiteAsked => format!("The site asked us to wait until {time}"),
        Reason::SiteBusy => format!("The site is busy; waiting until {time}"),
        Reason::Retry => {
            format!("Waiting to retry at {time}: {}", printable(waiting.cause.as_deref().unwrap_or_default()))
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar())
}
