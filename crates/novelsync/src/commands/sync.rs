//! `novelsync sync`.

use anyhow::{Result, bail};

use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    /// The address of the novel
    url: String,
    /// The file to write
    #[arg(long)]
    out: Option<std::path::PathBuf>,
}

pub async fn run(args: Args, _: Config) -> Result<()> {
    bail!("{} cannot be synced yet", fetch::parse_url(&args.url)?)
}
