//! `backup` and `restore`.

use std::path::PathBuf;

use anyhow::Result;
use jobline::cli::count;

use super::Shelf;

#[derive(clap::Args)]
pub struct File {
    /// The backup, such as library.jsonl.gz
    file: PathBuf,
}

impl File {
    pub(super) async fn backup(self, shelf: Shelf<'_>) -> Result<()> {
        let report = shelf.library.backup(&self.file).await?;
        let (novels, texts) = (count(report.novels as u64, "novel"), count(report.texts as u64, "text"));
        Ok(shelf.output.print(&report, |_| format!("Wrote {} ({novels}, {texts})", self.file.display()))?)
    }

    pub(super) async fn restore(self, shelf: Shelf<'_>) -> Result<()> {
        let report = shelf.library.restore(&self.file).await?;
        shelf.output.print(&report, |report| {
            let skipped =
                report.skipped.iter().map(|title| format!("Left as it is, since the library has it: {title}\n"));
            skipped.chain([format!("Restored {}", count(report.restored as u64, "novel"))]).collect()
        })?;
        shelf.library.refresh_exports().await?;
        Ok(())
    }
}
