//! Reading and changing the usage of limited keys within a transaction.

use std::collections::{BTreeMap, BTreeSet};

use jobline_sql::{Rows, query};

use super::writes::Write;
use crate::broker::usage::{NEVER, Room};
use crate::broker::{Ack, Usage};
use crate::limit::lane_limits;
use crate::{Limit, Result};

/// What a lane's limits allow.
pub(super) struct Gate {
    pub room: usize,
    pub opens: i64,
    /// The key that must end a job first, if that is what the lane waits for.
    pub full: Option<String>,
}

pub(super) fn read_usage(json: &str) -> Usage {
    serde_json::from_str(json).unwrap_or_default()
}

/// The limits of a lane that all workers share.
pub(super) fn shared_limits(lane: &str) -> Vec<Limit> {
    lane_limits(lane).into_iter().filter(|limit| !limit.cores).collect()
}

impl Write<'_> {
    pub async fn load_usage(&mut self, limits: &[Limit]) -> Result<()> {
        let keys: BTreeSet<_> =
            limits.iter().map(|limit| &limit.key).filter(|key| !self.usages.contains_key(*key)).collect();
        if keys.is_empty() {
            return Ok(());
        }
        self.lock_limits().await?;
        let select = query("SELECT key, usage FROM jobline_limits WHERE key IN $list");
        let found: Vec<(String, String)> = select.list(keys.clone()).all(&mut self.tx).await?;
        self.usages.extend(keys.into_iter().map(|key| (key.clone(), Usage::default())));
        self.usages.extend(found.into_iter().map(|(key, usage)| (key, read_usage(&usage))));
        Ok(())
    }

    /// The key must have been loaded.
    pub fn usage(&mut self, key: &str) -> &mut Usage {
        self.usages.entry(key.to_owned()).or_default()
    }

    pub async fn save_usage(&mut self) -> Result<()> {
        let (live, ended): (Vec<_>, Vec<_>) = self.usages.iter().partition(|(_, usage)| usage.ends() > self.now);
        let live = Rows::new()
            .column("key", live.iter().map(|(key, _)| *key))
            .column("usage", live.iter().map(|(_, usage)| serde_json::to_string(usage).unwrap_or_default()))
            .column("ends", live.iter().map(|(_, usage)| usage.ends()));
        let ended = ended.iter().map(|(key, _)| *key);
        let upsert = query(
            "INSERT INTO jobline_limits SELECT * FROM $rows WHERE true
             ON CONFLICT (key) DO UPDATE SET usage = excluded.usage, ends = excluded.ends",
        );
        upsert.rows(live).run(&mut self.tx).await?;
        query("DELETE FROM jobline_limits WHERE key IN $list").list(ended).run(&mut self.tx).await?;
        Ok(())
    }

    pub fn gate(&mut self, limits: &[Limit]) -> Gate {
        let now = self.now;
        let mut gate = Gate { room: usize::MAX, opens: now, full: None };
        for limit in limits {
            match self.usage(&limit.key).room(limit, now) {
                Room::For(jobs) => gate.room = gate.room.min(jobs as usize),
                Room::OpensAt(opens) => gate = Gate { room: 0, opens: gate.opens.max(opens), ..gate },
                Room::Full => gate = Gate { room: 0, opens: NEVER, full: Some(limit.key.clone()) },
            }
        }
        gate
    }

    /// Frees what these jobs held, and makes the lanes that waited for it due.
    pub async fn give_back(&mut self, acks: &[&Ack]) -> Result<()> {
        let limited: Vec<_> = acks.iter().filter(|ack| !ack.job.lane().is_empty()).collect();
        let lanes: BTreeSet<_> = limited.iter().map(|ack| ack.job.lane()).collect();
        let lanes: BTreeMap<_, _> = lanes.into_iter().map(|lane| (lane, shared_limits(lane))).collect();
        let limits: Vec<_> = lanes.values().flatten().cloned().collect();
        self.load_usage(&limits).await?;
        let (now, mut refunded) = (self.now, BTreeMap::new());
        for ack in limited {
            for limit in &lanes[ack.job.lane()] {
                self.usage(&limit.key).give_back(limit, ack.refund, now);
            }
            refunded.extend(ack.refund.map(|_| ((ack.job.queue(), ack.job.lane()), now)));
        }
        self.open_lanes(&refunded).await?;
        let freed = limits.iter().filter(|limit| limit.per.is_none()).map(|limit| &limit.key);
        let reopen =
            query("UPDATE jobline_lanes SET due = $1, full_key = NULL WHERE full_key IN $list RETURNING queue");
        let queues: Vec<String> = reopen.bind(now).list(freed).column(&mut self.tx).await?;
        queues.iter().for_each(|queue| self.wake(queue));
        Ok(())
    }
}
