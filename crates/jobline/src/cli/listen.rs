//! `--listen`. The worker is a child process, so that a broken edit stops nothing for good.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

use crate::supervise::child::Slot;
use crate::{Error, Result, shutdown_signal};

const LOOK_EVERY: Duration = Duration::from_millis(300);

pub(super) async fn run(watched: &[PathBuf]) -> Result<()> {
    let program =
        std::env::current_exe().map_err(|error| Error::System(format!("cannot find this program: {error}")))?;
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let stamps = || {
        let files = watched.iter().chain([&program]).map(|path| path.metadata().ok());
        files.map(|file| file.map(|file| (file.ino(), file.len(), file.modified().ok()))).collect::<Vec<_>>()
    };
    let mut signal = std::pin::pin!(shutdown_signal()?);
    let (mut slot, mut running, mut last) = (Slot::default(), stamps(), stamps());
    loop {
        let now = stamps();
        // A file that is still being written differs from one look to the next.
        if now != running && now == last {
            tracing::info!("the program or its configuration has changed; restarting the worker");
            slot.restart();
            running.clone_from(&now);
        }
        last = now;
        slot.keep_running(&program, &arguments);
        if tokio::time::timeout(LOOK_EVERY, &mut signal).await.is_ok() {
            slot.ask_to_stop();
            slot.wait().await;
            return Ok(());
        }
    }
}
