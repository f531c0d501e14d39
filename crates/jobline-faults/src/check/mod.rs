//! The checker: compares the ledger with the plans and with the queue's own record.

mod history;
mod record;

use std::collections::BTreeMap;
use std::fmt;

use jobline::JobId;

use crate::ledger::{Entry, Event, StepKey};
use crate::work::{Conduct, DELAY, MOST_A_SECOND, MOST_AT_ONCE, Shape, Unit};
use history::{Execution, History};
pub(crate) use record::{Record, is_calm};

/// Starts are noted a little after they are allowed, so a rate is judged over this many seconds, with two to spare.
const RATE_WINDOW: usize = 5;

#[derive(Default)]
pub struct Verdict {
    pub accepted: usize,
    pub succeeded: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Plain jobs that were only in Redis when it lost data.
    pub lost_with_redis: usize,
    /// Runs that were repeated after a fault.
    pub repeated: usize,
    /// All runs, and those that no fault touched.
    pub runs: (usize, usize),
    pub faults: BTreeMap<String, usize>,
    pub violations: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Succeeded,
    Failed,
    Neither,
}

struct Checker<'a> {
    history: History,
    record: &'a Record,
    verdict: Verdict,
}

pub(crate) fn check(entries: &[Entry], record: &Record) -> Verdict {
    let mut checker = Checker { history: History::of(entries), record, verdict: Verdict::default() };
    for entry in entries {
        match &entry.event {
            Event::Accepted { unit, id, duplicate: false, asked } => checker.unit(&Unit::plan(*unit), *id, *asked),
            Event::Accepted { unit, .. } if !checker.history.of_step((*unit, 0)).is_empty() => {
                checker.violated((*unit, 0), "ran although it was a duplicate");
            }
            Event::Fault { name, .. } => *checker.verdict.faults.entry(name.clone()).or_default() += 1,
            _ => {}
        }
    }
    checker.repeats();
    checker.limits();
    checker.verdict.violations.extend(record.leftovers.iter().map(|leftover| format!("left over: {leftover}")));
    checker.verdict
}

