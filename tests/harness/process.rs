//! Programs under test.

use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::eventually;

/// A running program. Dropping it kills it, and shows its log if the test is failing.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// How a program ended.
#[derive(Debug)]
#[must_use]
pub struct Output {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Its standard output so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    /// Its standard error so far.
    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub async fn wait(mut self) -> Output {
        let status = eventually("the program to end", async || self.child.try_wait().unwrap()).await;
        Output { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Sends SIGTERM and waits.
    pub async fn stop(self) -> Output {
        self.signal(Signal::TERM);
        self.wait().await
    }

    /// Sends SIGKILL and waits.
    pub fn kill(self) {}
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.stderr();
            eprintln!(
                "--- process {}:\n{}",
                self.id(),
                &log[log.floor_char_boundary(log.len().saturating_sub(4000))..]
            );
        }
    }
}

impl Output {
    /// Asserts success, and gives the standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts success, and parses the standard output.
    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts a failure whose message holds `cause`, and gives the standard error.
    #[track_caller]
    pub fn fails(self, cause: &str) -> String {
        let named = matches!(self.code, Some(1 | 2)) && self.stderr.contains(cause);
        assert!(named, "no failure with {cause:?}; code {:?}\n{}{}", self.code, self.stdout, self.stderr);
        self.stderr
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

/// Whether a process that is not our child is gone, or only waits to be reaped.
pub fn has_ended(pid: i32) -> bool {
    std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
}
