//! The record: workflows and tracked jobs, kept in SQL.
//!
//! SQL decides what may run; a broker only carries copies. A step that becomes ready is written to the outbox in
//! the same transaction, and pushed after the commit. Each copy has a delivery number, and a worker must claim its
//! copy here before running it. So a copy that is stale, doubled or cancelled does no harm, and any step can be
//! delivered again.

mod admission;
mod birth;
mod claims;
mod control;
mod flush;
mod graph;
mod keys;
mod node;
mod outbox;
mod progress;
mod prune;
mod relay;
mod reports;
mod requeue;
mod shortcut;
mod state;
mod steps;
mod submit;
mod successor;
mod tally;
mod unit;

pub(crate) use claims::{Claim, Claimed};
pub(crate) use outbox::forget_delivered;
pub use progress::{Activity, WorkflowFilter, WorkflowInfo};
pub use prune::Pruned;
pub(crate) use reports::{End, Report};
pub(crate) use shortcut::Nearby;
pub use state::State;
pub use steps::{StepFilter, StepInfo};
pub(crate) use successor::Successor;
pub(crate) use tally::Links;
pub(crate) use unit::Unit;
