//! Empty stores for each case.

use anyhow::Result;
use clap::ValueEnum;
use jobline::Queue;
use jobline::sql::Db;
use jobline::sql::testing::TestDb;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Store {
    Redis,
    Postgres,
    Sqlite,
}

#[derive(Serialize, Deserialize)]
pub struct Address {
    database: String,
    on_redis: bool,
}

impl Address {
    /// The stores last as long as the second value.
    pub async fn empty(store: Store) -> (Self, TestDb) {
        let db = if store == Store::Sqlite { TestDb::sqlite().await } else { TestDb::postgres().await };
        (Self { database: db.url.clone(), on_redis: store == Store::Redis }, db)
    }

    pub async fn connect(&self) -> Result<Queue> {
        let mut builder = Queue::builder(Db::connect(&self.database).await?);
        if self.on_redis {
            let name = self.database.rsplit('/').next().unwrap_or_default();
            builder = builder.redis(std::env::var("TEST_REDIS_URL")?).prefix(name);
        }
        Ok(builder.connect().await?)
    }
}
