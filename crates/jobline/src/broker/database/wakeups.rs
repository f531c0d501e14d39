//! Waking idle workers: directly in this process, and through the database in others.

use std::collections::BTreeSet;
use std::time::Duration;

use jobline_sql::{Db, Rows, Tx, query};
use sqlx::postgres::PgListener;
use tokio::sync::broadcast;

use crate::Result;
use crate::broker::Wake;

const CHANNEL: &str = "jobline";
/// SQLite cannot tell one process of another's writes, so idle workers look this often, with one indexed read.
const SQLITE_LOOK: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Wakeups(broadcast::Sender<String>);

impl Wakeups {
    pub fn new() -> Self {
        Self(broadcast::channel(64).0)
    }

    /// Commits, and announces that these queues may have work.
    pub async fn commit(&self, mut tx: Tx, queues: BTreeSet<String>) -> Result<()> {
        if tx.is_postgres() {
            let names = Rows::new().column("queue", &queues);
            query("SELECT pg_notify($1, queue) FROM $rows").bind(CHANNEL).rows(names).run(&mut tx).await?;
        }
        tx.commit().await?;
        for queue in queues {
            // This fails only when no worker listens.
            let _ = self.0.send(queue);
        }
        Ok(())
    }

    pub async fn listen(&self, db: &Db, wake: &Wake) -> Result<()> {
        let mut local = self.0.subscribe();
        let here = async {
            loop {
                wake(local.recv().await.ok().as_deref());
            }
        };
        tokio::select! {
            never = here => never,
            ended = listen_to_others(db, wake) => Ok(ended.map_err(jobline_sql::Error::from)?),
        }
    }
}

async fn listen_to_others(db: &Db, wake: &Wake) -> sqlx::Result<()> {
    let Some(pool) = db.postgres_pool().filter(|_| !db.is_pooled()) else {
        loop {
            wake(None);
            tokio::time::sleep(SQLITE_LOOK).await;
        }
    };
    let mut listener = PgListener::connect_with(&pool).await?;
    listener.listen(CHANNEL).await?;
    wake(None);
    loop {
        // `None` follows a reconnection, which may have lost notifications.
        wake(listener.try_recv().await?.as_ref().map(|notification| notification.payload()));
    }
}
