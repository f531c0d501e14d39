//! What all routes share, and what an app's own routes may use to behave like them.

mod asset;
mod body;
mod cross_site;
mod extract;
mod guard;
mod problem;

pub use asset::Asset;
pub use body::{JsonBody, MAX_BODY, RawBody};
pub(crate) use extract::Name;
pub use extract::{Id, page_size};
pub use guard::guard;
pub use problem::{Answer, Problem};
