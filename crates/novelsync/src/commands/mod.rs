//! One module per command, each with its `Args` and its `run`.

mod sync;
pub mod worker;

use anyhow::Result;

use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download a novel, or bring it up to date, and write it as an EPUB
    Sync(sync::Args),
}

impl Command {
    /// Daemons log what they do. Other commands print their result and log only trouble.
    pub fn is_daemon(&self) -> bool {
        false
    }

    pub async fn run(self, config: Config) -> Result<()> {
        match self {
            Self::Sync(args) => sync::run(args, config).await,
        }
    }
}
