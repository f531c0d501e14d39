//! HTTP routes and a dashboard for [`jobline`], mountable in any axum app.
//!
//! They check no password, so put your own authentication in front of them.
//!
//! ```no_run
//! # async fn example(queue: jobline::Queue) {
//! let app: axum::Router = axum::Router::new().nest("/queue", jobline_web::Web::new(&queue).router());
//! # }
//! ```
#![warn(missing_docs)]

mod api;
mod dashboard;
mod format;
mod http;
mod metrics;
mod web;

pub use http::{Answer, Asset, Id, JsonBody, MAX_BODY, Problem, RawBody, guard, page_size};
pub use web::Web;
