//! Ids, made by the sender.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;

/// The id of a job, a workflow or a step of one. It prints as 32 hexadecimal digits.
//
// From the top: 1 bit "belongs to a workflow", 47 bits of milliseconds, 48 bits that count up from a random
// start, and 32 bits that are random in a lone job and the step's number in a workflow. The steps of a workflow
// are therefore one range of ids, which starts at the workflow's own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
pub struct JobId(u128);

const IN_WORKFLOW: u128 = 1 << 127;
const STEP_BITS: u128 = u32::MAX as u128;

// Seeded by the system, since `fastrand` may give two processes the same numbers.
static PROCESS: LazyLock<u128> = LazyLock::new(|| {
    let half = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) as u128;
    half() << 64 | half()
});
static MADE: AtomicU64 = AtomicU64::new(0);

impl JobId {
    pub(crate) fn new(now: i64) -> Self {
        let count = MADE.fetch_add(1, Ordering::Relaxed) as u128;
        Self(Self::first_at(now).0 | PROCESS.wrapping_add(count << 32) & ((1 << 80) - 1))
    }

    pub(crate) fn new_workflow(now: i64) -> Self {
        Self(Self::new(now).step(0).0 | IN_WORKFLOW)
    }

    /// The lowest id of a lone job made at this time.
    pub(crate) fn first_at(time: i64) -> Self {
        Self((time.max(0) as u128) << 80 & !IN_WORKFLOW)
    }

    /// The workflow that this is, or is a step of.
    pub fn workflow(self) -> Option<Self> {
        (self.0 & IN_WORKFLOW != 0).then(|| self.step(0))
    }

    /// When the job or its workflow was dispatched, in milliseconds since 1970.
    pub fn created_at(self) -> i64 {
        ((self.0 & !IN_WORKFLOW) >> 80) as i64
    }

    /// Another step of the same workflow.
    pub(crate) fn step(self, number: u32) -> Self {
        Self(self.0 & !STEP_BITS | number as u128)
    }

    pub(crate) fn number(self) -> u32 {
        self.0 as u32
    }

    /// The id just below this one, to start a search at this one.
    pub(crate) fn before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub(crate) fn last_step(self) -> Self {
        self.step(u32::MAX)
    }

    pub(crate) fn to_bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    pub(crate) fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:032x}", self.0))
    }
}

impl fmt::Debug for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for JobId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim();
        match u128::from_str_radix(digits, 16) {
            Ok(id) if digits.len() == 32 && !digits.starts_with('+') => Ok(Self(id)),
            _ => {
                let text = crate::bounds::clean(text, 64);
                Err(Error::Invalid(format!("{text:?} is not an id: an id has 32 hexadecimal digits")))
            }
        }
    }
}

impl Serialize for JobId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for JobId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl From<JobId> for jobline_sql::Value {
    fn from(id: JobId) -> Self {
        id.to_bytes().to_vec().into()
    }
}

impl<D: sqlx::Database> sqlx::Type<D> for JobId
where
    Vec<u8>: sqlx::Type<D>,
{
    fn type_info() -> D::TypeInfo {
        <Vec<u8>>::type_info()
    }
}

impl<'r, D: sqlx::Database> sqlx::Decode<'r, D> for JobId
where
    &'r [u8]: sqlx::Decode<'r, D>,
{
    fn decode(value: D::ValueRef<'r>) -> Result<Self, sqlx::error::BoxDynError> {
        Ok(Self::from_bytes(<&[u8]>::decode(value)?.try_into()?))
    }
}
