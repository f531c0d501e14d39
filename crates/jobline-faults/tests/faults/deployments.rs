//! TLS, passwords, poolers and wrong clocks, with real processes.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;

use jobline::sql::testing::TestDb;
use jobline_faults::roles::connect;
use jobline_faults::servers::{Certificate, PgBouncer, Postgres, Redis};
use serde_json::Value;
use tokio::process::Command;

use crate::support::until;

fn role(name: &str, folder: &Path, database: &str, redis: Option<&str>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jobline-ledger"));
    command.args([name, "--database", database]).args(redis.iter().flat_map(|url| ["--redis", url]));
    command.arg("--ledger").arg(folder.join("ledger")).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Runs these processes until 500 jobs have finished, and returns what they logged.
async fn work_a_while<const N: usize>(folder: &Path, mut roles: [Command; N]) -> (Vec<Value>, String) {
    let processes = roles.each_mut().map(|role| role.spawn().unwrap());
    let read = || std::fs::read_to_string(folder.join("ledger")).unwrap_or_default();
    until("jobs finish", async || read().matches("Finished").count() >= 500).await;
    let mut log = String::new();
    for mut process in processes {
        process.start_kill().unwrap();
        log += &String::from_utf8_lossy(&process.wait_with_output().await.unwrap().stderr);
    }
    (read().lines().filter_map(|line| serde_json::from_str(line).ok()).collect(), log)
}

#[tokio::test]
async fn both_stores_work_over_tls_and_redis_with_a_password() {
    let folder = tempfile::tempdir().unwrap();
    let tls = Certificate::make(folder.path()).await.unwrap();
    let postgres = Postgres::start(&std::env::temp_dir(), Some(&tls)).await.unwrap();
    let redis = Redis::with_tls_and_password(&tls, "hunter2").await.unwrap();
    let database = format!("{}?sslmode=verify-full&sslrootcert={}", postgres.url(), tls.authority.display());
    let url = format!("rediss://:hunter2@127.0.0.1:{}", redis.port);

    let untrusted = connect(&database, Some(&url)).await.err().unwrap().to_string();
    assert!(untrusted.contains("certificate") && !untrusted.contains("hunter2"), "{untrusted}");
    let mut roles = ["work", "produce"].map(|name| role(name, folder.path(), &database, Some(&url)));
    roles.iter_mut().for_each(|role| _ = role.env("SSL_CERT_FILE", &tls.authority));
    let (_, log) = work_a_while(folder.path(), roles).await;
    assert!(!log.contains("hunter2") && !log.contains("refused"), "{log}");
}

#[tokio::test]
async fn postgres_works_behind_a_transaction_pooler() {
    let (folder, postgres) =
        (tempfile::tempdir().unwrap(), Postgres::start(&std::env::temp_dir(), None).await.unwrap());
    let bouncer = PgBouncer::start(&postgres).await.unwrap();
    let roles = ["work", "work", "produce"].map(|name| role(name, folder.path(), &bouncer.url(), None));
    let (_, log) = work_a_while(folder.path(), roles).await;
    assert!(!log.contains("database:"), "{log}");
}

#[tokio::test]
async fn wrong_clocks_neither_shift_a_delay_nor_steal_a_lease() {
    let redis = Redis::start("").await.unwrap();
    for redis in [None, Some(redis.url())] {
        let (folder, store) = (tempfile::tempdir().unwrap(), TestDb::postgres().await);
        let roles = [("produce", "+300"), ("work", "-300"), ("work", "+300")].map(|(name, skew)| {
            let mut role = role(name, folder.path(), &store.url, redis.as_deref());
            jobline_faults::skew_clock(&mut role, skew).unwrap();
            role
        });
        let (entries, log) = work_a_while(folder.path(), roles).await;
        assert!(!log.contains("lease was lost") && !log.contains("dead worker"), "{log}");

        let mut first_starts = HashMap::new();
        for entry in &entries {
            first_starts.entry(entry["event"]["Started"]["step"][0].as_u64()).or_insert(entry["at"].as_i64().unwrap());
        }
        let accepted = entries.iter().map(|entry| &entry["event"]["Accepted"]);
        let delayed = accepted.filter(|accepted| accepted["unit"].as_u64().is_some_and(jobline_faults::is_delayed));
        let waits: Vec<_> = delayed
            .filter_map(|accepted| Some(first_starts.get(&accepted["unit"].as_u64())? - accepted["asked"].as_i64()?))
            .collect();
        // Any that waited five minutes too long would not have started yet.
        assert!(!waits.is_empty() && waits.iter().all(|wait| *wait >= 1995), "{waits:?}");
    }
}
