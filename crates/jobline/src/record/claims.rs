//! Telling the record, in groups, that steps start. It is safe to repeat.

use std::collections::{BTreeMap, HashMap};

use jobline_sql::{Target, Tx, query};

use super::State;
use super::node::Status;
use crate::{JobId, Queue, Result};

/// One lease of one copy of a step. A later delivery or turn shuts out an earlier one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim {
    pub id: JobId,
    pub delivery: u32,
    pub turn: u32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Claimed {
    Run,
    /// The step was cancelled while an earlier turn ran. Report it as not run, which ends it.
    Stop,
    /// Drop this copy.
    Stale,
}

impl Claim {
    /// Whether no later delivery or turn has shut it out.
    pub(super) fn stands(self, status: Status) -> bool {
        status.delivery == self.delivery && status.turn <= self.turn.into()
    }
}

impl Queue {
    /// A report is accepted without its claim, so a claim need not wait for the disk. On Postgres the statement
    /// says so itself, which spares it a transaction.
    pub(crate) async fn begin_claims(&self) -> Result<Option<Tx>> {
        Ok(if self.db().is_postgres() { None } else { Some(self.db().begin_unsynced().await?) })
    }

    pub(crate) async fn claim_all(&self, mut tx: Option<Tx>, claims: Vec<Claim>) -> Result<Vec<Claimed>> {
        // Nearly all are first turns of first deliveries, and so share one statement.
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        claims.iter().for_each(|claim| alike.entry((claim.delivery, claim.turn)).or_default().push(claim.id));
        let mut granted = HashMap::new();
        for ((delivery, turn), ids) in alike {
            let update = query(
                "UPDATE jobline_steps SET version = version + 1, state = $1, turn = $2, due = $3
                 WHERE id IN $list AND delivery = $4 AND turn <= $2 AND state IN ($1, $5)
                 RETURNING id, stopped /*pg AND set_config('synchronous_commit', 'off', true) <> ''*/",
            );
            let update = update.bind(State::Running).bind(turn).bind(self.now()).bind(delivery).bind(State::Queued);
            let target = tx.as_mut().map_or(self.db().into(), Target::from);
            let rows: Vec<(JobId, bool)> = update.list(ids).all(target).await?;
            let answer = |stopped| if stopped { Claimed::Stop } else { Claimed::Run };
            granted.extend(rows.into_iter().map(|(id, stopped)| ((id, delivery, turn), answer(stopped))));
        }
        if let Some(tx) = tx {
            tx.commit().await?;
        }
        let answer = |claim: &Claim| granted.remove(&(claim.id, claim.delivery, claim.turn)).unwrap_or(Claimed::Stale);
        let answers: Vec<_> = claims.iter().map(answer).collect();
        let stale = claims.iter().zip(&answers).filter(|(_, answer)| **answer == Claimed::Stale);
        self.rescue_successors(stale.map(|(claim, _)| *claim).collect()).await?;
        Ok(answers)
    }
}
