//! `novelsync supervise`.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use jobline::supervise::Supervisor;

use crate::config::Config;
use crate::{daemon, wiring};

#[derive(clap::Args)]
pub struct Args {
    /// One of the configuration's [supervisor.environments]
    #[arg(long, visible_alias = "env", value_name = "NAME")]
    environment: Option<String>,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let worker = std::env::current_exe()?.with_file_name("novelsync-worker");
    ensure!(worker.is_file(), "{} is missing; it must be installed beside this program", worker.display());
    let arguments: Vec<OsString> = config.file.iter().flat_map(|file| ["--config".into(), file.into()]).collect();
    let app = wiring::open(&config).await?;
    // A mistake that would stop every worker stops the supervisor instead.
    let _ = (wiring::jobs(&app, &config)?, wiring::schedules(&app, &config)?);
    let supervisor = Supervisor::new(&app.queue, &config.supervisor, args.environment.as_deref(), worker, &arguments)?;
    let stop = jobline::shutdown_signal()?;
    daemon::started(&app, &config);
    supervisor.run_until(stop).await;
    Ok(())
}
