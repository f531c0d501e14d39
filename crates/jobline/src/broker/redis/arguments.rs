//! Putting acknowledgements into the form that `lua/acks.lua` reads.

use std::collections::HashMap;

use redis::Cmd;

use crate::broker::{Ack, Place};
use crate::envelope::Envelope;

pub(super) fn delay(place: Place) -> i64 {
    match place {
        Place::Front => -1,
        Place::After(delay) => delay,
    }
}

/// Whether the job needs no more than forgetting.
fn is_simple(ack: &Ack) -> bool {
    ack.again.is_none() && ack.job.lane().is_empty()
}

/// The offsets of the latest lease's jobs that must stay held, and the acknowledgements that still need sending.
/// Leaving out a job's offset acknowledges it.
pub(super) fn against_latest<'a>(latest: &[Envelope], acks: &'a [Ack]) -> (Vec<u8>, Vec<&'a Ack>) {
    // Quick jobs end in the order in which they began, so most are matched without hashing.
    let in_order = latest.iter().zip(acks).take_while(|(job, ack)| is_simple(ack) && job.ticket() == ack.job.ticket());
    let matched = in_order.count();
    let mut offset = latest[..matched].iter().map(|job| job.bytes().len() as u32).sum::<u32>();
    let mut offsets = HashMap::with_capacity(latest.len() - matched);
    for job in &latest[matched..] {
        offsets.insert(job.ticket(), offset);
        offset += job.bytes().len() as u32;
    }
    let unsent =
        acks[matched..].iter().filter(|ack| !is_simple(ack) || offsets.remove(&ack.job.ticket()).is_none()).collect();
    (offsets.into_values().flat_map(u32::to_be_bytes).collect(), unsent)
}

pub(super) fn with_acks<'c, 'a>(command: &'c mut Cmd, acks: impl IntoIterator<Item = &'a Ack>) -> &'c mut Cmd {
    let (simple, others): (Vec<_>, Vec<_>) = acks.into_iter().partition(|ack| is_simple(ack));
    command.arg(simple.len());
    for ack in simple {
        command.arg(&ack.job.ticket()[..]);
    }
    command.arg(others.len());
    for ack in others {
        let (delay, again) = ack.again.as_ref().map_or((0, &[][..]), |again| (delay(again.place), again.job.bytes()));
        command.arg(&ack.job.ticket()[..]).arg(ack.refund.unwrap_or(0)).arg(delay).arg(again);
    }
    command
}
