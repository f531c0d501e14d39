//! The stored form of a job. Integers are big-endian.
//!
//! | Bytes | Field |
//! |---|---|
//! | 16 | id |
//! | 4 | delivery: 0 for a plain job; for a recorded one, which copy this is. With the id, the *ticket* |
//! | 4 | length of the whole envelope |
//! | 1 + n | queue |
//! | 2 + n | lane |
//! | 8 | when it became due |
//! | 1 + n | kind |
//! | 2 + n | [`Meta`] as JSON, or nothing for the defaults |
//! | rest | payload |
//!
//! The layout is fixed. New fields go in `Meta`, where older workers carry them along unread. Brokers read as far
//! as the lane and never change a byte.

use std::ops::Range;

use bytes::{BufMut, Bytes};
use serde::{Deserialize, Serialize};

use crate::options::Policy;
use crate::{Error, JobId, Result};

pub(crate) type Ticket = [u8; 20];

/// The id and the delivery.
pub(crate) fn read_ticket(ticket: &Ticket) -> (JobId, u32) {
    let [id @ .., a, b, c, d] = *ticket;
    (JobId::from_bytes(id), u32::from_be_bytes([a, b, c, d]))
}

const LENGTH_AT: usize = 20;
const QUEUE_AT: usize = 24;

/// What changes as a job is tried, and what its dispatch overrode.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Meta {
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub exceptions: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub snoozes: u32,
    /// Workers that have died under the job since it last ended an attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub crashes: u32,
    /// Rises whenever a lease is given back. The record refuses what an earlier turn reports.
    #[serde(skip_serializing_if = "is_default")]
    pub turn: u32,
    /// When the job was first due, once it has been put back.
    #[serde(skip_serializing_if = "is_default")]
    pub since: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<i64>,
    /// The start of the last error.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub connection: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub policy: Policy,
    #[serde(flatten)]
    pub newer: serde_json::Map<String, serde_json::Value>,
}

impl Meta {
    pub fn connection(&self) -> &str {
        self.connection.as_deref().unwrap_or(crate::DEFAULT)
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The fields of an envelope, but for its [`Meta`].
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub id: JobId,
    pub delivery: u32,
    pub queue: &'a str,
    pub lane: &'a str,
    pub due: i64,
    pub kind: &'a str,
    pub payload: &'a [u8],
}

impl Parts<'_> {
    /// The caller has checked the lengths of the names.
    pub fn seal(self, meta: &Meta) -> Envelope {
        let meta = if is_default(meta) { Vec::new() } else { serde_json::to_vec(meta).unwrap_or_default() };
        self.seal_with(&meta)
    }

    fn seal_with(self, meta: &[u8]) -> Envelope {
        let variable = self.queue.len() + self.lane.len() + self.kind.len() + meta.len() + self.payload.len();
        let length = QUEUE_AT + 14 + variable;
        let mut bytes = Vec::with_capacity(length);
        bytes.put_slice(&self.id.to_bytes());
        bytes.put_u32(self.delivery);
        bytes.put_u32(length as u32);
        let queue = put_field(&mut bytes, 1, self.queue.as_bytes());
        let lane = put_field(&mut bytes, 2, self.lane.as_bytes());
        bytes.put_i64(self.due);
        let kind = put_field(&mut bytes, 1, self.kind.as_bytes());
        let meta = put_field(&mut bytes, 2, meta);
        bytes.put_slice(self.payload);
        Envelope { bytes: bytes.into(), queue, lane, kind, meta }
    }
}

fn put_field(bytes: &mut Vec<u8>, width: usize, field: &[u8]) -> Range<u32> {
    bytes.put_uint(field.len() as u64, width);
    bytes.put_slice(field);
    (bytes.len() - field.len()) as u32..bytes.len() as u32
}

/// A packed job whose fields are known to lie within it.
#[derive(Debug, Clone)]
pub(crate) struct Envelope {
    bytes: Bytes,
    queue: Range<u32>,
    lane: Range<u32>,
    kind: Range<u32>,
    meta: Range<u32>,
}

impl Envelope {
    pub fn parse(bytes: impl Into<Bytes>) -> Result<Self> {
        Self::take(&mut bytes.into()).ok_or_else(|| Error::unreadable("a job's envelope is damaged"))
    }

    /// Reads envelopes that are laid end to end.
    pub fn split(all: Vec<u8>) -> impl Iterator<Item = Self> {
        let mut rest = Bytes::from(all);
        std::iter::from_fn(move || Self::take(&mut rest))
    }

