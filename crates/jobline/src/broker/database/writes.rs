//! One transaction of the broker: adding jobs and ending leases.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jobline_sql::{Query, Rows, Tx, query};

use super::Store;
use crate::Result;
use crate::broker::{Ack, Parcel, Place, Usage};
use crate::clock::sql_now;

pub(super) struct Write<'a> {
    store: &'a Store,
    pub tx: Tx,
    pub now: i64,
    /// The keys read so far, to be written back at the commit.
    pub usages: HashMap<String, Usage>,
    pub limits_locked: bool,
    woken: BTreeSet<String>,
}

impl<'a> Write<'a> {
    pub async fn begin(store: &'a Store) -> Result<Self> {
        Self::within(store, store.db.begin_keyed().await?).await
    }

    pub async fn within(store: &'a Store, mut tx: Tx) -> Result<Self> {
        let now = store.now(&mut tx).await?;
        Ok(Self::over(store, tx, now))
    }

    /// Starts `tx` with `guard`, which returns the store's time if the write may go on.
    pub async fn begin_if(store: &'a Store, mut tx: Tx, guard: Query) -> Result<Option<Self>> {
        let now: Option<(i64,)> = guard.optional(&mut tx).await?;
        Ok(now.map(|(now,)| Self::over(store, tx, now + store.clock.advanced())))
    }

    fn over(store: &'a Store, tx: Tx, now: i64) -> Self {
        Self { store, tx, now, usages: HashMap::new(), limits_locked: false, woken: BTreeSet::new() }
    }

    pub async fn commit(mut self) -> Result<()> {
        self.save_usage().await?;
        self.store.wakeups.commit(self.tx, self.woken).await
    }

    pub fn wake(&mut self, queue: &str) {
        self.woken.insert(queue.to_owned());
    }

    /// One lock guards all lanes and keys. Jobs without limits never take it.
    pub async fn lock_limits(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.limits_locked, true) && self.tx.is_postgres() {
            // The time is read again, since a start must not be logged as earlier than it was.
            let lock = query(concat!(
                "SELECT ",
                sql_now!(),
                " FROM pg_advisory_xact_lock(hashtextextended('jobline_limits', 0))"
            ));
            let (now,): (i64,) = lock.one(&mut self.tx).await?;
            self.now = now + self.store.clock.advanced();
        }
        Ok(())
    }

    pub async fn place(&mut self, parcels: &[&Parcel]) -> Result<()> {
        let now = self.now;
        let due = |parcel: &Parcel| match parcel.place {
            Place::Front => parcel.job.due().min(now),
            Place::After(delay) => now + delay,
        };
        let mut lines = BTreeMap::new();
        for parcel in parcels {
            let first = lines.entry((parcel.job.queue(), parcel.job.lane())).or_insert(i64::MAX);
            *first = due(parcel).min(*first);
        }
        let queues: BTreeSet<_> = lines.keys().map(|(queue, _)| *queue).collect();
        queues.iter().for_each(|queue| self.wake(queue));
        lines.retain(|(_, lane), _| !lane.is_empty());
        self.open_lanes(&lines).await?;

        let known = query("INSERT INTO jobline_queues SELECT name, false FROM $rows WHERE true ON CONFLICT DO NOTHING");
        known.rows(Rows::new().column("name", queues)).run(&mut self.tx).await?;
        let jobs = Rows::new()
            .column("ticket", parcels.iter().map(|parcel| parcel.job.ticket().to_vec()))
            .column("due", parcels.iter().map(|parcel| due(parcel)))
            .column("queue", parcels.iter().map(|parcel| parcel.job.queue()))
            .column("lane", parcels.iter().map(|parcel| parcel.job.lane()))
            .column("body", parcels.iter().map(|parcel| parcel.job.bytes()));
        let insert = query(
            "INSERT INTO jobline_jobs (ticket, due, queue, lane, body) SELECT * FROM $rows WHERE true
             ON CONFLICT DO NOTHING",
        );
        insert.rows(jobs).run(&mut self.tx).await?;
        Ok(())
    }

    /// Makes sure that each (queue, lane) is looked at by the time given.
    pub async fn open_lanes(&mut self, lanes: &BTreeMap<(&str, &str), i64>) -> Result<()> {
        if !lanes.is_empty() {
            self.lock_limits().await?;
        }
        let rows = Rows::new()
            .column("queue", lanes.keys().map(|(queue, _)| *queue))
            .column("lane", lanes.keys().map(|(_, lane)| *lane))
            .column("due", lanes.values().copied());
        let upsert = query(
            "INSERT INTO jobline_lanes AS l (queue, lane, due, served) SELECT *, $1 FROM $rows WHERE true
             ON CONFLICT (queue, lane) DO UPDATE SET due = excluded.due WHERE l.due > excluded.due",
        );
        upsert.bind(self.now).rows(rows).run(&mut self.tx).await?;
        Ok(())
    }

    pub async fn acknowledge(&mut self, worker: &str, acks: &[Ack]) -> Result<()> {
        let tickets = acks.iter().map(|ack| ack.job.ticket().to_vec());
        // The concatenation keeps both databases off the index of workers, which is full of dead entries.
        let delete = query("DELETE FROM jobline_jobs WHERE ticket IN $list AND worker || '' = $1 RETURNING ticket");
        let held: Vec<Vec<u8>> = delete.bind(worker).list(tickets).column(&mut self.tx).await?;
        let mut held: HashSet<_> = held.iter().map(Vec::as_slice).collect();
        let acks: Vec<_> = acks.iter().filter(|ack| held.remove(&ack.job.ticket()[..])).collect();
        self.give_back(&acks).await?;
        self.place(&acks.iter().filter_map(|ack| ack.again.as_ref()).collect::<Vec<_>>()).await
    }
}
