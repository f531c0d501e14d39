//! The index of chapter text: a bit-sliced signature file, the same on both databases.
//!
//! A text's *signature* is a Bloom filter of its words, and of its characters and pairs of characters in scripts
//! without spaces. Making one costs a small part of what a full-text index does, and needs no dictionary.
//! Signatures wait in `search_signatures` until there are enough for a *segment*. They are then turned on their side:
//! a *slice* holds one bit of each of them, so a query reads only the slices of its own bits.
//!
//! The index gives candidates. Deleted texts and chance matches are among them, so each must be read to be sure.

use std::collections::BTreeMap;

use jobline_sql::{Db, Rows, Tx, query};

use crate::words::{Token, mix};
use crate::{Result, VersionId};

// These sizes are stored data. A signature, and a row of slices, each fill one page of SQLite.
const BITS: usize = 32_000;
const SEGMENT: usize = 1000;
const SLICE_BYTES: usize = SEGMENT / 8;
const SLICES_PER_PART: usize = 32;
/// More bits than this would cost a query more than the candidates that they rule out.
const QUERY_BITS: usize = 48;

/// The set of a text's tokens.
pub(crate) struct Signature(pub Vec<u8>);

impl Default for Signature {
    fn default() -> Self {
        Self(vec![0; BITS / 8])
    }
}

impl Signature {
    /// Adds a token that comes after `previous`. What people search for gets the most bits: a word, or in a script
    /// without spaces a pair of characters. Pairs of words are many, and serve only phrases.
    #[inline]
    pub fn add(&mut self, previous: Token, token: Token) {
        match token {
            Token::Word(hash) => self.set(hash, 4),
            Token::Character(hash) => self.set(hash, 2),
            Token::Stop => {}
        }
        match (previous, token) {
            (Token::Word(first), Token::Word(second)) => self.set(mix(first, second), 1),
            (Token::Character(first), Token::Character(second)) => self.set(mix(first, second), 3),
            _ => {}
        }
    }

    #[inline]
    fn set(&mut self, mut hash: u64, bits: u32) {
        for _ in 0..bits {
            hash = mix(hash, 1);
            let bit = (((hash >> 32) * BITS as u64) >> 32) as usize;
            self.0[bit / 8] |= 1 << (bit % 8);
        }
    }
}

