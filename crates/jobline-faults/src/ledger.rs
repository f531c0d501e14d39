//! The ledger: one file, outside the system under test, to which every process appends.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jobline::JobId;
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// One step of one unit of work.
pub type StepKey = (u64, usize);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Event {
    /// Written after the dispatch has returned. `asked` is when it began.
    Accepted {
        unit: u64,
        id: JobId,
        duplicate: bool,
        asked: i64,
    },
    Started {
        step: StepKey,
        attempt: u32,
    },
    /// Written before the job returns, so the queue has yet to record it.
    Finished {
        step: StepKey,
        succeeded: bool,
    },
    /// Written when the fault is over.
    Fault {
        name: String,
        began: i64,
        harm: Harm,
    },
}

/// What a fault excuses.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Harm {
    /// Nothing: every job must still run exactly as often as planned.
    None,
    /// This process's jobs may run again.
    Process(u32),
    /// Any lease may be lost.
    Leases,
    /// Redis lost data: leases, limits and plain jobs.
    Data,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub at: i64,
    pub pid: u32,
    pub event: Event,
}

/// Milliseconds on the clock that all processes share, and that no skew moves.
pub fn now() -> i64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

#[derive(Clone)]
pub struct Ledger(Arc<File>);

impl Ledger {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(File::options().create(true).append(true).open(path)?)))
    }

    /// One write, so that the file's order is the order of events. It starts a line as well as ending one,
    /// so that a write torn by a kill spoils no other.
    pub fn note(&self, event: Event) {
        let line =
            serde_json::to_string(&Entry { at: now(), pid: std::process::id(), event }).expect("an entry serialises");
        (&*self.0).write_all(format!("\n{line}\n").as_bytes()).expect("the ledger takes writes");
    }
}

/// Reads a ledger as it grows.
pub struct Tail {
    file: BufReader<File>,
    line: String,
}

impl Tail {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { file: BufReader::new(File::open(path)?), line: String::new() })
    }

    pub fn read_new(&mut self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        while self.file.read_line(&mut self.line)? > 0 && self.line.ends_with('\n') {
            entries.extend(serde_json::from_str::<Entry>(&self.line).ok());
            self.line.clear();
        }
        Ok(entries)
    }
}
