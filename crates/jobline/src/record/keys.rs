//! Unique and idempotency keys. They change in the same transaction as their holders, so none can leak.

use std::collections::{BTreeMap, HashMap};

use jobline_sql::{Rows, query};

use super::unit::Unit;
use crate::{JobId, Result};

const UNIQUE: &str = "u:";
const IDEMPOTENT: &str = "i:";

/// A step and the keys that it wants.
pub(super) struct Keyed<'a> {
    pub id: JobId,
    pub unique: Option<&'a str>,
    pub idempotent: Option<&'a str>,
}

impl Keyed<'_> {
    pub fn has_key(&self) -> bool {
        self.unique.or(self.idempotent).is_some()
    }
}

impl Unit<'_> {
    /// Returns the steps that did not get their keys, each with the step that it duplicates.
    pub(super) async fn take_keys(&mut self, steps: &[Keyed<'_>]) -> Result<HashMap<JobId, JobId>> {
        let idempotent = steps.iter().filter_map(|step| Some(([IDEMPOTENT, step.idempotent?].concat(), step.id)));
        let mut repeats = self.take(idempotent.collect()).await?;
        let new = || steps.iter().filter(|step| !repeats.contains_key(&step.id));
        let unique = new().filter_map(|step| Some(([UNIQUE, step.unique?].concat(), step.id)));
        let duplicates = self.take(unique.collect()).await?;

        // A repeat of a dispatch that joined another job must get the same answer.
        let joined: Vec<_> = new()
            .filter(|step| step.idempotent.is_some())
            .filter_map(|step| duplicates.get_key_value(&step.id))
            .collect();
        let rows = Rows::new()
            .column("loser", joined.iter().map(|(loser, _)| **loser))
            .column("winner", joined.iter().map(|(_, winner)| **winner));
        query("UPDATE jobline_keys SET holder = winner FROM $rows WHERE holder = loser")
            .rows(rows)
            .run(self.sql())
            .await?;
        for holder in repeats.values_mut() {
            *holder = *duplicates.get(holder).unwrap_or(holder);
        }
        repeats.extend(duplicates);
        Ok(repeats)
    }

    async fn take(&mut self, wanted: Vec<(String, JobId)>) -> Result<HashMap<JobId, JobId>> {
        // Sorted, so that transactions lock keys in one order. Of several steps with one key, the first asks.
        let firsts: BTreeMap<_, _> = wanted.iter().rev().map(|(key, id)| (key, *id)).collect();
        let rows = Rows::new().column("key", firsts.keys().copied()).column("holder", firsts.values().copied());
        // The idle update waits for a transaction that is taking the key, and then names the holder.
        let upsert = query(
            "INSERT INTO jobline_keys AS k SELECT * FROM $rows WHERE true
             ON CONFLICT (key) DO UPDATE SET holder = k.holder RETURNING key, holder",
        );
        let holders: HashMap<String, JobId> = upsert.rows(rows).all(self.sql()).await?.into_iter().collect();
        Ok(wanted
            .iter()
            .filter_map(|(key, id)| Some((*id, *holders.get(key).filter(|holder| *holder != id)?)))
            .collect())
    }

    pub(super) async fn free_unique_keys(&mut self, holders: Vec<JobId>) -> Result<()> {
        let delete = query("DELETE FROM jobline_keys WHERE holder IN $list AND substr(key, 1, 2) = $1");
        delete.bind(UNIQUE).list(holders).run(self.sql()).await?;
        Ok(())
    }
}