/// The numbers of the bits that are set.
fn ones(bytes: &[u8]) -> impl Iterator<Item = usize> {
    bytes.chunks(8).enumerate().flat_map(|(index, chunk)| {
        let mut word = chunk.iter().rev().fold(0u64, |word, byte| word << 8 | u64::from(*byte));
        std::iter::from_fn(move || {
            let bit = (word != 0).then(|| index * 64 + word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some(bit)
        })
    })
}

/// Adds new texts.
pub(crate) async fn add(tx: &mut Tx, texts: Vec<(VersionId, Signature)>) -> Result<()> {
    // Looking for a full segment at every commit would be a waste, and any process may store the next text.
    let look = texts.iter().any(|(id, _)| id.0 % (SEGMENT as i64 / 8) == 0);
    let (ids, bits): (Vec<_>, Vec<_>) = texts.into_iter().map(|(id, signature)| (id, signature.0)).unzip();
    let add = query("INSERT INTO search_signatures (text_id, bits) SELECT id, bits FROM $rows");
    add.rows(Rows::new().column("id", ids).column("bits", bits)).run(&mut *tx).await?;
    if look { seal(tx).await } else { Ok(()) }
}

/// Makes a segment, if enough signatures wait.
async fn seal(tx: &mut Tx) -> Result<()> {
    let waiting =
        query("SELECT text_id FROM search_signatures ORDER BY text_id LIMIT $1 /*pg FOR UPDATE SKIP LOCKED*/");
    let waiting: Vec<(i64,)> = waiting.bind(SEGMENT as i64).all(&mut *tx).await?;
    if waiting.len() < SEGMENT {
        return Ok(());
    }
    let (mut ids, mut parts) = (Vec::new(), vec![vec![0u8; SLICES_PER_PART * SLICE_BYTES]; BITS / SLICES_PER_PART]);
    for some in waiting.chunks(128) {
        let take = query("DELETE FROM search_signatures WHERE text_id IN $list RETURNING text_id, bits");
        let take = take.list(some.iter().map(|(id,)| *id));
        for (id, bits) in take.all::<(i64, Vec<u8>)>(&mut *tx).await? {
            let place = ids.len();
            ones(&bits).for_each(|bit| {
                parts[bit / SLICES_PER_PART][bit % SLICES_PER_PART * SLICE_BYTES + place / 8] |= 1 << (place % 8);
            });
            ids.push(id.to_le_bytes());
        }
    }
    let segment = query("INSERT INTO search_segments (text_ids) VALUES ($1) RETURNING id").bind(ids.into_flattened());
    let (segment,): (i64,) = segment.one(&mut *tx).await?;
    let rows = Rows::new().column("part", 0..parts.len() as i64).column("bits", parts);
    let slices = query("INSERT INTO search_slices (part, segment_id, bits) SELECT part, $1, bits FROM $rows");
    slices.bind(segment).rows(rows).run(tx).await?;
    Ok(())
}

/// The texts that may hold every token of `wanted`, newest first.
pub(crate) async fn candidates(db: &Db, wanted: &Signature) -> Result<Vec<VersionId>> {
    let bits: Vec<_> = ones(&wanted.0).take(QUERY_BITS).collect();
    // The waiting ones are read first: one that is sealed meanwhile is then found twice rather than never.
    let mut found = waiting_candidates(db, &bits).await?;
    found.extend(sealed_candidates(db, &bits).await?);
    found.sort_unstable_by(|a, b| b.cmp(a));
    found.dedup();
    Ok(found)
}

async fn waiting_candidates(db: &Db, bits: &[usize]) -> Result<Vec<VersionId>> {
    let waiting: Vec<(VersionId, Vec<u8>)> = query("SELECT text_id, bits FROM search_signatures").all(db).await?;
    let holds = |signature: &[u8]| bits.iter().all(|bit| signature[bit / 8] >> (bit % 8) & 1 == 1);
    Ok(waiting.into_iter().filter(|(_, signature)| holds(signature)).map(|(id, _)| id).collect())
}

async fn sealed_candidates(db: &Db, bits: &[usize]) -> Result<Vec<VersionId>> {
    let rows = (Rows::new().column("part", bits.iter().map(|bit| (bit / SLICES_PER_PART) as i64)))
        .column("start", bits.iter().map(|bit| (bit % SLICES_PER_PART * SLICE_BYTES + 1) as i64));
    let slices = query(
        "SELECT s.segment_id, substr(s.bits, CAST(r.start AS INTEGER), CAST($1 AS INTEGER))
         FROM $rows JOIN search_slices s ON s.part = r.part",
    );
    let mut segments = BTreeMap::new();
    for (segment, slice) in slices.bind(SLICE_BYTES as i64).rows(rows).all::<(i64, Vec<u8>)>(db).await? {
        let common = segments.entry(segment).or_insert([u8::MAX; SLICE_BYTES]);
        common.iter_mut().zip(slice).for_each(|(common, byte)| *common &= byte);
    }
    segments.retain(|_, common| common.iter().any(|byte| *byte != 0));
    let members = query("SELECT s.id, s.text_ids FROM $rows JOIN search_segments s ON s.id = r.id");
    let members: Vec<(i64, Vec<u8>)> = members.rows(Rows::new().column("id", segments.keys().copied())).all(db).await?;
    let ids = members
        .iter()
        .flat_map(|(segment, ids)| ones(&segments[segment]).filter_map(|place| ids.as_chunks().0.get(place)));
    Ok(ids.map(|id| VersionId(i64::from_le_bytes(*id))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::tokens;

    fn signature(text: &str) -> Signature {
        let (mut signature, mut previous) = (Signature::default(), Token::Stop);
        tokens(text, |token, _| signature.add(std::mem::replace(&mut previous, token), token));
        signature
    }

    #[test]
    fn a_long_chapter_matches_few_words_by_chance() {
        let mut dice = fastrand::Rng::with_seed(1);
        let chapter = signature(&(0..3500).map(|_| format!("w{} ", dice.u32(..1000))).collect::<String>());
        let holds = |word: &String| ones(&signature(word).0).all(|bit| chapter.0[bit / 8] >> (bit % 8) & 1 == 1);
        let by_chance = (1000..3000).map(|number| format!("w{number}")).filter(holds).count();
        assert!(by_chance < 12, "{by_chance} of 2000");
    }
}
