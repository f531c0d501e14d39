//! Which lines of the story's region are story, which are the author's notes, and which are neither.

use std::collections::HashMap;
use std::ops::Range;

use super::Story;
use super::judge::{Judged, Kind};
use super::locate::{Region, is_paragraph};
use crate::reading::Reading;
use crate::words::{DATE, Pattern, ends_sentence, is_prose, pattern};

/// The caption of a box of notes.
static NOTE_CAPTION: Pattern = pattern!(
    "^(?:announcement|(?:author|translator)(?:'s|’s|s)? (?:notes?|thoughts?)|a note from .{1,40}|notes?)[:：]?$",
    "^(?:作者(?:有[话話][说說]|有[话話]要[说說]|的[话話])|前書き|後書き|まえがき|あとがき)[:：]?$",
);

/// A line of facts about the chapter, as sites put under its title.
static BYLINE: Pattern = pattern!(
    "^(?:作者|[书書]名|小[说說]|更新[时時][间間]|更新日|本章字[数數]|字[数數]|文字数|[发發]布[时時][间間]) ?[:：]",
    "^posted (?:on|by|in) "
);

pub fn trim(reading: &Reading, judged: &[Judged], region: &Region) -> Story {
    let page = Lines { reading, judged };
    let floored = |part: &Range<usize>| {
        let floor = if region.parts.len() == 1 { region.container } else { part.start };
        (reading.line_at(part.start)..reading.line_at(part.end)).map(move |line| (line, floor))
    };
    let mut lines = page.without_marked(&region.parts.iter().flat_map(floored).collect::<Vec<_>>());

    let ruled = reading.rule.chapter.notes.as_ref().map(|selector| reading.tree.select(selector));
    let mut notes = match &ruled {
        Some(boxes) => {
            boxes.iter().flat_map(|&node| reading.line_at(node)..reading.line_at(reading.tree[node].end)).collect()
        }
        None => page.notes(&lines, region.container),
    };
    notes.sort_unstable();
    notes.dedup();
    lines.retain(|line| notes.binary_search(line).is_err());
    notes.retain(|&line| {
        matches!(judged[line].kind, Kind::Text | Kind::Links) && !NOTE_CAPTION.is_match(&reading.lines[line].text)
    });

    page.cut_at_fences(&mut lines, region.container);
    page.cut_edges(&mut lines);
    lines.retain(|&line| judged[line].kind == Kind::Text || page.is_sentence_with_link(line));
    Story { container: region.container, lines, notes, title: String::new(), is_vouched: region.is_vouched }
}

struct Lines<'a> {
    reading: &'a Reading<'a>,
    judged: &'a [Judged],
}

