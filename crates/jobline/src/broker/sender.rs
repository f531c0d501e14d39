//! Pushing: concurrent callers share round trips, and a call whose reply is lost is sent again.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use jobline_sql::Batcher;

use super::{Broker, Parcel, SLICE, SLICE_BYTES};
use crate::{Error, JobId, Result};

/// The pauses before each resend. They are few, so that callers learn promptly of an outage.
const PAUSES_MS: [u64; 4] = [0, 50, 150, 300];
const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

pub(crate) struct Sender(Batcher<Vec<Parcel>, (), Error>);

/// The batcher makes one call at a time, so the broker need only remember the number of the last.
struct Calls {
    broker: Arc<dyn Broker>,
    sender: String,
    made: AtomicI64,
}

impl Sender {
    pub fn new(broker: Arc<dyn Broker>, name: JobId) -> Self {
        let calls = Arc::new(Calls { broker, sender: name.to_string(), made: AtomicI64::new(0) });
        Self(Batcher::spawn(SLICE, move |groups: Vec<Vec<Parcel>>| {
            let calls = calls.clone();
            async move {
                let callers = groups.len();
                let all = groups.into_iter().reduce(|mut all, group| {
                    all.extend(group);
                    all
                });
                calls.push_all(&all.unwrap_or_default()).await?;
                Ok(vec![(); callers])
            }
        }))
    }

    /// After an error, some or all of the jobs may still have been added.
    pub async fn push(&self, parcels: Vec<Parcel>) -> Result<()> {
        self.0.call(parcels).await
    }
}

impl Calls {
    async fn push_all(&self, mut parcels: &[Parcel]) -> Result<()> {
        while !parcels.is_empty() {
            let mut bytes = 0;
            let fits = |parcel: &&Parcel| {
                bytes += parcel.job.bytes().len();
                bytes <= SLICE_BYTES
            };
            let (slice, rest) = parcels.split_at(parcels.iter().take(SLICE).take_while(fits).count().max(1));
            self.push_slice(slice).await?;
            parcels = rest;
        }
        Ok(())
    }

    async fn push_slice(&self, parcels: &[Parcel]) -> Result<()> {
        let (call, began) = (self.made.fetch_add(1, Ordering::Relaxed) + 1, Instant::now());
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let pushed = self.broker.push(&self.sender, call, parcels).await;
            match pauses.next() {
                Some(pause) if pushed.is_err() && began.elapsed() < GIVE_UP_AFTER => {
                    tokio::time::sleep(Duration::from_millis(pause)).await;
                }
                _ => return pushed,
            }
        }
    }
}
