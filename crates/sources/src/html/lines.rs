//! The runs of text between block boundaries and `br` tags.

use std::ops::Range;

use document::Style;

use super::Tree;

/// A line as a browser would lay it out on an endless screen.
#[derive(Default)]
pub struct Line {
    /// From its first text, image or rule to just past its last.
    pub nodes: Range<usize>,
    /// With white space collapsed and trimmed. Empty for a line of images, or a horizontal rule.
    pub text: String,
    /// How many bytes of the text are in links.
    pub linked: usize,
    /// How many `br` tags part it from the line before; 0 after a block boundary.
    pub breaks: usize,
    /// Whether it has more than plain text: emphasis, ruby, images or in-page links.
    pub rich: bool,
}

impl Line {
    /// Whether most of it is links.
    pub fn is_links(&self) -> bool {
        self.linked * 2 > self.text.len()
    }

    /// Its first node, whose ancestry stands for the line's.
    pub fn start(&self) -> usize {
        self.nodes.start
    }
}

impl Tree {
    /// Whether a node shows as part of the line that its block lays out.
    pub fn is_in_line(&self, index: usize) -> bool {
        let node = &self[index];
        !node.aside && node.hidden <= node.block && (node.chrome <= node.block || node.link > node.block)
    }
}

pub fn lines(tree: &Tree) -> Vec<Line> {
    let (mut lines, mut line) = (Vec::new(), Line::default());
    let (mut block, mut breaks) = (0, 0);
    let mut finish = |line: &mut Line| {
        if !line.nodes.is_empty() {
            line.text.truncate(line.text.trim_end().len());
            lines.push(std::mem::take(line));
        }
    };
    for (index, node) in tree.nodes.iter().enumerate() {
        line.rich |= node.marks.footnote;
        if !tree.is_in_line(index) {
            continue;
        }
        if node.block != block {
            finish(&mut line);
            (block, breaks) = (node.block, 0);
        }
        let length = line.text.len();
        let shows = match node.tag() {
            "" => {
                push_collapsed(&mut line.text, &node.text);
                !line.text[length..].trim_start().is_empty()
            }
            "br" if !tree.is_label_break(index) => {
                breaks = if line.nodes.is_empty() { breaks + usize::from(breaks > 0) } else { 1 };
                finish(&mut line);
                false
            }
            tag => matches!(tag, "img" | "hr"),
        };
        if shows {
            if line.nodes.is_empty() {
                (line.nodes.start, line.breaks) = (index, breaks);
            }
            line.nodes.end = index + 1;
            line.linked += if node.link > 0 { line.text.len() - length } else { 0 };
            line.rich |=
                !node.is_text() || node.style != Style::PLAIN || matches!(tree[node.parent].tag(), "ruby" | "rb" | "a");
        }
        line.rich |= node.tag() == "ruby";
    }
    finish(&mut line);
    lines
}

impl Tree {
    /// A `br` directly inside a link only folds its label.
    fn is_label_break(&self, index: usize) -> bool {
        let node = &self[index];
        node.link > 0 && node.link == node.parent && self.span(node.link).len() < 8
    }
}

/// Appends text with each run of white space as one space, none at the start, and no invisible or control characters.
pub fn push_collapsed(out: &mut String, mut text: &str) {
    while let Some(character) = text.chars().next() {
        let mut length = character.len_utf8();
        if character.is_whitespace() {
            if !out.is_empty() && !out.ends_with([' ', '\u{3000}']) {
                out.push(if character == '\u{3000}' { character } else { ' ' });
            }
        } else if shows(character) {
            length += plain_length(&text.as_bytes()[length..]);
            out.push_str(&text[..length]);
        }
        text = &text[length..];
    }
}

fn shows(character: char) -> bool {
    !character.is_control()
        && !matches!(character, '\u{ad}' | '\u{200b}' | '\u{200c}' | '\u{2060}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// How many bytes can be copied as they are: characters that show, and lone spaces. It may stop early.
fn plain_length(bytes: &[u8]) -> usize {
    // Without branches, so that a block is tested in a few vector instructions.
    let suspect = |first: u8, second: u8, third: u8| {
        (first < 0x20)
            | (first == 0x7f)
            | (first == b' ') & (second == b' ')
            | (first == 0xc2)
            | (first == 0xe1) & (second == 0x9a)
            | (first == 0xe2) & (second < 0x82) & !(0x8d..=0x9e).contains(&third)
            | (first == 0xe3) & (second == 0x80) & (third == 0x80)
            | (first == 0xef) & (second > 0xba) & (third > 0xbd)
    };
    let mut plain = 0;
    while let Some(block) = bytes[plain..].first_chunk::<18>()
        && !(0..16).fold(false, |found, at| found | suspect(block[at], block[at + 1], block[at + 2]))
    {
        plain += 16;
    }
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    (plain..bytes.len()).find(|&at| suspect(bytes[at], byte(at + 1), byte(at + 2))).unwrap_or(bytes.len())
}

/// The text on one line, trimmed.
pub fn collapse(text: &str) -> String {
    let mut out = String::new();
    push_collapsed(&mut out, text);
    out.truncate(out.trim_end().len());
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_is_collapsed_alike_wherever_it_stands() {
        for (character, indent) in ('\0'..='\u{ffff}').zip((1..40).cycle()) {
            let (before, after) = ("x".repeat(indent), "y".repeat(40 - indent));
            let kept = match character {
                '\u{3000}' => character.to_string(),
                _ if character.is_whitespace() => " ".into(),
                _ if shows(character) => character.to_string().repeat(2),
                _ => String::new(),
            };
            assert_eq!(collapse(&format!(" {before}{character}{character}{after}\n")), before + &kept + &after);
        }
    }
}
