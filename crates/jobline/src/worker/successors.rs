//! The steps that the record has reserved for a worker, on their way through the broker.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::crew::lock;
use crate::broker::{Ack, Parcel, Place};
use crate::envelope::Ticket;
use crate::record::{Memory, Successor};

#[derive(Default)]
pub(super) struct Successors {
    wanted: AtomicBool,
    unsent: Mutex<HashMap<Ticket, Memory>>,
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
    pub fn send(&self, Successor { job, memory }: Successor) -> Parcel {
        lock(&self.unsent).insert(job.ticket(), memory);
        Parcel { job, place: Place::After(0) }
    }

    /// Those that have gone to the broker with `acks`.
    pub fn sent_with(&self, acks: &[Ack]) -> HashMap<Ticket, Memory> {
        let mut unsent = lock(&self.unsent);
        acks.iter().filter_map(|ack| unsent.remove_entry(&ack.again.as_ref()?.job.ticket())).collect()
    }
}
