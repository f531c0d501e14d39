//! `novelsync-worker`.

use anyhow::{Result, bail};

use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, _: Config) -> Result<()> {
    bail!("there are no jobs to run yet")
}
