//! One query text for SQLite and Postgres.
//!
//! ```no_run
//! use jobline_sql::{Db, Rows, query};
//!
//! # async fn example() -> jobline_sql::Result<()> {
//! let db = Db::connect("sqlite://app.db").await?;
//! let mut tx = db.begin().await?;
//! let people = Rows::new().column("id", [1, 2]).column("name", ["a", "b"]);
//! query("INSERT INTO people (id, name) SELECT id, name FROM $rows").rows(people).run(&mut tx).await?;
//! tx.commit().await?;
//! let names: Vec<(String,)> = query("SELECT name FROM people WHERE id > $1").bind(0).all(&db).await?;
//! # Ok(()) }
//! ```
//!
//! Every integer is bound as `BIGINT`, so declare integer columns that way and read them as `i64`.
//! Cast sums, which Postgres makes `NUMERIC`: `CAST(SUM(n) AS BIGINT)`.

mod batcher;
mod conditions;
mod connections;
mod db;
mod dialect;
mod error;
mod migrate;
mod pool;
mod query;
pub mod testing;
mod transaction;
mod value;

pub use batcher::Batcher;
pub use conditions::Conditions;
pub use db::Db;
pub use error::{Error, Result};
pub use migrate::Migration;
pub use query::{FromRow, Query, Target, query};
pub use transaction::Tx;
pub use value::{Rows, Value};

/// A future whose type its callers do not see. Otherwise each would hold the drivers' states, and repeat their code.
type Erased<'a, T> = std::pin::Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;
