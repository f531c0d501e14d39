//! The ledger, sorted by step, with what each fault excuses.

use std::collections::HashMap;

use crate::ledger::{Entry, Event, Harm, StepKey};

/// A job may have finished this long before a fault, and its acknowledgement not yet be safe.
const BEFORE_MS: i64 = 3000;
/// A fault's effects may last this long after it: until leases are revoked, and lost steps delivered again.
const AFTER_MS: i64 = 5000;

/// One run of one job.
pub struct Execution {
    pub pid: u32,
    pub attempt: u32,
    pub start: Moment,
    pub end: Option<Moment>,
    pub succeeded: bool,
}

#[derive(Clone, Copy)]
pub struct Moment {
    /// The place in the ledger.
    pub line: usize,
    pub at: i64,
}

pub struct Injected {
    pub began: i64,
    pub ended: i64,
    pub harm: Harm,
}

#[derive(Default)]
pub struct History {
    pub executions: HashMap<StepKey, Vec<Execution>>,
    faults: Vec<Injected>,
}

impl History {
    pub fn of(entries: &[Entry]) -> Self {
        let mut history = Self::default();
        for (line, Entry { at, pid, event }) in entries.iter().enumerate() {
            let moment = Moment { line, at: *at };
            match event {
                Event::Started { step, attempt } => {
                    let execution =
                        Execution { pid: *pid, attempt: *attempt, start: moment, end: None, succeeded: false };
                    history.executions.entry(*step).or_default().push(execution);
                }
                Event::Finished { step, succeeded } => {
                    let executions = history.executions.entry(*step).or_default();
                    if let Some(execution) =
                        executions.iter_mut().rfind(|execution| execution.pid == *pid && execution.end.is_none())
                    {
                        (execution.end, execution.succeeded) = (Some(moment), *succeeded);
                    }
                }
                Event::Fault { began, harm, .. } => {
                    history.faults.push(Injected { began: *began, ended: *at, harm: *harm })
                }
                Event::Accepted { .. } => {}
            }
        }
        history
    }

    pub fn of_step(&self, step: StepKey) -> &[Execution] {
        self.executions.get(&step).map_or(&[], Vec::as_slice)
    }

    /// The line at which the step first succeeded.
    pub fn success(&self, step: StepKey) -> Option<usize> {
        self.of_step(step)
            .iter()
            .filter(|execution| execution.succeeded)
            .filter_map(|execution| Some(execution.end?.line))
            .min()
    }

    /// Whether a fault may have taken this run's lease, or its acknowledgement.
    pub fn is_touched(&self, execution: &Execution) -> bool {
        let (from, to) = (execution.start.at, execution.end.unwrap_or(execution.start).at);
        let overlaps = |fault: &Injected| fault.began - BEFORE_MS <= to && from <= fault.ended + AFTER_MS;
        self.faults.iter().any(|fault| match fault.harm {
            Harm::None => false,
            Harm::Process(pid) => pid == execution.pid && overlaps(fault),
            Harm::Leases | Harm::Data => overlaps(fault),
        })
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// Whether Redis lost data at some time after this.
    pub fn lost_data_since(&self, at: i64) -> bool {
        self.faults.iter().any(|fault| fault.harm == Harm::Data && fault.ended >= at)
    }
}
