//! The `database` broker, on SQLite or Postgres. Each change is one transaction.

mod exchange;
mod lease_files;
mod limits;
mod sessions;
mod wakeups;
mod writes;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jobline_sql::{Batcher, Db, Target, Tx, query};

use super::{Ack, Ask, Broker, Exchange, Leased, Limited, Parcel, SLICE, Session, Wake};
use crate::clock::{Clock, duration, sql_now};
use crate::envelope::{Envelope, Ticket};
use crate::{Error, Limit, QueueStatus, Result};
use lease_files::LeaseFiles;
use wakeups::Wakeups;
use writes::Write;

/// How long a silent sender's last call is remembered.
const SENDER_MS: i64 = 3_600_000;
/// A permit is handed over this long after it was counted, or a twentieth of its period if that is less.
const SLOW_COMMIT: Duration = Duration::from_millis(50);

pub(crate) struct DatabaseBroker {
    store: Store,
    lease_files: Option<LeaseFiles>,
    permits: Batcher<Limit, (Ask, Instant), Error>,
}

#[derive(Clone)]
struct Store {
    db: Db,
    clock: Clock,
    wakeups: Wakeups,
}

impl Store {
    async fn now(&self, target: impl Into<Target<'_>>) -> Result<i64> {
        let (now,): (i64,) = query(concat!("SELECT ", sql_now!())).one(target).await?;
        Ok(now + self.clock.advanced())
    }

    async fn permit_all(self, asked: Vec<Limit>) -> Result<Vec<(Ask, Instant)>> {
        let mut write = Write::begin(&self).await?;
        write.load_usage(&asked).await?;
        let (now, counted) = (write.now, Instant::now());
        let answers = asked.iter().map(|limit| (write.usage(&limit.key).permit(limit, now), counted)).collect();
        write.commit().await.map(|()| answers)
    }
}

impl DatabaseBroker {
    pub fn new(db: Db, clock: Clock) -> Self {
        let store = Store { db, clock, wakeups: Wakeups::new() };
        let shared = store.clone();
        Self {
            lease_files: LeaseFiles::beside(&store.db),
            store,
            permits: Batcher::spawn(SLICE, move |asked| shared.clone().permit_all(asked)),
        }
    }

    /// Adds jobs within a transaction on the same database, and commits it.
    pub async fn commit_with(&self, tx: Tx, parcels: &[Parcel]) -> Result<()> {
        let mut write = Write::within(&self.store, tx).await?;
        write.place(&parcels.iter().collect::<Vec<_>>()).await?;
        write.commit().await
    }

    fn db(&self) -> &Db {
        &self.store.db
    }
}

#[async_trait]
impl Broker for DatabaseBroker {
    async fn push(&self, sender: &str, call: i64, parcels: &[Parcel]) -> Result<()> {
        let newer_call = query(concat!(
            "INSERT INTO jobline_senders AS s VALUES ($1, $2, ",
            sql_now!(),
            ") ON CONFLICT (id) DO UPDATE SET last_call = $2, seen_at = excluded.seen_at WHERE s.last_call < $2
             RETURNING seen_at"
        ));
        let tx = self.db().begin_keyed().await?;
        let Some(mut write) = Write::begin_if(&self.store, tx, newer_call.bind(sender).bind(call)).await? else {
            return Ok(());
        };
        write.place(&parcels.iter().collect::<Vec<_>>()).await?;
        write.commit().await
    }

    async fn open(&self, worker: &str, about: &str, lease: Duration) -> Result<()> {
        self.open_session(worker, about, lease).await
    }

    async fn renew(&self, worker: &str, lease: Duration) -> Result<bool> {
        self.renew_session(worker, lease).await
    }

    async fn exchange(&self, exchange: Exchange<'_>) -> Result<Option<Leased>> {
        self.store.exchange(exchange).await
    }

    async fn sessions(&self) -> Result<Vec<Session>> {
        self.list_sessions().await
    }

    async fn held(&self, worker: &str, most: usize) -> Result<Vec<Envelope>> {
        let select = query("SELECT body FROM jobline_jobs WHERE worker = $1 LIMIT $2");
        let bodies: Vec<Vec<u8>> = select.bind(worker).bind(most as i64).column(self.db()).await?;
        Ok(bodies.into_iter().filter_map(|body| Envelope::parse(body).ok()).collect())
    }

    async fn revoke(&self, worker: &str, force: bool) -> Result<Option<usize>> {
        self.revoke_session(worker, force).await
    }

    async fn release(&self, worker: &str, acks: &[Ack]) -> Result<()> {
        // The worker's row makes rescuers take turns.
        let lock = query(concat!("SELECT ", sql_now!(), " FROM jobline_workers WHERE id = $1 /*pg FOR UPDATE*/"));
        let tx = self.db().begin_keyed().await?;
        let Some(mut write) = Write::begin_if(&self.store, tx, lock.bind(worker)).await? else { return Ok(()) };
        write.acknowledge(worker, acks).await?;
        write.commit().await
    }

