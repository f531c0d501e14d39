//! The two command lines.

use std::path::PathBuf;

use clap::{Args, Parser};

use crate::commands::{Command, worker};

/// Turns the URL of a web novel into a complete, clean book that keeps itself up to date
#[derive(Parser)]
#[command(name = "novelsync", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

/// Runs novelsync's jobs
#[derive(Parser)]
#[command(name = "novelsync-worker", version)]
pub struct WorkerCli {
    #[command(flatten)]
    pub args: worker::Args,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
pub struct Global {
    /// The configuration file [default: $NOVELSYNC_CONFIG, else novelsync/novelsync.toml in your configuration folder]
    #[arg(long, global = true, value_name = "FILE", display_order = 1000)]
    pub config: Option<PathBuf>,
}
