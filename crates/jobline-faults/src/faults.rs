//! The faults, and the seeded choice among them.

use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use jobline::Queue;
use jobline::sql::{Db, query};
use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::process::Signal;
use tokio::sync::Mutex;
use tokio::time::sleep;

use crate::fleet::{Fleet, Member};
use crate::ledger::{self, Event, Harm, Ledger};
use crate::servers::{Postgres, signal};
use crate::stores::Stores;
use crate::work::Unit;

const OUTAGE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    KillWorker,
    KillProducer,
    FreezeWorker,
    FreezeProducer,
    /// Replaces a worker with an old one, or an old one with a new one.
    SwapVersion,
    Poison,
    FillDisk,
    SkewWorker,
    SkewProducer,
    CrashPostgres,
    ExhaustPostgres,
    Cut,
    DropReply,
    Stall,
    HalfOpen,
    RestartRedis,
    WipeRedis,
    FillRedis,
    FailOver,
}

pub struct Saboteur<'a> {
    pub stores: &'a Stores,
    pub fleet: &'a Fleet,
    pub queue: &'a Queue,
    pub ledger: &'a Ledger,
    pub lease: Duration,
}

/// Every fault that these stores allow comes once, in random order. After that, those that stop everything for a
/// while are rarer than the others.
pub fn schedule(stores: &Stores, count: usize, random: &mut Rng) -> Vec<Fault> {
    use Fault::*;
    let on_postgres = [(SkewWorker, 6), (SkewProducer, 6), (CrashPostgres, 1), (ExhaustPostgres, 1)];
    let groups: [(bool, &[(Fault, usize)]); 6] = [
        (
            true,
            &[
                (KillWorker, 60),
                (KillProducer, 30),
                (FreezeWorker, 3),
                (FreezeProducer, 2),
                (SwapVersion, 12),
                (Poison, 1),
            ],
        ),
        (stores.disk.is_some(), &[(FillDisk, 1)]),
        (stores.postgres.is_some(), &on_postgres),
        (!stores.proxies.is_empty(), &[(Cut, 50), (DropReply, 90), (Stall, 2), (HalfOpen, 1)]),
        (stores.redis.is_some(), &[(RestartRedis, 1), (WipeRedis, 1), (FillRedis, 1)]),
        (stores.sentinels.is_some(), &[(FailOver, 2), (WipeRedis, 1)]),
    ];
    let allowed = || groups.iter().filter(|(allowed, _)| *allowed).flat_map(|(_, faults)| *faults);
    let mut each_once: Vec<_> = allowed().map(|(fault, _)| *fault).collect();
    random.shuffle(&mut each_once);
    let weighted: Vec<_> = allowed().flat_map(|(fault, weight)| vec![*fault; *weight]).collect();
    each_once.into_iter().chain(std::iter::from_fn(|| random.choice(&weighted).copied())).take(count).collect()
}

