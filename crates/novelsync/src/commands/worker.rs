//! `novelsync-worker`.

use anyhow::Result;

use crate::config::Config;
use crate::wiring;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_: Args, config: Config) -> Result<()> {
    wiring::worker(&wiring::open(&config).await?, &config).run().await?;
    Ok(())
}
