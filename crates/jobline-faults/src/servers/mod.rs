//! Throwaway servers on loopback, each a child process that ends with its handle.

mod postgres;
mod redis;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::Command;

pub use postgres::{PgBouncer, Postgres};
pub use redis::{Redis, Sentinels};

/// Below the kernel's range for outgoing connections, so that none of those takes it during a restart.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| fastrand::u16(10_000..20_000)).find(is_free).unwrap_or_default()
}

/// Waits for something that must come true.
pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) -> Result<()> {
    let began = Instant::now();
    while !holds().await {
        ensure!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

/// Runs a program to its end, and returns what it printed.
pub async fn output(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().to_owned();
    let output = command.stdin(Stdio::null()).output().await.with_context(|| format!("cannot run {program:?}"))?;
    ensure!(output.status.success(), "{program:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The process must be a child that has not been waited for, so that its id is still its own.
pub fn signal(pid: Option<u32>, signal: Signal) {
    if let Some(pid) = pid.and_then(|pid| Pid::from_raw(pid as i32)) {
        _ = kill_process(pid, signal);
    }
}

/// A certificate for 127.0.0.1, and the authority that signed it.
pub struct Certificate {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Certificate {
    pub async fn make(folder: &Path) -> Result<Self> {
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let signed = "-CA authority.pem -CAkey authority.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for (name, more) in [("authority", ""), ("server", signed)] {
            let words = format!("{new} -subj /CN={name} -out {name}.pem -keyout {name}.key {more}");
            output(Command::new("openssl").args(words.split_whitespace()).current_dir(folder)).await?;
        }
        Ok(Self {
            authority: folder.join("authority.pem"),
            certificate: folder.join("server.pem"),
            key: folder.join("server.key"),
        })
    }
}
