//! Building and running one statement.

use std::borrow::Cow;
use std::time::Duration;

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, PgConnection, SqliteConnection};

use crate::value::{postgres_arguments, sqlite_arguments};
use crate::{Db, Erased, Error, Result, Rows, Tx, Value, dialect};

/// Without a deadline, a half-open connection would hang its caller for good.
const POSTGRES_DEADLINE: Duration = Duration::from_secs(20);
/// SQLite takes a table in slices whose sizes are powers of two, so that it prepares few statements.
const SQLITE_SLICE: usize = 128;

/// A row that both databases can decode: a tuple, or a struct with `#[derive(sqlx::FromRow)]`.
pub trait FromRow: for<'r> sqlx::FromRow<'r, SqliteRow> + for<'r> sqlx::FromRow<'r, PgRow> {}
impl<T: for<'r> sqlx::FromRow<'r, SqliteRow> + for<'r> sqlx::FromRow<'r, PgRow>> FromRow for T {}

/// Starts a statement. Never build `text` from input: bind that.
///
/// - `$1`, `$2`, ... are the values given to [`Query::bind`].
/// - `$rows` is the table given to [`Query::rows`].
/// - `IN $list` tests against the values given to [`Query::list`].
/// - `/*pg FOR UPDATE*/` and `/*sqlite INDEXED BY name*/` count on that database alone.
pub fn query(text: impl Into<Cow<'static, str>>) -> Query {
    Query { text: text.into(), values: Vec::new(), rows: None }
}

/// A statement and its arguments. See [`query`].
#[must_use]
pub struct Query {
    text: Cow<'static, str>,
    values: Vec<Value>,
    rows: Option<Rows>,
}

/// Where a statement runs: `&Db`, `&mut Tx`, or a connection or transaction of the caller's own (`&mut *tx`).
pub struct Target<'a>(Place<'a>);

