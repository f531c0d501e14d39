//! Random graphs with random failures, cancels and retries, against a model that recomputes everything each time.

use fastrand::Rng;
use jobline::{Dag, FailedFilter, Flow, JobId, State, StepFilter, When};

use crate::act::{Do, job};
use crate::rig::{Rig, secs};

on_every_broker!(random_graphs_agree_with_a_simple_model);

/// Each round of the clock lets the queued jobs run once, since every job is delayed by a round.
const ROUND: u64 = 10_000;

/// Steps are numbered as the record numbers them: groups first, and parents before children.
struct Step {
    group: Option<usize>,
    is_group: bool,
    parents: Vec<usize>,
    when: When,
    failures: usize,
    state: State,
    began: bool,
    cancelled: bool,
}

struct Model {
    steps: Vec<Step>,
    cancelled: bool,
}

impl Model {
    /// Adds a DAG of up to four steps, some of which are DAGs.
    fn grow(&mut self, random: &mut Rng, group: usize, depth: u32, tag: u64) -> Flow {
        let (mut dag, mut siblings) = (Dag::new(), Vec::new());
        for _ in 0..random.usize(1..=4) {
            let (index, is_group) = (self.steps.len(), depth < 2 && random.u8(..4) == 0);
            let parents: Vec<_> = siblings.iter().copied().filter(|_| random.bool()).collect();
            let when = [When::Finished, When::Failed].get(random.usize(..8)).copied().unwrap_or_default();
            let failures = [1, 1, 2].get(random.usize(..10)).copied().unwrap_or(0);
            let names: Vec<_> = parents.iter().map(usize::to_string).collect();
            self.steps.push(Step { group: Some(group), is_group, parents, when, failures, ..Step::waiting() });
            let script = vec![Do::GiveUp; failures].into_iter().chain([Do::Succeed]);
            let flow = if is_group {
                self.grow(random, index, depth + 1, tag)
            } else {
                job(format!("{tag}-{index}"), script).delay(secs(ROUND)).into()
            };
            dag = dag.step_when(index.to_string(), when, names, flow);
            siblings.push(index);
        }
        dag.into()
    }

    fn members(&self, group: usize) -> impl Iterator<Item = (usize, &Step)> {
        self.steps.iter().enumerate().filter(move |(_, step)| step.group == Some(group))
    }

    fn has_failure(&self, index: usize) -> bool {
        let step = &self.steps[index];
        if step.is_group {
            self.members(index).any(|(member, _)| self.has_failure(member))
        } else {
            step.state == State::Failed
        }
    }

    fn is_stopped(&self, index: usize) -> bool {
        let step = &self.steps[index];
        let Some(group) = step.group else { return self.cancelled };
        let outlives = self.steps[group].began && step.when != When::Succeeded;
        step.cancelled || !outlives && (self.is_stopped(group) || self.steps[group].state == State::Skipped)
    }