impl Lines<'_> {
    fn node(&self, line: usize) -> &crate::html::Node {
        &self.reading.tree[self.reading.lines[line].start()]
    }

    fn prose(&self, lines: &[usize]) -> usize {
        lines.iter().map(|&line| self.judged[line].prose).sum()
    }

    /// Leaves out the lines that are hidden or chrome below their floor, unless that is most of the text: then the
    /// name misleads, or a script shows it.
    fn without_marked(&self, lines: &[(usize, usize)]) -> Vec<usize> {
        let those = |keep: &dyn Fn(usize, usize) -> bool| -> Vec<usize> {
            lines.iter().filter(|(line, floor)| keep(*line, *floor)).map(|(line, _)| *line).collect()
        };
        let clean = those(&|line, floor| self.node(line).hidden <= floor && self.node(line).chrome <= floor);
        let shown = those(&|line, floor| {
            self.node(line).hidden <= floor
                && (self.node(line).chrome <= floor
                    || self.reading.tree[self.node(line).chrome].tag() == "p"
                    || !self.node(line).in_comments)
        });
        let all = those(&|line, floor| self.node(line).chrome <= floor);
        [shown, all].into_iter().find(|wider| self.prose(wider) > 1000 + 8 * self.prose(&clean)).unwrap_or(clean)
    }

    /// The lines in boxes of notes: inside the region at its ends, or close around it.
    fn notes(&self, lines: &[usize], container: usize) -> Vec<usize> {
        let (reading, tree) = (self.reading, &self.reading.tree);
        let mut captioned = 0..0;
        let boxed: Vec<bool> = lines
            .iter()
            .map(|&line| {
                let (node, text) = (self.node(line), &reading.lines[line].text);
                if text.len() < 60 && NOTE_CAPTION.is_match(text) {
                    let mut holders = tree.ancestry(node.block).take_while(|&holder| holder > container);
                    captioned = holders
                        .find(|&holder| reading.lines_in(holder).len() > 1)
                        .filter(|&holder| reading.line_at(holder) == line && tree[holder].tag() != "p")
                        .map_or(0..0, |holder| tree.span(holder));
                }
                node.note > container || captioned.contains(&reading.lines[line].start())
            })
            .collect();
        let is_story = |at: &usize| !boxed[*at] && self.judged[lines[*at]].prose > 20;
        let (Some(first), Some(last)) = ((0..lines.len()).find(is_story), (0..lines.len()).rfind(is_story)) else {
            return Vec::new();
        };
        let is_note = |at: &usize| {
            boxed[*at] && (!(first..last).contains(at) || tree[self.node(lines[*at]).note].marks.author_note)
        };
        let near = tree.ancestry(container).take(4).last().unwrap_or(0);
        let outside = (reading.line_at(near)..reading.line_at(tree[near].end)).filter(|&line| {
            let node = self.node(line);
            let note = &tree[node.note];
            let is_authors =
                note.marks.author_note || note.attr("class").split_ascii_whitespace().any(|class| class == "notes");
            is_authors
                && node.hidden <= near
                && node.chrome <= near
                && !tree.span(node.note).contains(&container)
                && !tree[node.block].is_heading()
                && lines.binary_search(&line).is_err()
        });
        (0..lines.len()).filter(is_note).map(|at| lines[at]).chain(outside).collect()
    }

    /// Where the story shares its container with the page's heading, navigation parts it from the rest of the page.
    fn cut_at_fences(&self, lines: &mut Vec<usize>, container: usize) {
        let tree = &self.reading.tree;
        let is_title = |line: usize| tree[self.node(line).block].tag() == "h1";
        if tree[container].tag() != "body" && !lines.iter().any(|&line| is_title(line)) {
            return;
        }
        let stretches: Vec<&[usize]> =
            lines.chunk_by(|_, &next| self.judged[next].kind != Kind::Navigation && !is_title(next)).collect();
        let heaviest = stretches.iter().map(|stretch| self.prose(stretch)).max().unwrap_or(0);
        let is_heavy = |stretch: &&[usize]| self.prose(stretch) >= (heaviest / 4).min(400);
        let kept = stretches.iter().position(is_heavy).zip(stretches.iter().rposition(is_heavy));
        *lines = kept.map(|(first, last)| stretches[first..=last].concat()).unwrap_or_default();
    }

    /// What a line's block has in common with the other paragraphs of its text.
    fn form(&self, line: usize) -> (&str, &str) {
        let block = &self.reading.tree[self.node(line).block];
        if is_paragraph(block) { ("p", "") } else { block.kind() }
    }

    /// Beyond the first and last line of the commonest form, keeps only what reads on from them.
    fn cut_edges(&self, lines: &mut Vec<usize>) {
        let mut forms: HashMap<(&str, &str), (usize, usize)> = HashMap::new();
        for &line in lines.iter() {
            forms.entry(self.form(line)).or_insert((0, line)).0 += self.judged[line].prose;
        }
        let Some((&usual, _)) = forms.iter().max_by_key(|(_, weight)| **weight) else { return };
        let is_native =
            |&line: &usize| self.form(line) == usual && self.judged[line].prose > 0 && !self.is_byline(line);
        let (Some(first), Some(last)) = (lines.iter().position(is_native), lines.iter().rposition(is_native)) else {
            return;
        };
        let reads_on = |line: &&usize| !matches!(self.judged[**line].kind, Kind::Navigation | Kind::Links);
        let start = first - lines[..first].iter().rev().take_while(reads_on).count();
        let end = last + 1 + lines[last + 1..].iter().take_while(reads_on).count();
        let kept = (start..end)
            .filter(|at| (first..=last).contains(at) || !self.is_label(lines[*at]) && !self.is_byline(lines[*at]));
        *lines = kept.map(|at| lines[at]).collect();
    }

    /// A word or two alone in a named block, like a button's.
    fn is_label(&self, line: usize) -> bool {
        let (text, block) = (&self.reading.lines[line].text, self.node(line).block);
        let (tag, class) = self.form(line);
        let is_bare = (1..=24).contains(&text.len()) && text.chars().all(|c| c.is_alphanumeric() || c == ' ');
        is_bare && tag == "div" && !class.is_empty() && self.reading.lines_in(block).len() == 1
    }

    fn is_byline(&self, line: usize) -> bool {
        let text = &self.reading.lines[line].text;
        let is_stamp = || {
            self.form(line).0 != "p"
                && !self.form(line).1.is_empty()
                && self.reading.lines_in(self.node(line).block).len() == 1
                && DATE.is_match(text)
        };
        text.len() < 160 && !ends_sentence(text) && (BYLINE.is_match(text) || is_stamp())
    }

    /// A sentence of the story in which a name is a link, as to a glossary.
    fn is_sentence_with_link(&self, line: usize) -> bool {
        let own = &self.reading.lines[line];
        self.judged[line].kind == Kind::Links
            && own.linked < own.text.len()
            && is_prose(&own.text)
            && !super::is_pitch(&own.text)
    }
}
