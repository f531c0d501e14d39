//! Breaks jobline's processes, stores and connections, and checks that no job is lost.
//!
//! Everything here runs on loopback, against servers that it starts itself.

mod check;
mod faults;
mod fleet;
mod ledger;
pub mod proxy;
pub mod roles;
pub mod run;
pub mod servers;
pub mod soak;
mod stores;
mod work;

pub use fleet::skew_clock;
pub use stores::Store;
pub use work::is_delayed;
