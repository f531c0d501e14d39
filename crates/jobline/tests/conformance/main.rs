//! The queue's guarantees, each written once and run on every broker.

/// Declares a test of each function on each broker.
macro_rules! on_every_broker {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            on_every_broker!(@ $test: sqlite, postgres, redis);
        }
    )+};
    (@ $test:ident: $($broker:ident),+) => {$(
        #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
        async fn $broker() {
            super::$test(crate::rig::Rig::$broker().await).await;
        }
    )+};
}

mod act;
mod alerts;
mod attempts;
mod dispatch;
mod external;
mod failed;
mod flags;
mod limits;
mod model;
mod rig;
mod schedules;
mod successors;
mod unique;
mod volume;
mod workers;
mod workflows;
