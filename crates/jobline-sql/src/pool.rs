//! Pools of connections. sqlx's own pings each one that comes back, which doubles the cost of a lone statement.

use std::time::{Duration, Instant};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::Connection;

use crate::{Error, Result};

/// A connection that has rested for longer is pinged before its next use.
const TRUSTED: Duration = Duration::from_millis(500);
const PING_TIMEOUT: Duration = Duration::from_secs(1);
const CLOSE_IDLE_AFTER: Duration = Duration::from_secs(30);

/// A connection that goes back to its pool when it is dropped.
pub(crate) type Lent<D> = Object<Dialler<D>>;

#[derive(Clone)]
pub(crate) struct Pool<D: Dial>(managed::Pool<Dialler<D>>);

/// A database that connections can be opened to.
pub(crate) trait Dial: Clone + Send + Sync {
    type Connection: Connection;

    /// How long a caller waits for a connection.
    const PATIENCE: Duration;

    fn open(&self) -> impl Future<Output = sqlx::Result<Self::Connection>> + Send;

    /// Whether opening may succeed if it is tried again shortly.
    fn may_pass(error: &sqlx::Error) -> bool;
}

pub(crate) struct Dialler<D>(D);

impl<D: Dial> Pool<D> {
    pub fn new(target: D, size: usize) -> Self {
        // The connection that was used last has the warmest caches, and the others get to be closed.
        let builder = managed::Pool::builder(Dialler(target)).max_size(size).queue_mode(QueueMode::Lifo);
        Self(builder.build().expect("only a timeout needs a runtime"))
    }

    pub fn target(&self) -> &D {
        &self.0.manager().0
    }

    /// A pool of the same size, with no connection in common.
    pub fn separate(&self) -> Self {
        Self::new(self.target().clone(), self.0.status().max_size)
    }

    pub async fn get(&self) -> Result<Lent<D>> {
        self.0.retain(|_, metrics| metrics.last_used() < CLOSE_IDLE_AFTER);
        match tokio::time::timeout(D::PATIENCE, self.0.get()).await.map_err(|_| Error::Timeout)? {
            Ok(connection) => Ok(connection),
            Err(PoolError::Backend(error)) => Err(error.into()),
            Err(_) => Err(Error::Closed),
        }
    }

    pub async fn close(&self) {
        let idle = self.0.retain(|_, _| false).removed;
        self.0.close();
        for connection in idle {
            // It is gone either way.
            let _ = connection.close().await;
        }
    }
}

impl<D: Dial> managed::Manager for Dialler<D> {
    type Type = D::Connection;
    type Error = sqlx::Error;

    /// Gives up before its caller does, who then learns the cause.
    async fn create(&self) -> sqlx::Result<D::Connection> {
        let began = Instant::now();
        loop {
            match self.0.open().await {
                Err(error) if D::may_pass(&error) && began.elapsed() < D::PATIENCE / 2 => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(5..100))).await;
                }
                opened => return opened,
            }
        }
    }

    async fn recycle(&self, connection: &mut D::Connection, metrics: &Metrics) -> RecycleResult<sqlx::Error> {
        if metrics.last_used() > TRUSTED {
            let silent = |_| RecycleError::message("no answer");
            tokio::time::timeout(PING_TIMEOUT, connection.ping()).await.map_err(silent)??;
        }
        Ok(())
    }
}