    /// Works out a step and all within it, from the top.
    fn settle(&mut self, index: usize) {
        let step = &self.steps[index];
        let parents = || step.parents.iter().map(|parent| self.steps[*parent].state);
        let (all_ended, failed) =
            (parents().all(State::has_ended), step.parents.iter().any(|parent| self.has_failure(*parent)));
        let (may_start, never) = match step.when {
            When::Succeeded => {
                (all_ended, failed || parents().any(|state| state.has_ended() && state != State::Succeeded))
            }
            When::Finished => (all_ended, false),
            When::Failed => (failed, all_ended && !failed),
        };
        let state = match step.state {
            _ if step.began => State::Running,
            State::Waiting | State::Skipped | State::Scheduled if step.cancelled => State::Cancelled,
            State::Waiting | State::Skipped | State::Scheduled if self.is_stopped(index) => State::Skipped,
            State::Scheduled | State::Succeeded if step.when == When::Finished && !all_ended => State::Waiting,
            State::Waiting | State::Skipped if never => State::Skipped,
            State::Waiting | State::Skipped
                if !may_start || step.group.is_some_and(|group| !self.steps[group].began) =>
            {
                State::Waiting
            }
            State::Waiting | State::Skipped if step.is_group => State::Running,
            State::Waiting | State::Skipped => State::Scheduled,
            state => state,
        };
        (self.steps[index].state, self.steps[index].began) = (state, state == State::Running);
        self.members(index)
            .map(|(member, _)| member)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|member| self.settle(member));
        let states: Vec<_> = self.members(index).map(|(_, member)| member.state).collect();
        self.steps[index].state = match () {
            () if state != State::Running || !states.iter().all(|state| state.has_ended()) => state,
            () if self.has_failure(index) => State::Failed,
            () if self.is_stopped(index) || states.contains(&State::Cancelled) => State::Cancelled,
            () => State::Succeeded,
        };
    }

    /// Returns the jobs that ran.
    fn run_a_round(&mut self) -> Vec<usize> {
        let due: Vec<_> = self.in_state(State::Scheduled);
        for step in self.steps.iter_mut().filter(|step| step.state == State::Scheduled) {
            step.state = if step.failures > 0 { State::Failed } else { State::Succeeded };
            step.failures = step.failures.saturating_sub(1);
        }
        due
    }

    fn in_state(&self, state: State) -> Vec<usize> {
        (0..self.steps.len())
            .filter(|index| !self.steps[*index].is_group && self.steps[*index].state == state)
            .collect()
    }
}

impl Step {
    fn waiting() -> Self {
        let (when, state) = (When::Succeeded, State::Waiting);
        Self {
            group: None,
            is_group: true,
            parents: Vec::new(),
            when,
            failures: 0,
            state,
            began: false,
            cancelled: false,
        }
    }
}

async fn random_graphs_agree_with_a_simple_model(rig: Rig) {
    for seed in 0..25 {
        let (mut random, mut model) = (Rng::with_seed(seed), Model { steps: vec![Step::waiting()], cancelled: false });
        let id = rig.dispatch(model.grow(&mut random, 0, 0, seed)).await.unwrap();
        for round in 0.. {
            model.settle(0);
            let ids = compare(&rig, id, &model, &format!("seed {seed}, round {round}")).await;
            let failed = model.in_state(State::Failed);
            match (random.u8(..12), random.choice(failed), random.choice(model.in_state(State::Scheduled))) {
                (0, _, Some(_)) => model.cancelled = rig.cancel(id).await.unwrap(),
                (1, _, Some(step)) => model.steps[step].cancelled = rig.cancel(ids[step]).await.unwrap(),
                (2..8, Some(step), _) | (_, Some(step), None) if !model.cancelled => {
                    assert_eq!(rig.retry_failed(&FailedFilter::id(ids[step])).await.unwrap().retried, 1);
                    model.steps[step].state = State::Scheduled;
                }
                (.., None) => break,
                _ => {
                    let mut expected: Vec<_> =
                        model.run_a_round().iter().map(|index| format!("{seed}-{index}")).collect();
                    expected.sort();
                    jobline::testing::advance(&rig, secs(ROUND)).await;
                    assert_eq!(rig.drain_sorted().await, expected, "seed {seed}, round {round}");
                }
            }
        }
        assert!(rig.progress(id).await.finished, "seed {seed}");
    }
}

/// Returns the ids of the steps.
async fn compare(rig: &Rig, id: JobId, model: &Model, when: &str) -> Vec<JobId> {
    let steps = rig.steps(id, &StepFilter { groups: true, ..StepFilter::default() }).await.unwrap();
    let states: Vec<_> =
        steps.iter().map(|step| if step.state == State::Queued { State::Scheduled } else { step.state }).collect();
    assert_eq!(states, model.steps.iter().map(|step| step.state).collect::<Vec<_>>(), "{when}");
    let count = |states: &[State]| states.iter().map(|state| model.in_state(*state).len() as u64).sum::<u64>();
    let (skipped, pending) = (count(&[State::Skipped, State::Cancelled]), count(&[State::Waiting, State::Scheduled]));
    assert_eq!(
        rig.counts(id).await[1..],
        [count(&[State::Succeeded]), count(&[State::Failed]), skipped, pending],
        "{when}"
    );
    steps.iter().map(|step| step.id).collect()
}
