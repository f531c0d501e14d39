//! `novelsync-worker`.

use anyhow::Result;
pub use jobline::cli::WorkerArgs as Args;

use crate::config::Config;
use crate::{daemon, wiring};

pub async fn run(mut args: Args, config: Config) -> Result<()> {
    args.connection = config.connection(&args.connection).into();
    let app = wiring::open(&config).await?;
    let worker = args.worker(&app.queue, wiring::jobs(&app, &config)?, &wiring::schedules(&app, &config)?);
    daemon::started(&app, &config);
    Ok(args.run(app.with_duties(worker), config.file.as_slice()).await?)
}
