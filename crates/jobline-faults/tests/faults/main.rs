//! The queue under faults of its processes, stores and connections.

mod connections;
mod deployments;
mod ledger;
mod redis;
mod support;
