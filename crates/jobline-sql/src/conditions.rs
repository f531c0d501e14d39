//! A statement with optional filters.

use crate::{Query, Value, query};

/// Builds `head WHERE a AND b ...` from the filters that are set. In each part, `?` stands for its value.
#[must_use]
pub struct Conditions {
    text: String,
    values: Vec<Value>,
}

impl Conditions {
    /// Starts with everything before `WHERE`.
    pub fn new(head: &str) -> Self {
        Self { text: format!("{head} WHERE true"), values: Vec::new() }
    }

    /// Adds a condition, if there is a value for it.
    pub fn and(self, condition: &str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.then(&format!("AND {condition}"), value),
            None => self,
        }
    }

    /// Adds a clause after the conditions, such as `LIMIT ?`.
    pub fn then(mut self, clause: &str, value: impl Into<Value>) -> Self {
        self.values.push(value.into());
        self.text = format!("{} {}", self.text, clause.replace('?', &format!("${}", self.values.len())));
        self
    }

    /// The statement.
    pub fn query(self) -> Query {
        self.values.into_iter().fold(query(self.text), Query::bind)
    }
}
