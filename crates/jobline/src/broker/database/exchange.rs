//! Leasing jobs. `../redis/lua/exchange.lua` makes the same choices.

use std::collections::HashMap;

use jobline_sql::{Rows, Target, query};

use super::Store;
use super::limits::shared_limits;
use super::writes::Write;
use crate::Result;
use crate::broker::usage::NEVER;
use crate::broker::{Exchange, Leased, SLICE};
use crate::clock::sql_now;
use crate::envelope::Envelope;
use crate::limit::takes_a_core;

/// When a queue that is not paused next has work.
#[derive(sqlx::FromRow)]
struct Outlook {
    queue: String,
    first_job: Option<i64>,
    first_lane: Option<i64>,
    now: i64,
}

struct Lease<'a, 'w> {
    write: &'a mut Write<'w>,
    worker: &'a str,
    cores: usize,
    visits: usize,
    jobs: Vec<Envelope>,
}

impl Outlook {
    fn next_due(&self) -> i64 {
        self.first_job.unwrap_or(NEVER).min(self.first_lane.unwrap_or(NEVER))
    }
}

impl Store {
    pub(super) async fn exchange(&self, exchange: Exchange<'_>) -> Result<Option<Leased>> {
        // An idle worker only reads.
        if exchange.acks.is_empty() && exchange.most > 0 {
            let outlook = self.outlook(&self.db, exchange.shares, exchange.cores).await?;
            if outlook.iter().all(|queue| queue.next_due() > queue.now) {
                return self.short(&self.db, Vec::new(), &outlook).await.map(Some);
            }
        }
        let newer_call = query(concat!(
            "UPDATE jobline_workers SET last_call = $2 WHERE id = $1 AND deadline >= 0 AND last_call < $2 RETURNING ",
            sql_now!()
        ));
        // The ends of recorded jobs are on disk already, and a copy that comes back is dropped.
        let repeats_the_record = !exchange.acks.is_empty() && exchange.acks.iter().all(|ack| ack.job.is_recorded());
        // Only on SQLite does the worker die with the store, and so never act on a lease that was undone.
        let unsynced = repeats_the_record && !self.db.is_postgres();
        let tx = if unsynced { self.db.begin_unsynced().await? } else { self.db.begin_keyed().await? };
        let Some(mut write) = Write::begin_if(self, tx, newer_call.bind(exchange.worker).bind(exchange.call)).await?
        else {
            return Ok(None);
        };
        write.acknowledge(exchange.worker, exchange.acks).await?;
        let leased = self.lease(&mut write, &exchange).await?;
        let now = write.now;
        write.commit().await?;
        Ok(Some(Leased { now, ..leased }))
    }

    async fn lease(&self, write: &mut Write<'_>, exchange: &Exchange<'_>) -> Result<Leased> {
        if exchange.most == 0 {
            return Ok(Leased::default());
        }
        let outlook = self.outlook(&mut write.tx, exchange.shares, exchange.cores).await?;
        let is_due = |name: &str| outlook.iter().find(|queue| queue.queue == name && queue.next_due() <= write.now);
        let due: Vec<_> = exchange.shares.iter().filter_map(|(name, share)| Some((is_due(name)?, *share))).collect();
        let mut lease = Lease { write, worker: exchange.worker, cores: exchange.cores, visits: 0, jobs: Vec::new() };
        let mut with_more = Vec::new();
        for (queue, share) in &due {
            let share = if due.len() == 1 { exchange.most } else { *share };
            if lease.take_from_queue(queue, share, exchange.call).await? {
                with_more.push(queue);
            }
        }
        for queue in with_more {
            lease.take_from_queue(queue, exchange.most - lease.jobs.len(), exchange.call).await?;
        }
        let Lease { jobs, cores, .. } = lease;
        if jobs.len() == exchange.most {
            return Ok(Leased { jobs, ..Leased::default() });
        }
        let outlook =
            if due.is_empty() { outlook } else { self.outlook(&mut write.tx, exchange.shares, cores).await? };
        self.short(&mut write.tx, jobs, &outlook).await
    }

