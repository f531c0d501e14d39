//! Short runs of the ledger, with real processes.

use std::process::Command;

fn ledger(arguments: &str) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_jobline-ledger")).arg("run").args(arguments.split(' ')).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("\n0 violations"), "{printed}");
    printed
}

/// Enough faults for each kind to come once.
fn under_every_fault(store: &str) {
    let printed = ledger(&format!("--store {store} --jobs 1000 --faults 18 --rate 100 --pause 500 --lease 5"));
    assert!(printed.contains("a job aborts its process") && printed.contains("KillWorker"), "{printed}");
}

#[test]
fn nothing_is_lost_on_sqlite() {
    under_every_fault("sqlite");
}

#[test]
fn nothing_is_lost_on_postgres() {
    under_every_fault("postgres");
}

#[test]
fn nothing_that_sql_recorded_is_lost_on_redis() {
    under_every_fault("redis");
}

#[test]
fn six_processes_share_one_sqlite_file_without_a_busy_error_or_a_repeat() {
    let printed = ledger("--store sqlite --jobs 10000 --faults 0 --rate 1000 --workers 4 --lease 60");
    assert!(printed.contains("; 0 runs were repeated"), "{printed}");
}
