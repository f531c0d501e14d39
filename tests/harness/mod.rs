//! Installations of novelsync to test, and ways to watch them. Everything here panics when it fails.

mod browser;
mod epub;
mod jobs;
pub mod made_up;
mod process;
mod server;
mod setup;

use std::time::Duration;

pub use browser::{Browser, ENTER};
pub use epub::Epub;
pub use jobline::testing::eventually;
pub use process::{Output, Process, has_ended};
pub use server::{Server, as_websocket, assert_problem};
pub use setup::{Setup, TOKEN};

/// Generous, since the machine may be loaded. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(240);

/// Makes two tests of each `async fn name(setup: Setup)`: one embedded, and one on Redis and Postgres.
macro_rules! on_both_setups {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn embedded() {
                super::$name($crate::harness::Setup::embedded()).await;
            }

            #[tokio::test]
            async fn cluster() {
                super::$name($crate::harness::Setup::cluster().await).await;
            }
        }
    )+};
}

/// Waits until `holds` is true.
pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}
