//! Trouble that concerns a site rather than one novel.

use jobline_sql::query;

use crate::{Library, Result};

/// A site on which at least half of the followed novels cannot be read.
#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct FailingSite {
    /// Its host, with any port.
    pub host: String,
    /// Its followed novels that cannot be read.
    pub failing: i64,
    /// What is wrong with one of them.
    pub why: String,
}

impl Library {
    /// The sites that could be read once, and seem to have changed or gone.
    pub async fn failing_sites(&self) -> Result<Vec<FailingSite>> {
        // This is asked three times a minute, so it reads only two indexes and the unreadable novels.
        let followed = "next_check_at IS NOT NULL AND synced_at IS NOT NULL";
        let select = query(format!(
            "SELECT host, failing, why FROM (
                SELECT host, COUNT(attention) AS failing, MIN(attention) AS why
                FROM novels /*sqlite INDEXED BY novels_unreadable*/ WHERE unreadable AND {followed} GROUP BY host) f
             WHERE 2 * failing >= (SELECT COUNT(*) FROM novels WHERE host = f.host AND {followed})"
        ));
        Ok(select.all(&self.db).await?)
    }
}
