//! The fault-injection ledger. See docs/guarantees.md.

use clap::Parser;
use jobline_faults::{roles, run, soak};

#[derive(Parser)]
enum Command {
    /// Run jobs under seeded faults, then check the ledger.
    Run(run::Args),
    /// Run a steady load, and check that memory, connections, keys and rows stay level.
    Soak(soak::Args),
    #[command(hide = true)]
    Work(roles::Args),
    #[command(hide = true)]
    Produce(roles::Args),
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_env_filter("jobline=warn").with_ansi(false).with_writer(std::io::stderr).init();
    match Command::parse() {
        Command::Run(args) => Box::pin(run::run(args)).await,
        Command::Soak(args) => Box::pin(soak::soak(args)).await,
        Command::Work(args) => roles::work(args).await,
        Command::Produce(args) => roles::produce(args).await,
    }
}
