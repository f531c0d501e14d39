//! `novelsync schedule`.

use anyhow::Result;
pub use jobline::cli::ScheduleArgs as Args;

use crate::config::Config;
use crate::{daemon, wiring};

pub async fn run(args: Args, config: Config) -> Result<()> {
    let app = wiring::open(&config).await?;
    let schedules = wiring::schedules(&app, &config)?;
    if args.is_daemon() {
        daemon::started(&app, &config);
    }
    Ok(args.run(&app.queue, &schedules).await?)
}
