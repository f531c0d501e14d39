//! Small facts about words in Chinese, Japanese and English that several heuristics share.

use std::sync::LazyLock;

use regex::Regex;

/// A regular expression that is compiled on first use.
pub type Pattern = LazyLock<Regex>;

/// Makes a [`Pattern`] of alternatives, matched in any letter case.
macro_rules! pattern {
    ($first:literal $(, $rest:literal)* $(,)?) => {
        std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?i)", $first $(, "|", $rest)*)).expect("the pattern is valid")
        })
    };
}
pub(crate) use pattern;

pub static SPOILER: Pattern = pattern!("spoiler", "[剧劇]透", "ネタバレ");

/// An absolute date, with its time if there is one.
pub static DATE: Pattern = pattern!(
    r"(?:19|20)[0-9]{2} ?[-/.年] ?[0-9]{1,2} ?[-/.月] ?[0-9]{1,2}日?(?:[ T]?[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)?",
    r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:19|20)[0-9]{2}",
    r"(?:[0-9]{1,2} )?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? (?:[0-9]{1,2}(?:st|nd|rd|th)?,? )?20[0-9]{2}",
);

/// Folds the full-width and mathematical forms of Latin letters and digits to ASCII, in lower case.
pub fn fold(character: char) -> char {
    let folded = match u32::from(character) {
        code @ 0xff01..=0xff5e => char::from_u32(code - 0xfee0),
        code @ 0x1d400..=0x1d6a3 => char::from_u32(u32::from(b'a') + (code - 0x1d400) % 26),
        _ => None,
    };
    folded.unwrap_or(character).to_ascii_lowercase()
}

/// Only the letters and digits, folded: equal for two spellings that differ in spacing, case or punctuation.
pub fn key(text: &str) -> String {
    text.chars().map(fold).filter(|character| character.is_alphanumeric()).collect()
}

/// A page title's pieces: the book, the author, the site and so on.
pub fn title_parts(title: &str) -> impl Iterator<Item = &str> + Clone {
    title.split(['|', '_', '｜']).flat_map(|part| part.split(" - ")).flat_map(|part| part.split(" – ")).map(str::trim)
}

/// The sum of the points whose evidence holds.
pub fn score(evidence: &[(bool, i32)]) -> i32 {
    evidence.iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum()
}

pub fn ends_sentence(text: &str) -> bool {
    text.ends_with(['.', '!', '?', '"', '”', '’', '…', '。', '！', '？', '」', '』'])
}

/// Whether it has the punctuation of running text.
pub fn is_prose(text: &str) -> bool {
    ends_sentence(text)
        || text.contains(['。', '，', '、', '！', '？', '」', '”', '…'])
        || text.contains(". ")
        || text.len() > 60 && text.contains(", ")
}

/// Whether someone in the story says it, so that it is not the site talking.
pub fn is_speech(text: &str) -> bool {
    text.starts_with(['"', '“', '‘', '\'', '「', '『'])
}

/// The start of a text, for a message.
pub fn excerpt(text: &str) -> String {
    let cut = text.char_indices().nth(60).map_or(text.len(), |(at, _)| at);
    format!("\"{}{}\"", &text[..cut], if cut < text.len() { "…" } else { "" })
}
