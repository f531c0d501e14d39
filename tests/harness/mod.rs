//! Installations of novelsync to test, and ways to watch them. Everything here panics when it fails.

mod browser;
mod epub;
mod jobs;
mod process;
mod server;
mod setup;

use std::time::{Duration, Instant};

pub use browser::{Browser, ENTER};
pub use epub::Epub;
pub use process::{Output, Process, has_ended};
pub use server::{Redis, Server};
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

/// Waits until `look` finds something. `what` completes "waited in vain for ...".
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < DEADLINE, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

/// Waits until `holds` is true.
pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, async || holds().then_some(())).await;
}
