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
        let any = query("SELECT id FROM novels WHERE unreadable LIMIT 1");
        if any.optional::<(i64,)>(&self.db).await?.is_none() {
            return Ok(Vec::new());
        }
        let select = query(
            "SELECT /*pg split_part(rest, '/', 1)*/ /*sqlite substr(rest, 1, instr(rest, '/') - 1)*/ AS host,
                    COUNT(attention) AS failing, MIN(attention) AS why
             FROM (SELECT substr(url, /*pg strpos*/ /*sqlite instr*/ (url, '://') + 3) AS rest,
                          CASE WHEN unreadable THEN attention END AS attention
                   FROM novels WHERE next_check_at IS NOT NULL AND synced_at IS NOT NULL) followed
             GROUP BY 1 HAVING 2 * COUNT(attention) >= COUNT(*)",
        );
        Ok(select.all(&self.db).await?)
    }
}
