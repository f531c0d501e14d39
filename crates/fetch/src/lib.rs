//! Polite, guarded HTTP.
//!
//! A [`Fetcher`] obeys robots.txt, refuses private addresses, and bounds the time and size of every answer. It
//! leaves the pace to a [`Gate`], which it asks before each request, so that many processes can share one limit.
#![warn(missing_docs)]

mod address;
mod error;
mod fetcher;
mod guard;
mod hosts;
mod message;
mod secret;
mod settings;
mod transport;

pub use address::{BadUrl, host_of, parse_url};
pub use error::Error;
pub use fetcher::{Fetcher, Gate};
pub use hosts::Pause;
pub use message::{Request, Response, Validators};
pub use secret::Secret;
pub use settings::{HostSettings, Settings};
