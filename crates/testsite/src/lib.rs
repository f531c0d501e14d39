//! Made-up novel sites with faults, for tests, benchmarks and the demo.
