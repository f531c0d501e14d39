//! Which stored chapter a text is, or is an edit of.

use std::collections::HashMap;

use jobline_sql::{Target, query};

use crate::fingerprint::sentences;
use crate::{ChapterId, NovelId, Result, VersionId};

/// What is known of a version without reading it. [`crate::fingerprint::Prepared`] describes the fields.
#[derive(Clone, Debug, sqlx::FromRow)]
pub(super) struct Text {
    pub id: VersionId,
    pub chapter_id: ChapterId,
    pub digest: i64,
    pub print: i64,
    pub characters: i64,
    pub sketch: Vec<u8>,
}

pub(super) type Texts = HashMap<VersionId, Text>;

/// Every version of every chapter of a novel.
pub(super) async fn load_texts(target: impl Into<Target<'_>>, novel: NovelId) -> Result<Texts> {
    let texts = query(
        "SELECT t.id, t.chapter_id, t.digest, t.print, t.characters, t.sketch
         FROM chapters c JOIN texts t ON t.chapter_id = c.id WHERE c.novel_id = $1",
    );
    Ok(texts.bind(novel).all::<Text>(target).await?.into_iter().map(|text| (text.id, text)).collect())
}

/// Finds chapters, given as indexes, by their text.
#[derive(Default)]
pub(super) struct Likeness {
    prints: HashMap<i64, Vec<usize>>,
    /// The one chapter that has a sentence. A sentence that several have says nothing about any.
    sentences: HashMap<u32, Option<usize>>,
}

impl Likeness {
    pub fn new<'a>(chapters: impl Iterator<Item = (usize, &'a Text)>) -> Self {
        let mut likeness = Self::default();
        for (index, text) in chapters {
            likeness.prints.entry(text.print).or_default().push(index);
            for sentence in sentences(&text.sketch) {
                likeness.sentences.entry(sentence).and_modify(|owner| *owner = None).or_insert(Some(index));
            }
        }
        likeness
    }

    /// The chapters with these very words.
    pub fn same(&self, print: i64) -> &[usize] {
        self.prints.get(&print).map_or(&[], Vec::as_slice)
    }

    /// The chapter that has at least half of the text's telling sentences.
    pub fn similar(&self, sketch: &[u8]) -> Option<usize> {
        let owners = sentences(sketch).map(|sentence| self.sentences.get(&sentence).copied());
        let telling: Vec<_> = owners.filter(|owner| *owner != Some(None)).map(Option::flatten).collect();
        let votes = |owner: usize| telling.iter().filter(|other| **other == Some(owner)).count();
        telling.iter().flatten().copied().find(|owner| votes(*owner) >= telling.len().div_ceil(2).max(2))
    }
}
