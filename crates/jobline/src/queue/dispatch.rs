//! The ways to hand in work.

use futures_util::future::BoxFuture;
use jobline_sql::{Target, Tx};
use serde::Serialize;

use super::Queue;
use crate::flow::{Plan, Planned, Settings, Shape};
use crate::record::Unit;
use crate::{Flow, Job, JobId, JobResult, NewJob, Result, Run, Worker, Workflow};

/// What became of a dispatch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Dispatched {
    /// The new job or workflow, or the one that it duplicates.
    pub id: JobId,
    /// Whether another held its unique or idempotency key, so that nothing was added.
    pub duplicate: bool,
}

impl Dispatched {
    pub(crate) fn of(id: JobId, holder: Option<&JobId>) -> Self {
        Self { id: *holder.unwrap_or(&id), duplicate: holder.is_some() }
    }
}

impl Queue {
    /// Dispatches a job, a [`NewJob`], a chain, a batch, a DAG or a [`Workflow`], and returns its id.
    /// Concurrent calls share round trips.
    pub async fn dispatch(&self, work: impl Into<Workflow>) -> Result<JobId> {
        Ok(self.submit(work).await?.id)
    }

    /// Like [`Queue::dispatch`], and also says whether it was a duplicate.
    pub fn submit(&self, work: impl Into<Workflow>) -> BoxFuture<'_, Result<Dispatched>> {
        let work = work.into();
        Box::pin(async move {
            let dispatched = match (work.flow.0, work.settings) {
                (Shape::Job(job), None) if job.is_recorded() => self.0.new_jobs.call(self.plan_job(job)?).await?,
                (Shape::Job(job), None) => {
                    let now = self.now();
                    let id = JobId::new(now);
                    self.push(vec![job.seal(id, now)?]).await?;
                    Dispatched::of(id, None)
                }
                (shape, settings) => Box::pin(self.record_workflow(None, Flow(shape), settings)).await?,
            };
            self.run_sync_jobs().await.map(|()| dispatched)
        })
    }

    /// Dispatches many jobs in a few round trips. All are checked before any is sent.
    pub fn dispatch_all(&self, jobs: impl IntoIterator<Item = impl Into<NewJob>>) -> BoxFuture<'_, Result<Vec<JobId>>> {
        let (now, mut ids, mut plain, mut recorded) = (self.now(), Vec::new(), Vec::new(), Vec::new());
        let checked = jobs.into_iter().map(Into::into).try_for_each(|job| {
            if job.is_recorded() {
                recorded.push(self.plan_job(job)?);
                ids.push(None);
            } else {
                let id = JobId::new(now);
                self.line(job.connection_name())?;
                plain.push(job.seal(id, now)?);
                ids.push(Some(id));
            }
            Ok::<_, crate::Error>(())
        });
        Box::pin(async move {
            checked?;
            let mut dispatched = Vec::new().into_iter();
            if !recorded.is_empty() {
                dispatched = self.add_all(self.begin_keyed().await?, recorded).await?.into_iter();
            }
            self.push(plain).await?;
            self.run_sync_jobs().await?;
            Ok(ids.into_iter().filter_map(|id| id.or_else(|| Some(dispatched.next()?.id))).collect())
        })
    }

    /// Dispatches inside the caller's transaction on the queue's database, so that the work exists only if that
    /// commits. Pass `&mut *tx` for a sqlx transaction, or `&mut tx` for a [`sql::Tx`](crate::sql::Tx).
    ///
    /// Workers find it within a second of the commit, or at once after [`Queue::relay`].
    pub fn dispatch_in<'a>(
        &'a self,
        transaction: impl Into<Target<'a>>,
        work: impl Into<Workflow>,
    ) -> BoxFuture<'a, Result<Dispatched>> {
        let (transaction, work) = (transaction.into(), work.into());
        Box::pin(async move {
            match (work.flow.0, work.settings) {
                (Shape::Job(job), None) => {
                    let mut unit = Unit::within(self, transaction);
                    let dispatched = unit.add_jobs(&[self.plan_job(job)?]).await?;
                    unit.commit().await.map(|()| dispatched[0])
                }
                (shape, settings) => self.record_workflow(Some(transaction), Flow(shape), settings).await,
            }
        })
    }

    /// Runs a job once, here and now, and returns how it ended. No queue, limit, retry or middleware is involved.
    pub async fn dispatch_inline<J: Job>(&self, job: J, context: &J::Context) -> JobResult {
        let sealed =
            NewJob::raw(J::NAME, serde_json::to_vec(&job)?, job.options()).seal(JobId::new(self.now()), self.now())?;
        job.run(context, &Run::new(self.clone(), sealed, 0, None)).await
    }

    pub(super) async fn add_all(&self, tx: Tx, jobs: Vec<(JobId, Planned)>) -> Result<Vec<Dispatched>> {
        let mut unit = Unit::over(self, tx);
        let dispatched = unit.add_jobs(&jobs).await?;
        unit.commit().await.map(|()| dispatched)
    }

    fn plan_job(&self, job: NewJob) -> Result<(JobId, Planned)> {
        let planned = Plan::of(self, [job.into()])?.steps.remove(0);
        Ok((JobId::new(self.now()), planned))
    }

    async fn record_workflow<'a>(
        &'a self,
        transaction: Option<Target<'a>>,
        flow: Flow,
        settings: Option<Box<Settings>>,
    ) -> Result<Dispatched> {
        let settings = *settings.unwrap_or_default();
        let plan = Plan::workflow(self, flow, &settings)?;
        let mut unit = match transaction {
            Some(transaction) => Unit::within(self, transaction),
            None => Unit::begin(self).await?,
        };
        let dispatched = unit.add_workflow(plan, settings).await?;
        unit.commit().await.map(|()| dispatched)
    }

    /// The `sync` driver. What its own jobs dispatch is run by the drain that runs them.
    pub(crate) async fn run_sync_jobs(&self) -> Result<()> {
        for (name, line) in &self.0.lines {
            if let Some((jobs, turn)) = line.inline.as_ref().filter(|_| !crate::worker::is_draining()) {
                let _turn = turn.lock().await;
                Worker::new(self, jobs.clone()).connection(name).drain().await?;
            }
        }
        Ok(())
    }
}
