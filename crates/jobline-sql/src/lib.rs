//! One query text for SQLite and Postgres.
