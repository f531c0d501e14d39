//! Lines that a site puts in every chapter. They stay in the stored text, and are left out where it is shown.

use document::Document;
use jobline_sql::{Tx, query};

use crate::{Library, NovelId, Result, versions};

/// How many chapters are compared.
const SAMPLE: usize = 24;

#[derive(Default)]
pub(crate) struct Furniture(Option<sources::Furniture>);

impl Furniture {
    pub fn strip(&self, document: &mut Document) {
        if let Some(furniture) = &self.0 {
            furniture.strip(document);
        }
    }
}

impl Library {
    pub(crate) async fn furniture(&self, novel: NovelId) -> Result<Furniture> {
        let stored = query("SELECT furniture FROM novels WHERE id = $1 AND furniture IS NOT NULL").bind(novel);
        let stored: Option<(String,)> = stored.optional(&self.db).await?;
        Ok(Furniture(stored.map(|(json,)| serde_json::from_str(&json)).transpose()?))
    }
}

/// Learns a locked novel's furniture anew, from chapters all through the book.
pub(crate) async fn learn(tx: &mut Tx, novel: NovelId) -> Result<()> {
    let shown = versions::shown(&mut *tx, novel).await?;
    let sample = shown.iter().step_by(shown.len().div_ceil(SAMPLE).max(1)).copied().collect();
    let bodies = versions::bodies(&mut *tx, sample).await?;
    let documents = bodies.into_values().map(|body| versions::parse(&body)).collect::<Result<Vec<_>>>()?;
    let furniture = Some(sources::Furniture::learn(&documents)).filter(|furniture| !furniture.is_empty());
    let furniture = furniture.as_ref().map(serde_json::to_string).transpose()?;
    query("UPDATE novels SET furniture = $2 WHERE id = $1").bind(novel).bind(furniture).run(tx).await?;
    Ok(())
}
