//! Small named values that all processes share.

use jobline_sql::{Target, query};

use crate::Result;

pub(crate) async fn read(target: impl Into<Target<'_>>, name: &str) -> Result<Option<String>> {
    let row = query("SELECT value FROM jobline_marks WHERE name = $1").bind(name).optional(target).await?;
    Ok(row.map(|(value,)| value))
}

/// Returns whether the value changed. Of several processes that write the same value, one sees that.
pub(crate) async fn write(target: impl Into<Target<'_>>, name: &str, value: &str) -> Result<bool> {
    let upsert = query(
        "INSERT INTO jobline_marks VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET value = $2 WHERE jobline_marks.value <> $2",
    );
    Ok(upsert.bind(name).bind(value).run(target).await? > 0)
}
