//! Turns the URL of a web novel into a complete, clean book that keeps itself up to date.
