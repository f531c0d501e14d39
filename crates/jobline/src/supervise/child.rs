//! A worker process, from both sides.
//!
//! The parent holds a pipe to the child's standard input, and never writes. The pipe closes however the parent dies,
//! which tells the child to finish its jobs and exit.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

const VARIABLE: &str = "JOBLINE_SUPERVISED";
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub(crate) fn is_child() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// Ends when the parent has. Without a parent, it never does.
pub(crate) async fn orphaned() {
    if !is_child() {
        return std::future::pending().await;
    }
    let (open, closed) = tokio::sync::oneshot::channel::<()>();
    // A blocking task of Tokio's would hold up the runtime's shutdown.
    std::thread::spawn(move || {
        let _open = open;
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())
    });
    let _ = closed.await;
}

/// The place of one worker process.
#[derive(Default)]
pub(crate) struct Slot {
    child: Option<(Child, Instant)>,
    /// Grows while the process keeps failing soon after its start.
    pause: Duration,
    not_before: Option<Instant>,
}

impl Slot {
    pub fn pid(&self) -> Option<u32> {
        self.child.as_ref()?.0.id()
    }

    /// Takes note if the process has ended.
    pub fn is_running(&mut self) -> bool {
        let pid = self.pid();
        let Some((child, began)) = &mut self.child else { return false };
        let Ok(Some(status)) = child.try_wait() else { return true };
        if status.success() || began.elapsed() > LONGEST_PAUSE {
            self.pause = Duration::ZERO;
        }
        if !status.success() {
            tracing::warn!(pid, "a worker ended with {status}");
            self.back_off();
        }
        self.child = None;
        false
    }

    /// Starts a process if there is none, unless the last has only just failed.
    pub fn keep_running(&mut self, program: &Path, arguments: &[OsString]) {
        if self.is_running() || self.not_before.is_some_and(|time| Instant::now() < time) {
            return;
        }
        let mut command = Command::new(program);
        // Only the parent speaks to the service manager.
        command.args(arguments).env(VARIABLE, "1").env_remove("NOTIFY_SOCKET").stdin(Stdio::piped());
        match command.spawn() {
            Ok(child) => self.child = Some((child, Instant::now())),
            Err(error) => {
                tracing::error!(%error, "cannot start {}", program.display());
                self.back_off();
            }
        }
    }

    fn back_off(&mut self) {
        self.not_before = Some(Instant::now() + self.pause);
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }

    /// The process finishes its jobs first. Nothing here ever kills one.
    pub fn ask_to_stop(&self) {
        // It has an id only until it is reaped, so the id cannot be another's.
        let _ = self.pid().and_then(|pid| Pid::from_raw(pid as i32)).map(|pid| kill_process(pid, Signal::TERM));
    }

    /// Asks the process to stop, and lets the next start as soon as it has.
    pub fn restart(&mut self) {
        (self.pause, self.not_before) = (Duration::ZERO, None);
        self.ask_to_stop();
    }

    pub async fn wait(self) {
        if let Some((mut child, _)) = self.child {
            let _ = child.wait().await;
        }
    }
}
