//! Which stored novel a page is.

use std::collections::HashSet;

use document::Document;
use jobline_sql::{Rows, query};
use xxhash_rust::xxh3::xxh3_128;

use super::likeness::{Likeness, load_texts};
use crate::fingerprint::Prepared;
use crate::library::{MAX_KEY_BYTES, recount_and_commit};
use crate::novels::{COLUMNS, index_names};
use crate::words::letters;
use crate::{Error, Library, Novel, NovelId, Result, versions};

/// What a site says of a novel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Info {
    /// Its title. If it is empty, the URL stands in.
    pub title: String,
    /// The author's name.
    pub author: Option<String>,
    /// The URL under which [`Library::store_image`] is given its cover.
    pub cover_url: Option<String>,
    /// Plain text, one paragraph a line.
    pub synopsis: Option<String>,
    /// A BCP 47 tag.
    pub language: String,
    /// Whether the site calls it complete.
    pub finished: bool,
}

impl Novel {
    /// Whether a page that says `info` is plainly this novel's. If not, the novel may only have been renamed:
    /// [`Library::recognises`] can tell by a chapter.
    pub fn looks_like(&self, info: &Info) -> bool {
        let authors = self.site_author.as_deref().zip(info.author.as_deref());
        let same_author = authors.is_none_or(|(stored, given)| letters(stored) == letters(given));
        let same_title = info.title.is_empty() || letters(&self.site_title) == letters(&info.title);
        self.chapters == 0 || (same_title && same_author)
    }
}

impl Library {
    /// The novel that has been seen under this key, which stands for every spelling of its URL.
    pub async fn find_novel(&self, key: &str) -> Result<Option<Novel>> {
        let find = format!("SELECT {COLUMNS} FROM novels WHERE id = (SELECT novel_id FROM novel_keys WHERE key = $1)");
        Ok(query(find).bind(key).optional(&self.db).await?)
    }

    /// Whether this is the text of one of the novel's chapters, or an edit of one.
    pub async fn recognises(&self, novel: NovelId, document: &Document) -> Result<bool> {
        let (texts, given) = (load_texts(&self.db, novel).await?, Prepared::new(document)?);
        let shown = versions::shown(&self.db, novel).await?;
        let likeness = Likeness::new(shown.iter().filter_map(|id| texts.get(id)).enumerate());
        Ok(!likeness.same(given.print).is_empty() || likeness.similar(&given.sketch).is_some())
    }

    /// Creates or updates a novel, which now lives at `url`. It is the one known under the first of `keys` that is
    /// known at all, and is known under all of them from now on: give the key that was asked for, then the one that
    /// a redirect led to. What the page leaves out is kept.
    pub async fn save_novel(&self, keys: &[&str], url: &str, info: &Info) -> Result<Novel> {
        if keys.is_empty() || keys.iter().any(|key| key.len() > MAX_KEY_BYTES) {
            return Err(Error::Invalid(format!("a novel's URL may have at most {MAX_KEY_BYTES} bytes")));
        }
        let mut tx = self.db.begin().await?;
        // Two first syncs under different URLs must not both create it.
        tx.lock("novel_keys").await?;
        let mut known = None;
        for key in keys {
            let owner = query("SELECT novel_id FROM novel_keys WHERE key = $1").bind(*key);
            known = known.or(owner.optional::<(NovelId,)>(&mut tx).await?);
        }
        let create = query(
            "INSERT INTO novels (uid, url, title, language, finished, added_at, updated_at)
             VALUES ($1, $2, $2, 'und', FALSE, $3, $3) RETURNING id",
        );
        let (id,) = match known {
            Some(known) => known,
            None => create.bind(uuid(keys[0])).bind(url).bind(self.now()).one(&mut tx).await?,
        };
        let update = query(
            "UPDATE novels SET (url, title, author, cover_url, synopsis, language, finished) = ($2,
                COALESCE(NULLIF($3, ''), title), COALESCE($4, author), COALESCE($5, cover_url), COALESCE($6, synopsis),
                COALESCE(NULLIF($7, ''), language), $8)
             WHERE id = $1 AND (url <> $2 OR title <> $3 OR COALESCE(author, '') <> $4 OR COALESCE(cover_url, '') <> $5
                OR COALESCE(synopsis, '') <> $6 OR language <> $7 OR finished <> $8)",
        );
        let update = update.bind(id).bind(url).bind(info.title.trim()).bind(info.author.clone());
        let update = update.bind(info.cover_url.clone()).bind(info.synopsis.clone()).bind(&info.language);
        let changed = update.bind(info.finished).run(&mut tx).await? > 0;
        add_keys(&mut tx, id, keys.iter().copied()).await?;
        index_names(&mut tx, id).await?;
        recount_and_commit(tx, id, changed).await?;
        self.novel(id).await
    }
}

/// Gives a novel those of `keys` that no other has.
pub(crate) async fn add_keys(tx: &mut jobline_sql::Tx, novel: NovelId, keys: impl Iterator<Item = &str>) -> Result<()> {
    let add =
        query("INSERT INTO novel_keys (key, novel_id) SELECT key, $1 FROM $rows WHERE true ON CONFLICT DO NOTHING");
    add.bind(novel).rows(Rows::new().column("key", keys.collect::<HashSet<_>>())).run(tx).await?;
    Ok(())
}

/// A version 8 UUID that depends on `name` alone, so that two libraries give a book the same one.
pub(crate) fn uuid(name: &str) -> String {
    let bits = xxh3_128(name.as_bytes()) & !(0xf << 76 | 0x3 << 62) | 0x8 << 76 | 0x2 << 62;
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
