//! One transaction on the record: load some steps, change them, spread the changes, write, commit, deliver.

use std::collections::BTreeSet;

use futures_util::future::BoxFuture;
use jobline_sql::{Target, Tx, query};

use super::State;
use super::birth::Birth;
use super::graph::Graph;
use super::node::{Node, Status};
use super::outbox::Deliveries;
use crate::envelope::Envelope;
use crate::flow::Plan;
use crate::{Error, JobId, Queue, Result};

/// With more steps than this in memory, they are written out before others are read.
const MOST_IN_MEMORY: usize = 5000;

pub(crate) struct Unit<'a> {
    pub(super) queue: &'a Queue,
    pub(super) place: Place<'a>,
    pub(super) graph: Graph,
    pub(super) births: Vec<Birth>,
    pub(super) deliveries: Deliveries,
    /// Whether a workflow with limits has been added or has ended.
    pub(super) may_admit: bool,
}

pub(super) enum Place<'a> {
    Own(Tx),
    /// The caller commits, so only the relay can deliver.
    Callers(Target<'a>),
}

#[derive(sqlx::FromRow)]
struct Row {
    id: JobId,
    version: i64,
    state: State,
    delivery: i64,
    turn: i64,
    attempts: i64,
    due: i64,
    stopped: bool,
    links: String,
    tally: String,
    body: Option<Vec<u8>>,
}

impl<'a> Unit<'a> {
    pub async fn begin(queue: &'a Queue) -> Result<Self> {
        Ok(Self::over(queue, queue.db().begin_keyed().await?))
    }

    pub fn over(queue: &'a Queue, tx: Tx) -> Self {
        Self::at(queue, Place::Own(tx))
    }

    pub fn within(queue: &'a Queue, transaction: Target<'a>) -> Self {
        Self::at(queue, Place::Callers(transaction))
    }

    fn at(queue: &'a Queue, place: Place<'a>) -> Self {
        let (graph, deliveries) = (Graph::new(queue.now()), Deliveries::default());
        Self { queue, place, graph, births: Vec::new(), deliveries, may_admit: false }
    }

    pub fn now(&self) -> i64 {
        self.graph.now
    }

    pub fn sql(&mut self) -> Target<'_> {
        match &mut self.place {
            Place::Own(tx) => tx.into(),
            Place::Callers(target) => target.again(),
        }
    }

    /// Locks and loads those of these steps that exist. Call it once, first.
    ///
    /// A workflow's root is its lock. Rows are locked in the order of their ids, which puts the root first.
    pub async fn lock(&mut self, ids: impl IntoIterator<Item = JobId>) -> Result<()> {
        let with_root =
            |id: JobId| id.workflow().into_iter().flat_map(|root| [root, root.step(Plan::MAIN)]).chain([id]);
        let ids: BTreeSet<_> = ids.into_iter().flat_map(with_root).collect();
        self.load(ids.into_iter().collect()).await
    }

    pub(super) fn node(&self, id: JobId) -> Option<&Node> {
        self.graph.nodes.get(&id)
    }

    pub(super) async fn load(&mut self, ids: Vec<JobId>) -> Result<()> {
        // A small job that may be about to start comes along, which saves reading it again to deliver it.
        let select = query(
            "SELECT id, version, state, delivery, turn, attempts, due, stopped, links, tally,
                    CASE WHEN state = $1 AND length(body) < 4096 THEN body END AS body
             FROM jobline_steps WHERE id IN $list /*pg ORDER BY id FOR UPDATE*/",
        );
        for row in select.bind(State::Waiting).list(ids).all::<Row>(self.sql()).await? {
            self.graph.nodes.insert(row.id, row.into_node()?);
        }
        Ok(())
    }

    pub(super) async fn spread(&mut self) -> Result<()> {
        loop {
            let mut wanted = self.graph.advance();
            if wanted.is_empty() {
                return Ok(());
            }
            if self.graph.has_more_steps_than(MOST_IN_MEMORY) {
                self.flush().await?;
                self.graph.nodes.retain(|id, _| id.workflow() == Some(*id));
                wanted = self.graph.advance();
            }
            self.bear(&wanted);
            wanted.retain(|id| self.graph.lacks(*id));
            self.load(wanted.clone()).await?;
            if let Some(missing) = wanted.iter().find(|id| self.graph.lacks(**id)) {
                return Err(Error::unreadable(format_args!("step {missing} is missing")));
            }
        }
    }

    /// Once this has committed it succeeds, even if a broker is down: the relay then delivers.
    pub fn commit(self) -> BoxFuture<'a, Result<()>> {
        // Boxed, so that callers' futures stay small.
        Box::pin(self.write_and_deliver())
    }

    async fn write_and_deliver(mut self) -> Result<()> {
        self.spread().await?;
        self.flush().await?;
        let pushed_here = matches!(self.place, Place::Own(_));
        let local = if pushed_here { self.take_local_deliveries().await? } else { None };
        let outbox = self.write_outbox(pushed_here).await?;
        let Place::Own(tx) = self.place else { return Ok(()) };
        match local {
            Some((broker, parcels)) => broker.commit_with(tx, &parcels).await?,
            None => tx.commit().await?,
        }
        if let Err(error) = self.queue.deliver(outbox).await {
            tracing::warn!(%error, "jobs are recorded, and will be delivered when the broker is back");
        }
        if self.may_admit {
            self.queue.admit_soon();
        }
        Ok(())
    }
}

impl Row {
    fn into_node(self) -> Result<Node> {
        let status = Status {
            state: self.state,
            delivery: self.delivery as u32,
            turn: self.turn,
            attempts: self.attempts as u32,
            due: self.due,
            stopped: self.stopped,
            tally: serde_json::from_str(&self.tally).map_err(Error::unreadable)?,
        };
        let links = serde_json::from_str(&self.links).map_err(Error::unreadable)?;
        let job = self.body.and_then(|body| Envelope::parse(body).ok());
        Ok(Node { links, status, stored: Some(status), version: self.version, job, ..Node::default() })
    }
}
