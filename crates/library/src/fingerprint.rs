//! What is kept beside a text, so that it can be recognised and found without being read.

use document::Document;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::search::Signature;
use crate::words::{Token, mix, tokens};

/// How many sentences stand for a text.
const SKETCH: usize = 32;

/// A text in its stored form.
pub(crate) struct Prepared {
    pub body: Vec<u8>,
    /// The same for identical documents only.
    pub digest: i64,
    /// The same for stories with the same words and pictures, whatever their notes, markup and spacing.
    pub print: i64,
    pub characters: i64,
    /// The lowest hashes of its sentences, four bytes each. An edit leaves most of them.
    pub sketch: Vec<u8>,
    pub signature: Signature,
}

impl Prepared {
    pub fn new(document: &Document) -> Result<Self> {
        let text = document.text();
        let mut body = Vec::with_capacity(text.len() + text.len() / 8);
        serde_json::to_writer(&mut body, document)?;
        let (mut signature, mut sentences) = (Signature::default(), Vec::new());
        let (mut print, mut sentence, mut previous) = (0, 0, Token::Stop);
        tokens(&text, |token, _| {
            signature.add(std::mem::replace(&mut previous, token), token);
            match token {
                Token::Word(hash) | Token::Character(hash) => {
                    (print, sentence) = (mix(print, hash), mix(sentence, hash));
                }
                Token::Stop if sentence != 0 => sentences.push((std::mem::take(&mut sentence) >> 32) as u32),
                Token::Stop => {}
            }
        });
        sentences.extend((sentence != 0).then_some((sentence >> 32) as u32));
        sentences.sort_unstable();
        sentences.dedup();
        let sketch = sentences.iter().take(SKETCH).flat_map(|hash| hash.to_le_bytes()).collect();
        let wordless = (print == 0).then_some(text.as_str());
        let others = document.images().map(|image| image.url.as_str()).chain(wordless);
        let print = others.fold(print, |print, other| mix(print, xxh3_64(other.as_bytes()))) as i64;
        let (digest, characters) = (xxh3_64(&body) as i64, document.char_count() as i64);
        Ok(Self { body, digest, print, characters, sketch, signature })
    }
}

/// The hashes of a stored sketch.
pub(crate) fn sentences(sketch: &[u8]) -> impl Iterator<Item = u32> {
    sketch.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}
