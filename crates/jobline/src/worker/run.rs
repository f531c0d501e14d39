//! What a running job can ask and do.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;

use super::crew::lock;
use super::timer::Timer;
use crate::broker::Ask;
use crate::clock::duration;
use crate::envelope::{Envelope, Meta};
use crate::flow::Plan;
use crate::record::Nearby;
use crate::{Error, Flow, JobError, JobId, Limit, Permit, Queue, Result, StepInfo};

/// One attempt at one job. Clones are cheap.
#[derive(Clone)]
pub struct Run(pub(super) Arc<Attempt>);

pub(super) struct Attempt {
    queue: Queue,
    pub job: Envelope,
    pub meta: Meta,
    /// By the broker's clock.
    pub leased_at: i64,
    /// Set if the record has reserved the job for this attempt, which then needs no claim.
    pub reserved: Option<Nearby>,
    pub timer: Mutex<Timer>,
    pub added: Mutex<Vec<Arc<Plan>>>,
    decided: AtomicBool,
}

impl Attempt {
    /// The job's own end, a timeout and a shutdown race for the outcome. Only the first caller gets true.
    pub fn decide(&self) -> bool {
        !self.decided.swap(true, Ordering::AcqRel)
    }
}

impl Run {
    pub(crate) fn new(queue: Queue, job: Envelope, leased_at: i64, reserved: Option<Nearby>) -> Self {
        let (meta, timer, added) = (job.meta(), Mutex::default(), Mutex::default());
        Self(Arc::new(Attempt { queue, job, meta, leased_at, reserved, timer, added, decided: AtomicBool::new(false) }))
    }

    /// The job's id, which is the same on every attempt.
    pub fn id(&self) -> JobId {
        self.0.job.id()
    }

    /// The job's kind.
    pub fn kind(&self) -> &str {
        self.0.job.kind()
    }

    /// The name of the queue that it came from.
    pub fn queue_name(&self) -> &str {
        self.0.job.queue()
    }

    /// The payload, as it was dispatched.
    pub fn payload(&self) -> &[u8] {
        self.0.job.payload()
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.meta.attempts.saturating_add(1)
    }

    /// How often the job has snoozed.
    pub fn snoozes(&self) -> u32 {
        self.0.meta.snoozes
    }

    /// The workflow that this is a step of.
    pub fn workflow(&self) -> Option<JobId> {
        self.id().workflow()
    }

    /// The queue, to dispatch other jobs with.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// Adds steps to the batch, chain or DAG that holds this one, which then waits for them too.
    ///
    /// They are committed with this job's success: exactly once, and not at all if the attempt ends otherwise.
    pub fn add(&self, steps: impl IntoIterator<Item = impl Into<Flow>>) -> Result<()> {
        if self.workflow().is_none() {
            return Err(Error::Invalid("only a step of a workflow can add steps".into()));
        }
        let plan = Plan::of(self.queue(), steps.into_iter().map(Into::into))?;
        lock(&self.0.added).push(Arc::new(plan));
        Ok(())
    }

    /// Whether this job, its batch or its workflow has been cancelled. Each call reads the database.
    pub async fn is_cancelled(&self) -> Result<bool> {
        Ok(self.step().await?.is_some_and(|step| step.cancelled))
    }

    /// This step's parents, with their results. In a chain that is the step before.
    pub async fn parents(&self) -> Result<Vec<StepInfo>> {
        let mut step = self.step().await?;
        // The first steps of a nested group follow that group's parents.
        while let Some(group) = step.as_ref().filter(|step| step.after.is_empty()).and_then(|step| step.group) {
            step = self.queue().steps_among(vec![group]).await?.pop();
        }
        self.queue().steps_among(step.map(|step| step.after).unwrap_or_default()).await
    }

    /// The result of the parent with this name in a DAG.
    pub async fn result_of<T: DeserializeOwned>(&self, parent: &str) -> Result<T, JobError> {
        let found = self.parents().await?.into_iter().find(|step| step.name.as_deref() == Some(parent));
        let step = found.ok_or_else(|| format!("this step has no parent called {parent:?}"))?;
        Ok(step.result.unwrap_or_default().parse()?)
    }

    /// For a `catch` or `finally` step: the job whose failure came first, with its error and payload.
    pub async fn failure(&self) -> Result<Option<StepInfo>> {
        match self.parents().await?.iter().find_map(|parent| parent.culprit) {
            Some(culprit) => self.queue().job(culprit).await,
            None => Ok(None),
        }
    }

    /// Waits for one start under a rate limit, off the clock, to pace what a job does within itself.
    /// Given any other limit, it only looks whether the key is on hold.
    pub async fn wait_for(&self, limit: &Limit) -> Result<Permit> {
        limit.check()?;
        let broker = &self.queue().line(self.0.meta.connection())?.broker;
        self.off_the_clock(async {
            loop {
                match broker.permit(limit).await? {
                    Ask::Granted => return Ok(Permit::Granted),
                    Ask::Held(wait) => return Ok(Permit::Held(duration(wait))),
                    Ask::Wait(wait) => tokio::time::sleep(duration(wait)).await,
                }
            }
        })
        .await
    }

    /// Awaits `wait` without spending any of the job's timeout.
    pub async fn off_the_clock<T>(&self, wait: impl Future<Output = T>) -> T {
        struct Paused<'a>(&'a Mutex<Timer>);
        impl Drop for Paused<'_> {
            fn drop(&mut self) {
                lock(self.0).resume();
            }
        }
        lock(&self.0.timer).pause();
        let _paused = Paused(&self.0.timer);
        wait.await
    }

    async fn step(&self) -> Result<Option<StepInfo>> {
        let ids = self.0.job.is_recorded().then(|| self.id());
        Ok(self.queue().steps_among(ids.into_iter().collect()).await?.pop())
    }
}