    /// Lanes whose jobs take a core count only if one is free.
    async fn outlook(
        &self,
        target: impl Into<Target<'_>>,
        shares: &[(&str, usize)],
        cores: usize,
    ) -> Result<Vec<Outlook>> {
        let select = query(concat!(
            "SELECT r.queue,
                (SELECT MIN(due) FROM jobline_jobs j WHERE j.queue = r.queue AND lane = '' AND worker IS NULL) AS first_job,
                (SELECT due FROM jobline_lanes l WHERE l.queue = r.queue AND ($1 OR lane NOT LIKE '%,\"cores\":true%')
                 ORDER BY due LIMIT 1) AS first_lane,
                $2 + ",
            sql_now!(),
            " AS now FROM $rows WHERE NOT EXISTS (SELECT 1 FROM jobline_queues WHERE name = r.queue AND paused)"
        ));
        let queues = Rows::new().column("queue", shares.iter().map(|(queue, _)| *queue));
        Ok(select.bind(cores > 0).bind(self.clock.advanced()).rows(queues).all(target).await?)
    }

    /// The answer when there are fewer jobs than were asked for.
    async fn short(&self, target: impl Into<Target<'_>>, jobs: Vec<Envelope>, outlook: &[Outlook]) -> Result<Leased> {
        let now = outlook.first().map_or(0, |queue| queue.now);
        let limited = outlook.iter().filter(|queue| queue.first_lane.is_some()).map(|queue| &queue.queue);
        let any_parked = query(
            "SELECT true FROM jobline_lanes l WHERE l.queue IN $list AND (SELECT MIN(j.due) FROM jobline_jobs j
             WHERE j.queue = l.queue AND j.lane = l.lane AND worker IS NULL) <= $1 LIMIT 1",
        );
        let parked: Option<(bool,)> = any_parked.bind(now).list(limited).optional(target).await?;
        let next_due = outlook.iter().map(Outlook::next_due).min().filter(|due| *due < NEVER);
        Ok(Leased { jobs, now, next_due, parked: parked.is_some(), held: None })
    }
}

impl Lease<'_, '_> {
    /// Limited and unlimited jobs get half each, or more if the others leave it. An odd one goes to each in turn.
    /// Returns whether the queue gave all that was wanted.
    async fn take_from_queue(&mut self, outlook: &Outlook, wanted: usize, call: i64) -> Result<bool> {
        let is_due = |first: Option<i64>| first.is_some_and(|due| due <= self.write.now);
        let (has_jobs, has_lanes) = (is_due(outlook.first_job), is_due(outlook.first_lane));
        let goal = self.jobs.len() + wanted;
        if has_jobs && has_lanes {
            self.take_from_lanes(&outlook.queue, self.jobs.len() + (wanted + call as usize % 2) / 2).await?;
        }
        if has_jobs {
            self.take(&outlook.queue, "", goal - self.jobs.len()).await?;
        }
        if has_lanes {
            self.take_from_lanes(&outlook.queue, goal).await?;
        }
        Ok(self.jobs.len() == goal)
    }

    /// The lanes that are due take equal parts until `goal` jobs are leased. Lanes that share a key fall due
    /// together, and then the one that was served longest ago comes first.
    async fn take_from_lanes(&mut self, queue: &str, goal: usize) -> Result<()> {
        while self.jobs.len() < goal && self.visits < SLICE {
            self.write.lock_limits().await?;
            let select =
                query("SELECT lane FROM jobline_lanes WHERE queue = $1 AND due <= $2 ORDER BY due, served LIMIT $3");
            let most = (goal - self.jobs.len() + 16) as i64;
            let due: Vec<(String,)> =
                select.bind(queue).bind(self.write.now).bind(most).all(&mut self.write.tx).await?;
            self.write.load_usage(&due.iter().flat_map(|(lane,)| shared_limits(lane)).collect::<Vec<_>>()).await?;
            let mut visited = HashMap::new();
            for (index, (lane,)) in due.iter().enumerate() {
                if self.jobs.len() < goal && (self.cores > 0 || !takes_a_core(lane)) {
                    let share = (goal - self.jobs.len()).div_ceil(due.len() - index);
                    visited.insert(lane.as_str(), self.take_from_lane(queue, lane, share).await? > 0);
                }
            }
            self.visits += visited.len();
            if !self.reschedule(queue, &visited).await? && (visited.is_empty() || (due.len() as i64) < most) {
                break;
            }
        }
        Ok(())
    }

