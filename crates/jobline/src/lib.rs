//! A job queue with retries, limits, schedules and workflows, on Redis, Postgres or SQLite.
