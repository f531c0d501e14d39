//! Benchmarks of jobline and novelsync.
