//! Time, in milliseconds since 1970.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use jobline_sql::{Db, query};

use crate::Result;

/// The store's own time, as an SQL expression. A macro, so that `concat!` takes it.
macro_rules! sql_now {
    () => {
        "CAST(/*pg extract(epoch FROM clock_timestamp())*/ /*sqlite unixepoch('subsec')*/ * 1000 AS BIGINT)"
    };
}
pub(crate) use sql_now;

/// Waits are cut to about 300 years, so that sums of times neither overflow nor lose digits in Lua.
const LONGEST_MS: u128 = 10_000_000_000_000;

/// This machine's clock, corrected to the SQL store's.
#[derive(Clone, Default)]
pub(crate) struct Clock(Arc<Offsets>);

#[derive(Default)]
struct Offsets {
    to_store: AtomicI64,
    advanced: AtomicI64,
}

impl Clock {
    pub fn now(&self) -> i64 {
        instant_millis(SystemTime::now()) + self.0.to_store.load(Relaxed) + self.advanced()
    }

    /// How far a test has moved time. Brokers add it to their store's clock.
    pub fn advanced(&self) -> i64 {
        self.0.advanced.load(Relaxed)
    }

    pub fn advance(&self, by: Duration) {
        self.0.advanced.fetch_add(millis(by), Relaxed);
    }

    /// Measures the difference to the store's clock. What the round trip could explain is taken as none.
    pub async fn set_by(&self, db: &Db) -> Result<()> {
        let before = instant_millis(SystemTime::now());
        let (store,): (i64,) = query(concat!("SELECT ", sql_now!())).one(db).await?;
        let after = instant_millis(SystemTime::now()).max(before);
        self.0.to_store.store(store - store.clamp(before, after), Relaxed);
        Ok(())
    }
}

/// Rounded up, so that no wait is cut short.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_nanos().div_ceil(1_000_000).min(LONGEST_MS) as i64
}

pub(crate) fn duration(millis: i64) -> Duration {
    Duration::from_millis(millis.max(0) as u64)
}

pub(crate) fn instant_millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis().min(LONGEST_MS) as i64
}