    async fn take_from_lane(&mut self, queue: &str, lane: &str, wanted: usize) -> Result<usize> {
        let (limits, now) = (shared_limits(lane), self.write.now);
        let cores = if takes_a_core(lane) { self.cores } else { wanted };
        let room = self.write.gate(&limits).room;
        let jobs = self.take(queue, lane, wanted.min(cores).min(room)).await?;
        if takes_a_core(lane) {
            self.cores -= jobs;
        }
        for limit in limits.iter().filter(|_| jobs > 0) {
            self.write.usage(&limit.key).take(limit, jobs as u32, now);
        }
        Ok(jobs)
    }

    /// Sets when each lane is next due, or removes it if it is empty. Returns whether one is still due.
    async fn reschedule(&mut self, queue: &str, served: &HashMap<&str, bool>) -> Result<bool> {
        let select = query(
            "SELECT lane, (SELECT MIN(due) FROM jobline_jobs j WHERE queue = $1 AND j.lane = r.lane AND worker IS NULL)
             FROM $rows",
        );
        let names = Rows::new().column("lane", served.keys().copied());
        let firsts: Vec<(String, Option<i64>)> = select.bind(queue).rows(names).all(&mut self.write.tx).await?;
        let (mut waiting, mut empty) = (Vec::new(), Vec::new());
        for (lane, first) in &firsts {
            let gate = self.write.gate(&shared_limits(lane));
            match first {
                Some(first) => waiting.push((lane, gate.opens.max(*first), gate.full)),
                None => empty.push(lane),
            }
        }
        let delete = query("DELETE FROM jobline_lanes WHERE queue = $1 AND lane IN $list");
        delete.bind(queue).list(empty).run(&mut self.write.tx).await?;
        let rows = Rows::new()
            .column("lane", waiting.iter().map(|(lane, ..)| *lane))
            .column("due", waiting.iter().map(|(_, due, _)| *due))
            .column("served", waiting.iter().map(|(lane, ..)| if served[lane.as_str()] { self.write.now } else { 0 }))
            .column("full_key", waiting.iter().map(|(.., full)| full.as_ref()));
        let update = query(
            "INSERT INTO jobline_lanes AS l SELECT $1, lane, due, served, full_key FROM $rows WHERE true
             ON CONFLICT (queue, lane) DO UPDATE SET due = excluded.due, full_key = excluded.full_key,
                 served = CASE WHEN excluded.served = 0 THEN l.served ELSE excluded.served + 1 END",
        );
        update.bind(queue).rows(rows).run(&mut self.write.tx).await?;
        Ok(waiting.iter().any(|(_, due, _)| *due <= self.write.now))
    }

    async fn take(&mut self, queue: &str, lane: &str, wanted: usize) -> Result<usize> {
        if wanted == 0 {
            return Ok(0);
        }
        let update = query(
            "UPDATE jobline_jobs SET worker = $1 WHERE /*pg ctid = ANY(ARRAY*/ /*sqlite rowid IN*/ (
                SELECT /*pg ctid*/ /*sqlite rowid*/ FROM jobline_jobs
                WHERE queue = $2 AND lane = $3 AND due <= $4 AND worker IS NULL
                ORDER BY due, ticket LIMIT $5 /*pg FOR UPDATE SKIP LOCKED*/
             ) /*pg )*/ RETURNING due, body",
        );
        let update = update.bind(self.worker).bind(queue).bind(lane).bind(self.write.now).bind(wanted as i64);
        let mut rows: Vec<(i64, Vec<u8>)> = update.all(&mut self.write.tx).await?;
        rows.sort_unstable();
        let before = self.jobs.len();
        self.jobs.extend(rows.into_iter().filter_map(|(_, body)| Envelope::parse(body).ok()));
        Ok(self.jobs.len() - before)
    }
}
