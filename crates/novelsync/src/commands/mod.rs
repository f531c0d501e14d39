//! One module per command, each with its `Args` and its `run`.

mod demo;
mod doctor;
mod inspect;
mod library;
mod manuals;
mod read_file;
mod schedule;
mod serve;
mod sites;
mod supervise;
mod sync;
pub mod worker;

use anyhow::Result;

use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a novel, or bring it up to date, and write it as an EPUB
    Sync(sync::Args),
    /// Sync a made-up novel from a built-in site, offline
    Demo(demo::Args),
    /// Serve the web pages and the API, and run jobs
    Serve(serve::Args),
    #[command(flatten)]
    Library(library::Command),
    /// Show what would be read from one page, and which rule or heuristic decided
    Inspect(inspect::Args),
    /// List and check site rules
    #[command(subcommand)]
    Sources(sites::Command),
    /// Look at and control queues, workers and failed jobs
    Queue(jobline::cli::QueueArgs),
    /// Look at, cancel and retry chains, batches and DAGs
    Workflow(jobline::cli::WorkflowArgs),
    /// List and fire schedules
    Schedule(schedule::Args),
    /// Print the Rust skeleton of a new kind of job
    NewJob(jobline::cli::NewJobArgs),
    /// Run worker processes, restart those that exit, and scale them with the load
    Supervise(supervise::Args),
    /// Check the configuration, the stores and the workers, and say what to change
    Doctor(doctor::Args),
    /// Print a completion script for a shell
    Completions(manuals::Completions),
    /// Write the man pages
    #[command(hide = true)]
    Man(manuals::Man),
}

impl Command {
    /// Daemons log what they do. Other commands print their result and log only trouble.
    pub fn is_daemon(&self) -> bool {
        match self {
            Self::Schedule(args) => args.is_daemon(),
            _ => matches!(self, Self::Serve(_) | Self::Supervise(_)),
        }
    }

    pub async fn run(self, config: Config) -> Result<()> {
        match self {
            Self::Demo(args) => demo::run(args).await,
            Self::Sync(args) => sync::run(args, config).await,
            Self::Serve(args) => serve::run(args, config).await,
            Self::Library(command) => command.run(config).await,
            Self::Inspect(args) => inspect::run(args, config).await,
            Self::Sources(command) => sites::run(command, &config),
            Self::Queue(args) => Ok(args.run(&config.queue().await?).await?),
            Self::Workflow(args) => Ok(args.run(&config.queue().await?).await?),
            Self::Schedule(args) => schedule::run(args, config).await,
            Self::Supervise(args) => supervise::run(args, config).await,
            Self::Doctor(args) => doctor::run(args, config).await,
            Self::Completions(args) => manuals::completions(args),
            Self::Man(args) => manuals::man(args),
            Self::NewJob(args) => Ok(args.run()?),
        }
    }
}