    fn take(all: &mut Bytes) -> Option<Self> {
        let length = u32::from_be_bytes(*all.get(LENGTH_AT..)?.first_chunk()?) as usize;
        let bytes = all.get(..length)?;
        let field = |at: usize, width: usize| {
            let size = bytes.get(at..at + width)?.iter().fold(0, |size, byte| size << 8 | *byte as usize);
            let text = bytes.get(at + width..at + width + size)?;
            str::from_utf8(text).is_ok().then_some((at + width) as u32..(at + width + size) as u32)
        };
        let queue = field(QUEUE_AT, 1)?;
        let lane = field(queue.end as usize, 2)?;
        let kind = field(lane.end as usize + 8, 1)?;
        let meta = field(kind.end as usize, 2)?;
        Some(Self { bytes: all.split_to(length), queue, lane, kind, meta })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn ticket(&self) -> Ticket {
        self.array(0)
    }

    pub fn id(&self) -> JobId {
        JobId::from_bytes(self.array(0))
    }

    pub fn delivery(&self) -> u32 {
        u32::from_be_bytes(self.array(16))
    }

    /// Whether SQL holds this job too, and so decides whether this copy may run.
    pub fn is_recorded(&self) -> bool {
        self.delivery() > 0
    }

    pub fn queue(&self) -> &str {
        self.text(&self.queue)
    }

    pub fn lane(&self) -> &str {
        self.text(&self.lane)
    }

    /// The queue and the lane together, for comparing.
    pub fn line(&self) -> &[u8] {
        &self.bytes[QUEUE_AT..self.lane.end as usize]
    }

    pub fn due(&self) -> i64 {
        i64::from_be_bytes(self.array(self.lane.end as usize))
    }

    pub fn kind(&self) -> &str {
        self.text(&self.kind)
    }

    /// Damaged counters read as new ones, so that the job still runs.
    pub fn meta(&self) -> Meta {
        match self.text(&self.meta) {
            "" => Meta::default(),
            json => serde_json::from_str(json).unwrap_or_default(),
        }
    }

    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.meta.end as usize..]
    }

    pub fn parts(&self) -> Parts<'_> {
        let (id, delivery, due) = (self.id(), self.delivery(), self.due());
        Parts { id, delivery, due, queue: self.queue(), lane: self.lane(), kind: self.kind(), payload: self.payload() }
    }

    /// A copy for a broker, of a job that SQL holds.
    pub fn reissued(&self, id: JobId, delivery: u32, due: i64) -> Self {
        Parts { id, delivery, due, ..self.parts() }.seal_with(self.text(&self.meta).as_bytes())
    }

    fn array<const N: usize>(&self, at: usize) -> [u8; N] {
        self.bytes[at..].first_chunk().copied().unwrap_or([0; N])
    }

    fn text(&self, range: &Range<u32>) -> &str {
        str::from_utf8(&self.bytes[range.start as usize..range.end as usize]).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(meta: &Meta) -> Envelope {
        let id = "00000000000000000000000011e1a300".parse().unwrap();
        Parts { id, delivery: 2, queue: "q", lane: "[]", due: 258, kind: "mail", payload: b"{}" }.seal(meta)
    }

    #[test]
    fn the_stored_form_stays_as_it_is() {
        let stored = b"\0\0\0\0\0\0\0\0\0\0\0\0\x11\xe1\xa3\0\0\0\0\x02\0\0\0\x3d\x01q\0\x02[]\0\0\0\0\0\0\x01\x02\
            \x04mail\0\x0e{\"attempts\":1}{}";
        assert_eq!(sample(&Meta { attempts: 1, ..Meta::default() }).bytes(), stored);
        let read = Envelope::parse(&stored[..]).unwrap();
        assert_eq!((read.queue(), read.kind(), read.due(), read.payload()), ("q", "mail", 258, &b"{}"[..]));
    }

    #[test]
    fn fields_of_a_newer_version_are_carried_along() {
        let meta: Meta = serde_json::from_str(r#"{"attempts":1,"colour":"red"}"#).unwrap();
        assert_eq!(sample(&meta).meta().newer["colour"], "red");
    }

    #[test]
    fn damaged_bytes_are_refused_or_read_without_a_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        let whole = sample(&Meta { error: Some("é".into()), ..Meta::default() });
        let mut readable = 0;
        for _ in 0..50_000 {
            let mut bytes = whole.bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            bytes.truncate(random.usize(..bytes.len() * 4));
            if let Ok(envelope) = Envelope::parse(bytes) {
                let again = Envelope::parse(envelope.parts().seal(&envelope.meta()).bytes().to_vec()).unwrap();
                assert_eq!((again.ticket(), again.payload()), (envelope.ticket(), envelope.payload()));
                readable += 1;
            }
        }
        assert!((1000..49_000).contains(&readable));
    }
}
