//! What a whole book tells, and one page cannot.

use std::collections::{BTreeSet, HashMap, HashSet};

use document::{Block, Document};
use serde::{Deserialize, Serialize};

use crate::story::is_pitch;
use crate::words::{Pattern, fold, is_speech, pattern};

/// With fewer chapters than this, a repeat or an odd length tells nothing.
const ENOUGH: usize = 4;
/// How many blocks at each end of a chapter count as its edge.
const EDGE: usize = 2;

/// A site or a translator addressing the reader.
static TO_THE_READER: Pattern = pattern!(
    "(?:^|[^a-z])(?:readers?|reading|bookmark|subscribe|patreon|discord|donate|translat(?:or|ed|ion)|editor|proofread|website|site|app|ads?|vote|updates?|hosted|sponsor(?:ed)?|brought to you|support (?:us|me|the)|visit us|follow us|copyright)(?:$|[^a-z])|https?:|www\\.",
    "本[书書章]|[书書]友|[读讀]者|更新|投票|月票|推[荐薦]票|[书書][签籤架]|[网網][站址]|下[载載]|[广廣]告|公[众眾][号號]",
    "ブックマーク|ブクマ|評価|感想|お読み|読者|転載|サイト|応援",
);

/// Lines that a site repeats in its chapters.
///
/// A line in half the chapters that talks about reading or the site is removed. A line that opens or closes nearly
/// every chapter, and says nothing of the kind, may as well be the story's refrain: it is moved to the notes, and so
/// is not lost. Other repeats, and all speech, stay.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Furniture {
    removed: BTreeSet<String>,
    noted: BTreeSet<String>,
}

/// A line's letters. Without digits, "Page 3" and "Page 4" are one line.
fn letters(text: &str) -> String {
    text.chars().map(fold).filter(|character| character.is_alphabetic()).collect()
}

/// The text of a block that could be furniture.
fn line(block: &Block) -> Option<String> {
    let is_line = matches!(block, Block::Paragraph(_) | Block::Quote(_) | Block::Heading(_));
    is_line.then(|| block.text()).filter(|text| (8..400).contains(&text.len()) && !is_speech(text))
}

fn is_at_edge(at: usize, length: usize) -> bool {
    at < EDGE || at + EDGE >= length
}

impl Furniture {
    /// Learns from a sample of one book's chapters; a few dozen are plenty.
    pub fn learn(chapters: &[Document]) -> Self {
        #[derive(Default)]
        struct Seen {
            chapters: usize,
            at_edge: usize,
            addresses_reader: bool,
        }
        // Chapters that repeat each other whole would make all their lines look like furniture.
        let distinct: HashSet<&[Block]> = chapters.iter().map(|chapter| &*chapter.body).collect();
        let mut seen: HashMap<String, Seen> = HashMap::new();
        for body in &distinct {
            let mut counted = HashSet::new();
            for (at, text) in body.iter().enumerate().filter_map(|(at, block)| Some((at, line(block)?))) {
                let letters = letters(&text);
                if letters.len() >= 6 && counted.insert(letters.clone()) {
                    let seen = seen.entry(letters).or_default();
                    seen.chapters += 1;
                    seen.at_edge += usize::from(
                        is_at_edge(at, body.len()) && body.len() > 2 * EDGE && !text.contains(char::is_numeric),
                    );
                    seen.addresses_reader |= seen.chapters == 2 && (is_pitch(&text) || TO_THE_READER.is_match(&text));
                }
            }
        }
        let mut furniture = Self::default();
        for (letters, seen) in seen.into_iter().filter(|(_, seen)| seen.chapters >= ENOUGH) {
            if seen.addresses_reader && seen.chapters * 2 >= distinct.len() {
                furniture.removed.insert(letters);
            } else if seen.at_edge * 10 >= distinct.len() * 9 {
                furniture.noted.insert(letters);
            }
        }
        furniture
    }

    /// Whether there is nothing to strip.
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.noted.is_empty()
    }

    /// Takes the furniture out of a chapter's story, unless that is all of it.
    pub fn strip(&self, chapter: &mut Document) {
        let length = chapter.body.len();
        let keys: Vec<String> =
            chapter.body.iter().map(|block| line(block).map(|text| letters(&text)).unwrap_or_default()).collect();
        let is_noted = |at: usize| is_at_edge(at, length) && self.noted.contains(&keys[at]);
        let count = (0..length).filter(|&at| is_noted(at) || self.removed.contains(&keys[at])).count();
        if count == 0 || count == length {
            return;
        }
        for (at, block) in std::mem::take(&mut chapter.body).into_iter().enumerate() {
            match is_noted(at) {
                true if at < EDGE => chapter.notes_before.push(block),
                true => chapter.notes_after.push(block),
                false if self.removed.contains(&keys[at]) => {}
                false => chapter.body.push(block),
            }
        }
    }
}

/// The indexes of chapters that are under a tenth of their book's usual length. They may be stubs, or just short:
/// warn of them and look again later, but keep them.
pub fn outliers(lengths: &[usize]) -> Vec<usize> {
    let mut sorted = lengths.to_vec();
    sorted.sort_unstable();
    let usual = sorted.get(sorted.len() / 2).filter(|_| sorted.len() > ENOUGH).copied().unwrap_or(0);
    (0..lengths.len()).filter(|&at| lengths[at] * 10 < usual).collect()
}