enum Place<'a> {
    Db(&'a Db),
    Tx(&'a mut Tx),
    Own(Connection<'a>),
}

pub(crate) enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    /// With whether it goes through a transaction pooler.
    Postgres(&'a mut PgConnection, bool),
}

#[derive(Default)]
struct Answer {
    changed: u64,
    sqlite: Vec<SqliteRow>,
    postgres: Vec<PgRow>,
}

impl Query {
    /// Gives the next of `$1`, `$2`, ...
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self
    }

    /// Gives `$rows`, to be named once, in a `FROM` or `JOIN`. With no rows, the statement is not run.
    ///
    /// SQLite runs the statement once for each slice of the table, so it must treat each row on its own.
    /// SQLite also needs a `WHERE true` between `FROM $rows` and `ON CONFLICT`.
    pub fn rows(mut self, rows: Rows) -> Self {
        self.rows = Some(rows);
        self
    }

    /// Gives `$list`, in place of `$rows` and on the same terms.
    pub fn list(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.rows(Rows::new().column("value", values))
    }

    /// Runs the statement and counts the rows that it changed.
    pub async fn run(self, target: impl Into<Target<'_>>) -> Result<u64> {
        Ok(self.answer(target.into(), false).await?.changed)
    }

    /// All rows.
    pub async fn all<T: FromRow>(self, target: impl Into<Target<'_>>) -> Result<Vec<T>> {
        let answer = self.answer(target.into(), true).await?;
        let sqlite = answer.sqlite.iter().map(|row| T::from_row(row));
        let postgres = answer.postgres.iter().map(|row| T::from_row(row));
        Ok(sqlite.chain(postgres).collect::<sqlx::Result<_>>()?)
    }

    /// The only column of all rows.
    pub async fn column<T>(self, target: impl Into<Target<'_>>) -> Result<Vec<T>>
    where
        (T,): FromRow,
    {
        Ok(self.all(target).await?.into_iter().map(|(value,)| value).collect())
    }

    /// The first row, if there is one.
    pub async fn optional<T: FromRow>(self, target: impl Into<Target<'_>>) -> Result<Option<T>> {
        Ok(self.all(target).await?.into_iter().next())
    }

    /// The first row, which must exist.
    pub async fn one<T: FromRow>(self, target: impl Into<Target<'_>>) -> Result<T> {
        self.optional(target).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }

    fn answer(self, target: Target<'_>, fetch: bool) -> Erased<'_, Answer> {
        Box::pin(async move {
            let rows = self.rows.as_ref().map(Rows::len);
            if rows == Some(0) {
                return Ok(Answer::default());
            }
            match target.0 {
                Place::Own(connection) => self.on(connection, fetch).await,
                Place::Tx(tx) => self.within(tx, fetch).await,
                Place::Db(db) => {
                    let writes = !self.text.trim_start().starts_with("SELECT");
                    let sliced = writes && rows > Some(1) && !db.is_postgres();
                    let mut tx = if sliced { db.begin().await? } else { db.single(writes).await? };
                    let answer = self.within(&mut tx, fetch).await?;
                    tx.commit().await.map(|()| answer)
                }
            }
        })
    }

    async fn within(self, tx: &mut Tx, fetch: bool) -> Result<Answer> {
        tx.busy = true;
        let answer = self.on(tx.connection(), fetch).await?;
        tx.busy = false;
        Ok(answer)
    }

    fn on(self, connection: Connection<'_>, fetch: bool) -> Erased<'_, Answer> {
        match connection {
            Connection::Sqlite(connection) => Box::pin(self.on_sqlite(connection, fetch)),
            Connection::Postgres(connection, pooled) => Box::pin(self.on_postgres(connection, pooled, fetch)),
        }
    }

    async fn on_postgres(self, connection: &mut PgConnection, pooled: bool, fetch: bool) -> Result<Answer> {
        let rows = self.rows.unwrap_or_default();
        let text = dialect::postgres(&self.text, self.values.len(), &rows.names);
        let arguments = postgres_arguments(self.values, rows.columns).map_err(sqlx::Error::Encode)?;
        let statement = sqlx::query_with(AssertSqlSafe(text), arguments).persistent(!pooled);
        let mut answer = Answer::default();
        if fetch {
            answer.postgres = within_deadline(statement.fetch_all(connection)).await?;
        } else {
            answer.changed = within_deadline(statement.execute(connection)).await?.rows_affected();
        }
        Ok(answer)
    }

    async fn on_sqlite(mut self, connection: &mut SqliteConnection, fetch: bool) -> Result<Answer> {
        let rows = self.rows.unwrap_or_default();
        let mut left = rows.len().max(1);
        let mut columns: Vec<_> = rows.columns.into_iter().map(Vec::into_iter).collect();
        let mut answer = Answer::default();
        while left > 0 {
            let slice = SQLITE_SLICE.min(1 << left.ilog2());
            left -= slice;
            let scalars = if left == 0 { std::mem::take(&mut self.values) } else { self.values.clone() };
            let width = columns.len();
            let cells = (0..slice * width).filter_map(|cell| columns[cell % width].next());
            let arguments = sqlite_arguments(cells.chain(scalars)).map_err(sqlx::Error::Encode)?;
            let statement = sqlx::query_with(AssertSqlSafe(dialect::sqlite(&self.text, slice, &rows.names)), arguments);
            if fetch {
                answer.sqlite.extend(statement.fetch_all(&mut *connection).await?);
            } else {
                answer.changed += statement.execute(&mut *connection).await?.rows_affected();
            }
        }
        Ok(answer)
    }
}

pub(crate) async fn within_deadline<T>(call: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    Ok(tokio::time::timeout(POSTGRES_DEADLINE, call).await.map_err(|_| Error::Timeout)??)
}

impl Target<'_> {
    /// The same place for one more statement.
    pub fn again(&mut self) -> Target<'_> {
        Target(match &mut self.0 {
            Place::Db(db) => Place::Db(db),
            Place::Tx(tx) => Place::Tx(tx),
            Place::Own(Connection::Sqlite(connection)) => Place::Own(Connection::Sqlite(connection)),
            Place::Own(Connection::Postgres(connection, pooled)) => {
                Place::Own(Connection::Postgres(connection, *pooled))
            }
        })
    }
}

impl<'a> From<&'a Db> for Target<'a> {
    fn from(db: &'a Db) -> Self {
        Self(Place::Db(db))
    }
}

impl<'a> From<&'a mut Tx> for Target<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Self(Place::Tx(tx))
    }
}

impl<'a> From<&'a mut SqliteConnection> for Target<'a> {
    fn from(connection: &'a mut SqliteConnection) -> Self {
        Self(Place::Own(Connection::Sqlite(connection)))
    }
}

impl<'a> From<&'a mut PgConnection> for Target<'a> {
    /// Whether a pooler sits behind the caller's connection is unknown, so nothing is left prepared on it.
    fn from(connection: &'a mut PgConnection) -> Self {
        Self(Place::Own(Connection::Postgres(connection, true)))
    }
}