impl Saboteur<'_> {
    /// Injects a fault, undoes it, and notes it in the ledger. `pick` chooses among processes, proxies and lengths.
    pub async fn inject(&self, fault: Fault, pick: u64) -> Result<()> {
        let (began, harm) = match fault {
            Fault::KillWorker | Fault::FreezeWorker | Fault::SwapVersion | Fault::SkewWorker => {
                self.hit_process(fault, &self.fleet.workers, pick).await?
            }
            Fault::KillProducer | Fault::FreezeProducer | Fault::SkewProducer => {
                self.hit_process(fault, &self.fleet.producers, pick).await?
            }
            Fault::Cut | Fault::DropReply | Fault::Stall | Fault::HalfOpen => {
                (ledger::now(), self.hit_connections(fault, pick).await)
            }
            Fault::RestartRedis | Fault::WipeRedis | Fault::FillRedis | Fault::FailOver => {
                self.hit_redis(fault).await?
            }
            Fault::CrashPostgres | Fault::ExhaustPostgres | Fault::FillDisk => {
                (self.hit_database(fault).await?, Harm::Leases)
            }
            Fault::Poison => {
                while crate::roles::submit(self.queue, self.ledger, &Unit::plan(Unit::POISON | pick)).await.is_err() {
                    sleep(OUTAGE).await;
                }
                (ledger::now(), Harm::None)
            }
        };
        self.ledger.note(Event::Fault { name: format!("{fault:?}"), began, harm });
        if harm == Harm::Data {
            self.await_redelivery().await;
        }
        Ok(())
    }

    /// Until the relay has reached a step that Redis may have lost, a run of it may be shut out by the new copy.
    async fn await_redelivery(&self) {
        let (began, mut under_way) = (ledger::now(), true);
        while under_way {
            sleep(3 * OUTAGE).await;
            let select = query("SELECT true FROM jobline_outbox WHERE lost_by IS NOT NULL LIMIT 1");
            under_way = !matches!(select.optional::<(bool,)>(self.queue.db()).await, Ok(None));
        }
        self.ledger.note(Event::Fault { name: "steps are delivered again".into(), began, harm: Harm::Leases });
    }

    async fn hit_process(&self, fault: Fault, members: &[Mutex<Member>], pick: u64) -> Result<(i64, Harm)> {
        let index = pick as usize % members.len();
        let mut member = members[index].lock().await;
        let (began, pid) = (ledger::now(), member.pid());
        if matches!(fault, Fault::FreezeWorker | Fault::FreezeProducer) {
            signal(pid, Signal::STOP);
            sleep(if pick & 0x100 == 0 { self.lease + 2 * OUTAGE } else { OUTAGE }).await;
            signal(pid, Signal::CONT);
            // It may have frozen with a lock that others' heartbeats need.
            return Ok((began, Harm::Leases));
        }
        // One worker is always new.
        member.old ^= fault == Fault::SwapVersion && index > 0;
        if matches!(fault, Fault::SkewWorker | Fault::SkewProducer) {
            member.skew = Some(if pick & 0x100 == 0 { "+300" } else { "-300" });
        }
        if let Some(mut process) = member.process.take() {
            process.kill().await?;
        }
        Ok((began, pid.map_or(Harm::None, Harm::Process)))
    }

    async fn hit_connections(&self, fault: Fault, pick: u64) -> Harm {
        let proxy = &self.stores.proxies[pick as usize % self.stores.proxies.len()];
        match fault {
            Fault::Cut => proxy.cut(),
            Fault::DropReply => proxy.drop_reply_to(b""),
            Fault::Stall => proxy.stall(3 * OUTAGE).await,
            _ => {
                proxy.half_open();
                // Each pooled connection is found dead only when it is next used.
                sleep(25 * OUTAGE).await;
            }
        }
        if matches!(fault, Fault::Cut | Fault::DropReply) { Harm::None } else { Harm::Leases }
    }

    async fn hit_redis(&self, fault: Fault) -> Result<(i64, Harm)> {
        if let Some(sentinels) = &self.stores.sentinels {
            let (mut sentinels, began) = (sentinels.lock().await, ledger::now());
            match fault {
                Fault::FailOver => sentinels.fail_over().await?,
                _ => _ = sentinels.master().await?.ask("FLUSHALL").await?,
            }
            return Ok((began, Harm::Data));
        }
        let Some(redis) = &self.stores.redis else { return Ok((ledger::now(), Harm::None)) };
        let (mut redis, began) = (redis.lock().await, ledger::now());
        match fault {
            Fault::WipeRedis => _ = redis.ask("FLUSHALL").await?,
            Fault::RestartRedis => {
                redis.kill().await?;
                sleep(OUTAGE).await;
                redis.revive().await?;
            }
            _ => {
                redis.ask("CONFIG SET maxmemory 1").await?;
                sleep(2 * OUTAGE).await;
                redis.ask("CONFIG SET maxmemory 0").await?;
                return Ok((began, Harm::None));
            }
        }
        Ok((began, Harm::Data))
    }

    async fn hit_database(&self, fault: Fault) -> Result<i64> {
        let mut postgres =
            futures_util::future::OptionFuture::from(self.stores.postgres.as_ref().map(Mutex::lock)).await;
        let began = ledger::now();
        match (fault, &mut postgres, &self.stores.disk) {
            (Fault::FillDisk, _, Some(disk)) => {
                let disk = disk.lock().await;
                let (filler, free) = (tempfile::tempfile_in(&disk.0)?, statvfs(&disk.0)?);
                // The store takes what little is left.
                let bytes = (free.f_bavail * free.f_frsize).saturating_sub(64 << 10).max(1);
                let filler = tokio::task::spawn_blocking(move || {
                    (fallocate(&filler, FallocateFlags::empty(), 0, bytes), filler)
                })
                .await?;
                sleep(2 * OUTAGE).await;
                drop(filler);
            }
            (Fault::CrashPostgres, Some(postgres), _) => postgres.crash().await?,
            (Fault::ExhaustPostgres, Some(postgres), _) => {
                self.stores.proxies[0].cut();
                let mut hogs = Vec::new();
                for _ in 0..Postgres::CONNECTIONS {
                    hogs.extend(async { Db::connect(&postgres.url()).await?.begin().await }.await);
                }
                sleep(2 * OUTAGE).await;
            }
            _ => {}
        }
        if let Some(postgres) = &mut postgres {
            postgres.revive().await?;
        }
        Ok(began)
    }
}
