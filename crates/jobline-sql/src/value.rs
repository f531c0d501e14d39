//! Arguments: single values and whole tables of them.

use sqlx::postgres::PgArguments;
use sqlx::sqlite::SqliteArguments;
use sqlx::{Arguments, error::BoxDynError};

/// An argument. A null keeps its type, which Postgres needs.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Int(Option<i64>),
    Real(Option<f64>),
    Bool(Option<bool>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! value_from {
    ($($variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(Some(value.into()))
            }
        }
        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )+)+};
}

value_from! {
    Int: i64, i32, u32, u16;
    Real: f64;
    Bool: bool;
    Text: String, &String, &str;
    Bytes: Vec<u8>, &[u8];
}

/// Adds one value to either driver's arguments.
macro_rules! add_value {
    ($arguments:expr, $value:expr) => {
        match $value {
            Value::Int(value) => $arguments.add(value),
            Value::Real(value) => $arguments.add(value),
            Value::Bool(value) => $arguments.add(value),
            Value::Text(value) => $arguments.add(value),
            Value::Bytes(value) => $arguments.add(value),
        }
    };
}

pub(crate) fn sqlite_arguments(values: impl Iterator<Item = Value>) -> Result<SqliteArguments, BoxDynError> {
    let mut arguments = SqliteArguments::default();
    for value in values {
        add_value!(arguments, value)?;
    }
    Ok(arguments)
}

/// The single values, then each column as one array.
pub(crate) fn postgres_arguments(values: Vec<Value>, columns: Vec<Vec<Value>>) -> Result<PgArguments, BoxDynError> {
    let mut arguments = PgArguments::default();
    for value in values {
        add_value!(arguments, value)?;
    }
    for column in columns {
        macro_rules! add_array {
            ($($variant:ident),+) => {
                match column.first() {
                    $(Some(Value::$variant(_)) => {
                        let cells = column.into_iter().map(|cell| match cell {
                            Value::$variant(cell) => Ok(cell),
                            _ => Err("a column mixes types"),
                        });
                        arguments.add(cells.collect::<Result<Vec<_>, _>>()?)?
                    })+
                    None => {}
                }
            };
        }
        add_array!(Int, Real, Bool, Text, Bytes);
    }
    Ok(arguments)
}

/// A table of arguments, which a query reads as `$rows`, under the alias `r`.
#[derive(Debug, Clone, Default)]
pub struct Rows {
    pub(crate) names: Vec<&'static str>,
    pub(crate) columns: Vec<Vec<Value>>,
}

impl Rows {
    /// A table with no columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column.
    ///
    /// # Panics
    /// If it is not as long as the columns before it.
    pub fn column(mut self, name: &'static str, cells: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let cells: Vec<Value> = cells.into_iter().map(Into::into).collect();
        assert!(self.columns.is_empty() || cells.len() == self.len(), "column {name} has another length");
        self.names.push(name);
        self.columns.push(cells);
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.first().map_or(0, Vec::len)
    }
}