    async fn permit(&self, limit: &Limit) -> Result<Ask> {
        if let Some(per) = limit.per {
            let (answer, counted) = self.permits.call(limit.clone()).await?;
            if answer == Ask::Granted {
                // Commits take unequal times. After a slow one, the next start would follow too closely.
                tokio::time::sleep_until((counted + duration(per / 20).min(SLOW_COMMIT)).into()).await;
            }
            return Ok(answer);
        }
        let select = query(concat!("SELECT usage, ", sql_now!(), " FROM jobline_limits WHERE key = $1"));
        let (usage, now): (String, i64) = select.bind(&limit.key).optional(self.db()).await?.unwrap_or_default();
        Ok(limits::read_usage(&usage).permit(limit, now + self.store.clock.advanced()))
    }

    async fn hold(&self, key: &str, wait: i64) -> Result<()> {
        let mut write = Write::begin(&self.store).await?;
        write.load_usage(&[Limit::without_overlapping(key)]).await?;
        let until = write.now + wait;
        let usage = write.usage(key);
        usage.hold = usage.hold.max(until);
        write.commit().await
    }

    async fn limited(&self) -> Result<Limited> {
        let now = self.store.now(self.db()).await?;
        let usage = query("SELECT key, usage FROM jobline_limits WHERE ends > $1 ORDER BY ends DESC LIMIT $2");
        let usage: Vec<(String, String)> = usage.bind(now).bind(SLICE as i64).all(self.db()).await?;
        let lanes = query(
            "SELECT lane, (SELECT COUNT(*) FROM jobline_jobs j
                           WHERE j.queue = l.queue AND j.lane = l.lane AND j.due <= $1 AND worker IS NULL)
             FROM jobline_lanes l LIMIT $2",
        );
        let lanes: Vec<(String, i64)> = lanes.bind(now).bind(SLICE as i64).all(self.db()).await?;
        Ok(Limited {
            now,
            usage: usage.into_iter().map(|(key, usage)| (key, limits::read_usage(&usage))).collect(),
            lanes: lanes.into_iter().filter(|(_, jobs)| *jobs > 0).map(|(lane, jobs)| (lane, jobs as u64)).collect(),
        })
    }

    async fn queue_names(&self) -> Result<Vec<String>> {
        Ok(query("SELECT name FROM jobline_queues").column(self.db()).await?)
    }

    async fn status(&self, queue: &str) -> Result<QueueStatus> {
        let select = query(
            "SELECT (SELECT COUNT(*) FROM jobline_jobs WHERE queue = $1 AND lane = '' AND due <= $2 AND worker IS NULL),
                    (SELECT COUNT(*) FROM jobline_jobs WHERE queue = $1 AND lane = '' AND due > $2 AND worker IS NULL),
                    COUNT(*), COUNT(*) FILTER (WHERE due <= $2),
                    (SELECT MIN(due) FROM jobline_jobs WHERE queue = $1 AND lane = '' AND due <= $2 AND worker IS NULL),
                    EXISTS (SELECT 1 FROM jobline_queues WHERE name = $1 AND paused)
             FROM jobline_jobs WHERE queue = $1 AND lane > '' AND worker IS NULL",
        );
        let (ready, delayed, limited, parked, oldest_due, paused): (i64, i64, i64, i64, _, _) =
            select.bind(queue).bind(self.store.now(self.db()).await?).one(self.db()).await?;
        let [ready, delayed, parked] = [ready, delayed + limited - parked, parked].map(|count| count as u64);
        Ok(QueueStatus { name: queue.to_owned(), ready, delayed, parked, running: 0, paused, oldest_due })
    }

    async fn set_paused(&self, queue: &str, paused: bool) -> Result<()> {
        let mut write = Write::begin(&self.store).await?;
        let upsert = query("INSERT INTO jobline_queues VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET paused = $2");
        upsert.bind(queue).bind(paused).run(&mut write.tx).await?;
        write.wake(queue);
        write.commit().await
    }

    async fn clear(&self, queue: &str) -> Result<Vec<Ticket>> {
        let mut write = Write::begin(&self.store).await?;
        write.lock_limits().await?;
        let delete = query(
            "DELETE FROM jobline_jobs WHERE worker IS NULL AND ticket IN
             (SELECT ticket FROM jobline_jobs WHERE queue = $1 AND worker IS NULL LIMIT $2) RETURNING ticket",
        );
        let tickets: Vec<Vec<u8>> = delete.bind(queue).bind(SLICE as i64).column(&mut write.tx).await?;
        if tickets.is_empty() {
            query("DELETE FROM jobline_lanes WHERE queue = $1").bind(queue).run(&mut write.tx).await?;
        }
        write.commit().await?;
        Ok(tickets.into_iter().map(|ticket| ticket.try_into().unwrap_or_default()).collect())
    }

    async fn tidy(&self) -> Result<()> {
        let mut write = Write::begin(&self.store).await?;
        query("DELETE FROM jobline_senders WHERE seen_at < $1").bind(write.now - SENDER_MS).run(&mut write.tx).await?;
        write.lock_limits().await?;
        query("DELETE FROM jobline_limits WHERE ends <= $1").bind(write.now).run(&mut write.tx).await?;
        write.commit().await
    }

    async fn epoch(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn warnings(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn listen(&self, wake: &Wake) -> Result<()> {
        self.store.wakeups.listen(self.db(), wake).await
    }

    fn separate(&self) -> Arc<dyn Broker> {
        Arc::new(Self::new(self.db().separate(), self.store.clock.clone()))
    }
}
