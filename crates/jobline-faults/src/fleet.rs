//! The workers and producers, kept running as a process manager would.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use rustix::process::Signal;
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use crate::servers::signal;
use crate::stores::Urls;

pub const PRODUCERS: usize = 2;

pub struct Fleet {
    /// A member's lock is held while a fault acts on it.
    pub workers: Vec<Mutex<Member>>,
    pub producers: Vec<Mutex<Member>>,
    launch: Launch,
    next_unit: AtomicU64,
}

pub struct Launch {
    pub folder: PathBuf,
    pub urls: Urls,
    /// Arguments for every process.
    pub arguments: Vec<String>,
}

#[derive(Default)]
pub struct Member {
    pub process: Option<Child>,
    /// These take effect at its next start.
    pub old: bool,
    pub skew: Option<&'static str>,
}

impl Member {
    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref()?.id()
    }
}

/// A temporary folder that the servers' own user can enter.
pub fn new_folder() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("jobline-ledger-").permissions(PermissionsExt::from_mode(0o755)).tempdir()?)
}

pub fn ledger_path(folder: &Path) -> PathBuf {
    folder.join("ledger.jsonl")
}

pub fn log_path(folder: &Path) -> PathBuf {
    folder.join("processes.log")
}

/// Makes a process see the time of day moved by `skew`, such as `+300` seconds.
pub fn skew_clock(command: &mut Command, skew: &str) -> Result<()> {
    let library = |folder: std::fs::DirEntry| {
        Some(folder.path().join("faketime/libfaketimeMT.so.1")).filter(|path| path.exists())
    };
    let library =
        std::fs::read_dir("/usr/lib")?.flatten().find_map(library).context("Debian's libfaketime is not installed")?;
    command.env("LD_PRELOAD", library).env("FAKETIME", skew).env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    // Otherwise it shortens or stretches the waits of parked threads.
    command.env("FAKETIME_FORCE_MONOTONIC_FIX", "0");
    Ok(())
}

impl Fleet {
    pub fn new(launch: Launch, workers: usize, seed: u64) -> Self {
        let members = |count| (0..count).map(|_| Mutex::default()).collect();
        Self {
            workers: members(workers),
            producers: members(PRODUCERS),
            launch,
            next_unit: AtomicU64::new((seed & 0xffff) << 44),
        }
    }

    /// Starts each member that is not running, unless a fault has it.
    pub fn keep_up(&self, producing: bool) -> Result<()> {
        let producers = self.producers.iter().filter(|_| producing).map(|member| ("produce", member));
        for (role, member) in self.workers.iter().map(|member| ("work", member)).chain(producers) {
            if let Ok(mut member) = member.try_lock()
                && member.process.as_mut().is_none_or(|process| !matches!(process.try_wait(), Ok(None)))
            {
                member.process = Some(self.start(role, &member)?);
            }
        }
        Ok(())
    }

    fn start(&self, role: &str, member: &Member) -> Result<Child> {
        let Launch { folder, urls, arguments } = &self.launch;
        let mut command = Command::new(std::env::current_exe()?);
        command.args([role, "--database", &urls.database]).args(urls.redis.iter().flat_map(|url| ["--redis", url]));
        command.arg("--ledger").arg(ledger_path(folder)).args(arguments).args(member.old.then_some("--old"));
        command.args(["--first", &self.next_unit.fetch_add(1 << 28, Ordering::Relaxed).to_string()]);
        if let Some(skew) = member.skew {
            skew_clock(&mut command, skew)?;
        }
        // In the run's own folder, where an abort may leave a core file.
        command.current_dir(folder).stderr(File::options().create(true).append(true).open(log_path(folder))?);
        Ok(command.kill_on_drop(true).spawn()?)
    }
}

/// Asks these members to stop, and waits until they have.
pub async fn stop(members: &[Mutex<Member>]) -> Result<()> {
    for member in members {
        if let Some(mut process) = member.lock().await.process.take() {
            signal(process.id(), Signal::TERM);
            process.wait().await?;
        }
    }
    Ok(())
}
