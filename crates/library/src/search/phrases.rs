//! What a search asks for, and whether a text holds it.

use super::Signature;
use crate::words::{Token, tokens};

pub(super) const QUOTES: [char; 3] = ['"', '“', '”'];
/// How many bytes of text an excerpt shows on each side of the match's end.
const BEFORE: usize = 90;
const AFTER: usize = 70;

/// Runs of tokens, all of which must occur. Neither the list nor any run is empty.
pub(super) struct Phrases(Vec<Vec<Token>>);

impl Phrases {
    /// What is between quotation marks is one phrase, and so is each run of other characters without a space.
    pub fn parse(search: &str) -> Option<Self> {
        let pieces = search.split(QUOTES).enumerate().flat_map(|(index, piece)| match index % 2 {
            0 => piece.split_whitespace().collect(),
            _ => vec![piece],
        });
        let phrases: Vec<_> = pieces.map(|piece| cut(piece).0).filter(|phrase| !phrase.is_empty()).collect();
        (!phrases.is_empty()).then_some(Self(phrases))
    }

    /// The bits that the signature of any matching text has. A pair is known only within a sentence.
    pub fn signature(&self) -> Signature {
        let mut signature = Signature::default();
        for phrase in &self.0 {
            let previous = std::iter::once(&Token::Stop).chain(phrase);
            previous.zip(phrase).for_each(|(previous, token)| signature.add(*previous, *token));
        }
        signature
    }

    /// The text around the first phrase, if `text` holds them all.
    pub fn excerpt(&self, text: &str) -> Option<String> {
        let (tokens, ends) = cut(text);
        let end_of = |phrase: &Vec<Token>| {
            tokens.windows(phrase.len()).position(|window| window == phrase).map(|at| ends[at + phrase.len() - 1])
        };
        let end = self.0.iter().map(end_of).collect::<Option<Vec<_>>>()?[0];
        let (from, to) = (text.floor_char_boundary(end.saturating_sub(BEFORE)), text.ceil_char_boundary(end + AFTER));
        let dots = |cut: bool| if cut { "…" } else { "" };
        Some(format!("{}{}{}", dots(from > 0), text[from..to].replace(['\n', '\t'], " ").trim(), dots(to < text.len())))
    }
}

/// The tokens of `text` and where each ends. Stops count only between other tokens, and several as one.
fn cut(text: &str) -> (Vec<Token>, Vec<usize>) {
    let (mut all, mut ends) = (Vec::new(), Vec::new());
    tokens(text, |token, end| {
        if token != Token::Stop || all.last().is_some_and(|last| *last != Token::Stop) {
            all.push(token);
            ends.push(end);
        }
    });
    all.pop_if(|last| *last == Token::Stop);
    (all, ends)
}
