//! Workers' leases. A deadline of -1 marks one that has been revoked.

use std::time::Duration;

use jobline_sql::query;

use super::DatabaseBroker;
use crate::Result;
use crate::broker::Session;
use crate::clock::{millis, sql_now};

impl DatabaseBroker {
    /// What to add to the store's own time to get the end of a lease.
    fn lease_offset(&self, lease: Duration) -> i64 {
        self.store.clock.advanced() + millis(lease)
    }

    fn has_live_file(&self, worker: &str) -> bool {
        self.lease_files.as_ref().is_some_and(|files| files.is_live(worker, self.store.clock.now()))
    }

    pub(super) async fn open_session(&self, worker: &str, about: &str, lease: Duration) -> Result<()> {
        let insert = query(concat!("INSERT INTO jobline_workers VALUES ($1, $2, $3 + ", sql_now!(), ", 0)"));
        insert.bind(worker).bind(about).bind(self.lease_offset(lease)).run(self.db()).await?;
        Ok(())
    }

    pub(super) async fn renew_session(&self, worker: &str, lease: Duration) -> Result<bool> {
        let Some(files) = &self.lease_files else {
            let update = query(concat!(
                "UPDATE jobline_workers SET deadline = $2 + ",
                sql_now!(),
                " WHERE id = $1 AND deadline >= 0"
            ));
            return Ok(update.bind(worker).bind(self.lease_offset(lease)).run(self.db()).await? > 0);
        };
        let select = query("SELECT true FROM jobline_workers WHERE id = $1 AND deadline >= 0").bind(worker);
        let stands = select.optional::<(bool,)>(self.db()).await?.is_some();
        if stands {
            files.extend(worker, self.store.clock.now() + millis(lease))?;
        }
        Ok(stands)
    }

    pub(super) async fn list_sessions(&self) -> Result<Vec<Session>> {
        let select = query(concat!("SELECT id, about, deadline < $1 + ", sql_now!(), " FROM jobline_workers"));
        let sessions: Vec<(String, String, bool)> = select.bind(self.store.clock.advanced()).all(self.db()).await?;
        Ok(sessions
            .into_iter()
            .map(|(id, about, past)| Session { expired: past && !self.has_live_file(&id), id, about })
            .collect())
    }

    pub(super) async fn revoke_session(&self, worker: &str, force: bool) -> Result<Option<usize>> {
        let mut tx = self.db().begin().await?;
        let revoke = query(concat!(
            "UPDATE jobline_workers SET deadline = -1 WHERE id = $1 AND ($2 OR NOT $3 AND deadline < $4 + ",
            sql_now!(),
            ")"
        ));
        let revoke = revoke.bind(worker).bind(force).bind(self.has_live_file(worker)).bind(self.store.clock.advanced());
        if revoke.run(&mut tx).await? == 0 {
            return Ok(None);
        }
        let count = query("SELECT COUNT(*) FROM jobline_jobs WHERE worker = $1").bind(worker);
        let (held,): (i64,) = count.one(&mut tx).await?;
        if held == 0 {
            query("DELETE FROM jobline_workers WHERE id = $1").bind(worker).run(&mut tx).await?;
        }
        tx.commit().await?;
        self.lease_files.iter().for_each(|files| files.remove(worker));
        Ok(Some(held as usize))
    }
}