impl Checker<'_> {
    fn violated(&mut self, (unit, step): StepKey, what: &str) {
        self.verdict.violations.push(format!("step {step} of unit {unit} {what}"));
    }

    fn fate(&mut self, step: StepKey, conduct: Conduct) -> Fate {
        match self.record.failed.get(&step) {
            Some(error) if error == "as planned" && conduct == Conduct::GivesUp => Fate::Failed,
            Some(error) if error.starts_with("its worker died 3 times") && self.history.has_faults() => Fate::Failed,
            Some(error) => {
                self.violated(step, &format!("failed for no good reason: {error}"));
                Fate::Failed
            }
            None if self.history.success(step).is_some() => Fate::Succeeded,
            None => Fate::Neither,
        }
    }

    fn unit(&mut self, unit: &Unit, id: JobId, asked: i64) {
        let mut fates = Vec::new();
        for (index, planned) in unit.steps.iter().enumerate() {
            let step = (unit.number, index);
            let (fate, may_run) = (
                self.fate(step, planned.conduct),
                planned.parents.iter().all(|parent| fates[*parent] == Fate::Succeeded),
            );
            match fate {
                Fate::Succeeded => self.verdict.succeeded += 1,
                Fate::Failed => self.verdict.failed += 1,
                Fate::Neither if !may_run => self.verdict.skipped += 1,
                Fate::Neither
                    if matches!(unit.shape, Shape::Plain | Shape::Delayed) && self.history.lost_data_since(asked) =>
                {
                    self.verdict.lost_with_redis += 1;
                }
                Fate::Neither => self.violated(step, "was accepted, and neither finished nor failed"),
            }
            self.follows(step, planned.parents.iter().copied());
            fates.push(fate);
        }
        self.verdict.accepted += fates.len();
        let first_start = self.history.of_step((unit.number, 0)).first().map(|execution| execution.start.at);
        if unit.shape == Shape::Delayed && first_start.is_some_and(|start| start + 5 < asked + DELAY.as_millis() as i64)
        {
            self.violated((unit.number, 0), "started before its delay was over");
        }
        if unit.is_workflow() {
            self.workflow(unit, id, &fates);
        }
    }

    fn follows(&mut self, step: StepKey, mut parents: impl Iterator<Item = usize>) {
        let Some(start) = self.history.of_step(step).first().map(|execution| execution.start.line) else { return };
        if parents.any(|parent| self.history.success((step.0, parent)).is_none_or(|finish| finish > start)) {
            self.violated(step, "started before its parents had finished");
        }
    }

    fn workflow(&mut self, unit: &Unit, id: JobId, fates: &[Fate]) {
        let count = |wanted| fates.iter().filter(|fate| **fate == wanted).count() as u64;
        let in_ledger = (true, fates.len() as u64, count(Fate::Succeeded), count(Fate::Failed), 0);
        let in_record = self.record.workflows.get(&id).map(|w| (w.finished, w.total, w.succeeded, w.failed, w.pending));
        if in_record != Some(in_ledger) {
            self.violated(
                (unit.number, 0),
                &format!("is in a workflow whose counters are {in_record:?}, not {in_ledger:?}"),
            );
        }
        let [then, catch, finally] = unit.callbacks().map(|callback| (unit.number, callback));
        let any_failed = count(Fate::Failed) > 0;
        for (callback, is_due) in [(then, !any_failed), (catch, any_failed), (finally, true)] {
            if (self.fate(callback, Conduct::Quick) != Fate::Neither) != is_due {
                self.violated(
                    callback,
                    if is_due { "is a callback that never ran" } else { "is a callback that was not due" },
                );
            }
        }
        for callback in [then, finally] {
            self.follows(callback, (0..fates.len()).filter(|step| fates[*step] == Fate::Succeeded));
        }
    }

    /// No attempt runs twice, callbacks included, unless a fault touched one of the two runs.
    fn repeats(&mut self) {
        let mut unexcused = Vec::new();
        for (step, executions) in &self.history.executions {
            self.verdict.runs.0 += executions.len();
            self.verdict.runs.1 += executions.iter().filter(|execution| !self.history.is_touched(execution)).count();
            for pair in executions.windows(2).filter(|pair| pair[0].succeeded || pair[1].attempt <= pair[0].attempt) {
                self.verdict.repeated += 1;
                unexcused.extend((!pair.iter().any(|execution| self.history.is_touched(execution))).then_some(*step));
            }
        }
        unexcused.into_iter().for_each(|step| self.violated(step, "ran twice, though no fault touched it"));
    }

    fn limits(&mut self) {
        let under = |conduct| {
            let is_under =
                move |step: &StepKey| Unit::plan(step.0).steps.get(step.1).is_some_and(|step| step.conduct == conduct);
            let executions = self
                .history
                .executions
                .iter()
                .filter(move |(step, _)| is_under(step))
                .flat_map(|(_, executions)| executions);
            executions.filter(|execution| !self.history.is_touched(execution)).collect::<Vec<&Execution>>()
        };
        let crowded =
            under(Conduct::Crowded).into_iter().filter_map(|run| Some([(run.start.line, 1), (run.end?.line, -1)]));
        let changes: BTreeMap<_, _> = crowded.flatten().collect();
        let at_once = changes.values().fold((0, 0), |(now, most), change| (now + change, most.max(now + change))).1;
        let mut starts: Vec<_> = under(Conduct::Paced).iter().map(|run| run.start.at).collect();
        starts.sort_unstable();
        let allowed = (RATE_WINDOW + 2) * MOST_A_SECOND as usize;
        let too_fast =
            starts.windows(allowed + 1).any(|starts| starts[allowed] - starts[0] < RATE_WINDOW as i64 * 1000);
        self.verdict
            .violations
            .extend((at_once > MOST_AT_ONCE as i32).then(|| format!("{at_once} limited jobs ran at once")));
        self.verdict.violations.extend(too_fast.then(|| "the rate limit was exceeded".to_owned()));
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { accepted, succeeded, failed, skipped, lost_with_redis, repeated, runs, faults, violations } = self;
        writeln!(
            f,
            "{accepted} jobs accepted: {succeeded} succeeded, {failed} failed with a reason, {skipped} skipped after a failure"
        )?;
        writeln!(f, "{lost_with_redis} plain jobs went with Redis's data; {repeated} runs were repeated")?;
        writeln!(f, "no fault excuses {} of {} runs", runs.1, runs.0)?;
        writeln!(f, "{} faults: {faults:?}", faults.values().sum::<usize>())?;
        violations.iter().take(20).try_for_each(|violation| writeln!(f, "  {violation}"))?;
        write!(f, "{} violations", violations.len())
    }
}
