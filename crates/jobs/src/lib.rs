//! The jobs that turn a novel's URL into a stored book.
