//! A folder that holds the current book of every novel.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jobline_sql::query;

use super::{ExportOptions, Format, file_name};
use crate::{Error, Library, NovelId, Result};

impl Library {
    /// The novels whose file in `folder` is missing or out of date.
    pub async fn stale_exports(&self, folder: &Path, format: Format) -> Result<Vec<NovelId>> {
        let novels = query(
            "SELECT id, COALESCE(exported_revision = revision, FALSE), COALESCE(exported_name, '') FROM novels
             WHERE chapters > 0 AND synced_at IS NOT NULL ORDER BY id",
        );
        let novels: Vec<(NovelId, bool, String)> = novels.all(&self.db).await?;
        let folder = folder.to_owned();
        let list = move || folder.read_dir().into_iter().flatten().flatten().map(|file| file.file_name()).collect();
        let files: HashSet<_> = tokio::task::spawn_blocking(list).await?;
        let is_there = |name: &str| name.ends_with(format.extension()) && files.contains(std::ffi::OsStr::new(name));
        Ok(novels.into_iter().filter(|(_, current, name)| !(*current && is_there(name))).map(|(id, ..)| id).collect())
    }

    /// Writes a novel's file in `folder`, and gives its path. The file keeps the name that it first got, since
    /// reading apps keep their place by it, and it never takes the place of a file that was not ours.
    pub async fn refresh_export(&self, novel: NovelId, folder: &Path, format: Format) -> Result<PathBuf> {
        let (revision, name) = self.claim_name(novel, folder, format.extension()).await?;
        let path = folder.join(name);
        self.export_file(novel, &ExportOptions { format, ..ExportOptions::default() }, &path).await?;
        query("UPDATE novels SET exported_revision = $2 WHERE id = $1")
            .bind(novel)
            .bind(revision)
            .run(&self.db)
            .await?;
        Ok(path)
    }

    async fn claim_name(&self, novel: NovelId, folder: &Path, extension: &str) -> Result<(i64, String)> {
        let mut tx = self.db.begin().await?;
        tx.lock("exported_names").await?;
        let state = query("SELECT revision, COALESCE(own_title, title), exported_name FROM novels WHERE id = $1");
        let state: Option<(i64, String, Option<String>)> = state.bind(novel).optional(&mut tx).await?;
        let (revision, title, name) = state.ok_or(Error::NoNovel(novel))?;
        let mut name = name.filter(|name| name.ends_with(extension));
        let mut number = 0;
        while name.is_none() {
            number += 1;
            let free = file_name(&if number == 1 { title.clone() } else { format!("{title} ({number})") }, extension);
            let claim = query(
                "UPDATE novels SET exported_name = $2
                 WHERE id = $1 AND NOT EXISTS
                    (SELECT 1 FROM novels WHERE exported_name IS NOT NULL AND lower(exported_name) = lower($2))",
            );
            if !folder.join(&free).exists() && claim.bind(novel).bind(&free).run(&mut tx).await? == 1 {
                name = Some(free);
            }
        }
        tx.commit().await?;
        Ok((revision, name.unwrap_or_default()))
    }
}
