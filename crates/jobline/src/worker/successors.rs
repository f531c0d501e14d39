//! The steps that the record has reserved for a worker, on their way through the broker.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::crew::lock;
use crate::broker::{Ack, Parcel, Place};
use crate::envelope::Ticket;
use crate::record::{Nearby, Successor};

#[derive(Default)]
pub(super) struct Successors {
    wanted: AtomicBool,
    unsent: Mutex<HashMap<Ticket, Nearby>>,
}

impl Successors {
    /// They are wanted while the broker has nothing else for this worker, since they then come straight back.
    pub fn set_wanted(&self, wanted: bool) {
        self.wanted.store(wanted, Relaxed);
    }

    pub fn are_wanted(&self) -> bool {
        self.wanted.load(Relaxed)
    }

    /// What must take the place of the step before it.
    pub fn send(&self, Successor { job, nearby }: Successor) -> Parcel {
        lock(&self.unsent).insert(job.ticket(), nearby);
        Parcel { job, place: Place::After(0) }
    }

    /// Those that have gone to the broker with `acks`.
    pub fn sent_with(&self, acks: &[Ack]) -> HashMap<Ticket, Nearby> {
        let mut unsent = lock(&self.unsent);
        acks.iter().filter_map(|ack| unsent.remove_entry(&ack.again.as_ref()?.job.ticket())).collect()
    }
}
