//! The programs `novelsync` and `novelsync-worker`: configuration, wiring and commands.

mod alerts;
mod cli;
mod commands;
pub mod config;
mod daemon;
mod foreground;
mod logging;
mod process;
mod token;
mod wiring;

use std::process::ExitCode;

use clap::Parser;

/// It is faster than the C library's allocator, and gives memory back. It serves SQLite too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs `novelsync`.
pub fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    process::run(&cli.global, cli.command.is_daemon(), |config| cli.command.run(config))
}

/// Runs `novelsync-worker`.
pub fn worker_main() -> ExitCode {
    let cli = cli::WorkerCli::parse();
    process::run(&cli.global, true, |config| commands::worker::run(cli.args, config))
}
