//! `POST /api/jobs` under wrk, on the same machine.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::installation::{Installation, Stores};
use crate::server::{Server, TOKEN};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_values_t = [64, 256])]
    connections: Vec<u32>,
    #[arg(long, default_value_t = 10)]
    seconds: u32,
    #[command(flatten)]
    stores: Stores,
}

pub async fn run(args: Args) -> Result<()> {
    for connections in args.connections {
        let installation = Installation::new(args.stores, 0.0).await?;
        let (server, script) = (Server::start(&installation).await?, installation.path("post.lua"));
        let body = format!(r#"{{"kind": "nothing", "payload": "{}"}}"#, "x".repeat(98));
        std::fs::write(&script, format!("wrk.method = 'POST'\nwrk.body = '{body}'"))?;

        let mut wrk = Command::new("wrk");
        wrk.args(["-t1", &format!("-c{connections}"), &format!("-d{}", args.seconds), "-s"]).arg(script);
        wrk.args(["-H", &format!("Authorization: Bearer {TOKEN}"), &format!("{}/api/jobs", server.url)]);
        let report = String::from_utf8(wrk.output().context("cannot run wrk")?.stdout)?;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "requests failed:\n{report}");

        let rate = report.split_once("Requests/sec:").and_then(|(_, rest)| rest.split_whitespace().next());
        let queues = installation.open().await?.queue.queues().await?;
        // Commands are limited to one per core, so they wait parked.
        let waiting: u64 = queues.iter().map(|queue| queue.ready + queue.parked).sum();
        println!(
            "{connections} connections: {} requests a second, {waiting} jobs waiting, {:.1?} of the server's CPU each, {:.0} MB",
            rate.context("wrk gave no rate")?,
            server.process.cpu()?.div_f64(waiting.max(1) as f64),
            server.process.peak_megabytes()?,
        );
    }
    Ok(())
}
