//! A folder that holds the current book of every novel.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jobline_sql::query;
use serde::Deserialize;

use super::files::{may_replace, numbered_names};
use super::{ExportOptions, Format};
use crate::{Error, Library, NovelId, Result};

/// Of each novel that has a book: whether it has been exported since it last changed, and under what name.
const STATE: &str = "SELECT id, COALESCE(exported_revision = revision, FALSE), COALESCE(exported_name, '') FROM novels
    WHERE chapters > 0 AND synced_at IS NOT NULL";
type State = (NovelId, bool, String);

/// Where books are kept current.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportSettings {
    /// Without one, nothing is exported unasked. It may start with `~`.
    pub folder: Option<PathBuf>,
    /// The kind of file.
    pub format: Format,
}

impl Library {
    /// Sets the folder that [`Self::refresh_export`] writes to.
    pub fn with_export_folder(self, settings: &ExportSettings) -> Self {
        let at_home = |folder: &PathBuf| Some(std::env::home_dir()?.join(folder.strip_prefix("~").ok()?));
        let folder = settings.folder.as_ref().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.map(|folder| at_home(folder).unwrap_or_else(|| folder.clone()));
        Self { export_folder: folder.map(|folder| (Arc::from(folder), settings.format)), ..self }
    }

    /// Writes a novel's file in the export folder, if there is such a folder and the file is missing or out of date.
    pub async fn refresh_export(&self, novel: NovelId) -> Result<()> {
        let Some((folder, format)) = &self.export_folder else { return Ok(()) };
        match query(format!("{STATE} AND id = $1")).bind(novel).optional(&self.db).await? {
            Some(state) if is_stale(&state, *format, |name| folder.join(name).exists()) => {
                self.export_to(novel, folder, *format).await
            }
            _ => Ok(()),
        }
    }

    /// The same for every novel, and counts the files written. One that fails does not hold up the others.
    pub async fn refresh_exports(&self) -> Result<usize> {
        let Some((folder, format)) = &self.export_folder else { return Ok(0) };
        let (states, listed): (Vec<State>, _) = (query(STATE).all(&self.db).await?, folder.clone());
        let list = move || listed.read_dir().into_iter().flatten().flatten().map(|file| file.file_name()).collect();
        let files: HashSet<_> = tokio::task::spawn_blocking(list).await?;
        let mut outcomes = Vec::new();
        for state in states.iter().filter(|state| is_stale(state, *format, |name| files.contains(OsStr::new(name)))) {
            outcomes.push(self.export_to(state.0, folder, *format).await);
        }
        Ok(outcomes.into_iter().collect::<Result<Vec<()>>>()?.len())
    }

    /// The revision is read before the book, so a change that comes meanwhile leaves the file stale.
    async fn export_to(&self, novel: NovelId, folder: &Path, format: Format) -> Result<()> {
        let (revision, name) = self.claim_name(novel, folder, format).await?;
        self.export_file(novel, &ExportOptions { format, ..ExportOptions::default() }, &folder.join(name)).await?;
        query("UPDATE novels SET exported_revision = $2 WHERE id = $1")
            .bind(novel)
            .bind(revision)
            .run(&self.db)
            .await?;
        Ok(())
    }

    /// A file keeps the name that it first got, since reading apps keep their place by it. A new name is never that
    /// of another novel's file, or of a file that is not an export of this one.
    async fn claim_name(&self, novel: NovelId, folder: &Path, format: Format) -> Result<(i64, String)> {
        let (book, extension) = (self.novel(novel).await?, format.extension());
        let mut tx = self.db.begin().await?;
        tx.lock("exported_names").await?;
        let state = query("SELECT revision, exported_name FROM novels WHERE id = $1");
        let state: Option<(i64, Option<String>)> = state.bind(novel).optional(&mut tx).await?;
        let (revision, name) = state.ok_or(Error::NoNovel(novel))?;
        let (mut name, mut names) =
            (name.filter(|name| name.ends_with(extension)), numbered_names(&book.title, extension));
        while let Some(free) = names.next().filter(|_| name.is_none()) {
            let claim = query(
                "UPDATE novels SET exported_name = $2 WHERE id = $1 AND NOT EXISTS
                    (SELECT 1 FROM novels WHERE exported_name IS NOT NULL AND lower(exported_name) = lower($2))",
            );
            if may_replace(&folder.join(&free), &book, format) && claim.bind(novel).bind(&free).run(&mut tx).await? == 1
            {
                name = Some(free);
            }
        }
        tx.commit().await?;
        Ok((revision, name.unwrap_or_default()))
    }
}

fn is_stale((_, current, name): &State, format: Format, exists: impl Fn(&str) -> bool) -> bool {
    !(*current && name.ends_with(format.extension()) && exists(name))
}
