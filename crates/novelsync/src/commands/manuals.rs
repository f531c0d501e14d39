//! `novelsync completions` and `novelsync man`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Cli, WorkerCli};

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
    /// For novelsync-worker instead
    #[arg(long)]
    worker: bool,
}

#[derive(clap::Args)]
pub struct Man {
    /// The folder to write them into
    folder: PathBuf,
}

pub fn completions(args: Completions) -> Result<()> {
    let mut command = if args.worker { WorkerCli::command() } else { Cli::command() };
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn man(args: Man) -> Result<()> {
    let write =
        |command| std::fs::create_dir_all(&args.folder).and_then(|()| clap_mangen::generate_to(command, &args.folder));
    write(Cli::command())
        .and_then(|()| write(WorkerCli::command()))
        .with_context(|| format!("cannot write to {}", args.folder.display()))
}
