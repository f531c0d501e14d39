//! The library on both databases, fed by a made-up site that needs no network.

/// Makes a test for each database from an `async fn(Shelf)`.
macro_rules! on_both_databases {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            use jobline_sql::testing::TestDb;

            #[tokio::test]
            async fn sqlite() {
                super::$name(crate::shelf::Shelf::on(TestDb::sqlite().await).await).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$name(crate::shelf::Shelf::on(TestDb::postgres().await).await).await;
            }
        }
    )+};
}

mod backup;
mod concurrency;
mod epub;
mod exports;
mod following;
mod history;
mod memory;
mod reader;
mod search;
mod shelf;
mod updates;
