//! The story's lines as the blocks of a document.

use std::collections::{BTreeMap, HashSet};

use document::{Block, Cell, Document, Inline};

use super::inlines::{Inlines, tidy};
use super::{Found, footnotes};
use crate::html::Tree;

pub fn render(found: &Found) -> Document {
    let mut inlines = Inlines { found, marks: BTreeMap::new(), footnotes: Vec::new() };
    let mut in_footnotes = HashSet::new();
    let mut numbers = BTreeMap::new();
    for (mark, lines) in footnotes::find(found) {
        let number = *numbers.entry(lines.start).or_insert_with(|| {
            in_footnotes.extend(lines.clone());
            let note = joined(&mut inlines, &lines.collect::<Vec<_>>());
            inlines.footnotes.push(without_own_marks(note));
            inlines.footnotes.len() - 1
        });
        inlines.marks.insert(mark, number);
    }
    let story: Vec<usize> = found.story.lines.iter().copied().filter(|line| !in_footnotes.contains(line)).collect();
    let middle = story.get(story.len() / 2).copied().unwrap_or(0);
    let (before, after) = found.story.notes.split_at(found.story.notes.partition_point(|&line| line < middle));
    let [notes_before, body, notes_after] = [before, &story, after].map(|lines| blocks(&mut inlines, lines));
    Document { body, notes_before, notes_after, footnotes: inlines.footnotes }
}

/// A footnote without its leading number and its link back.
fn without_own_marks(mut note: Vec<Inline>) -> Vec<Inline> {
    if let Some(Inline::Text(text) | Inline::Styled(text, _)) = note.first_mut() {
        let rest = text.trim_start_matches(['[', '(']).trim_start_matches(|c: char| c.is_ascii_digit());
        if rest.is_empty() || rest.starts_with([']', ')', '.', ':']) {
            *text = rest.trim_start_matches([']', ')', '.', ':', ' ']).to_owned();
        }
    }
    if let Some(Inline::Text(text)) = note.last_mut() {
        text.truncate(text.trim_end_matches(['↩', '↑', '\u{fe0e}', '\u{fe0f}']).len());
    }
    tidy(note)
}

fn joined(inlines: &mut Inlines, lines: &[usize]) -> Vec<Inline> {
    let mut out = Vec::new();
    for &line in lines {
        let line = inlines.of_line(line);
        out.extend((!out.is_empty() && !line.is_empty()).then_some(Inline::LineBreak));
        out.extend(line);
    }
    out
}

fn blocks(inlines: &mut Inlines, lines: &[usize]) -> Vec<Block> {
    let found = inlines.found;
    let (reading, tree) = (found.reading, &found.reading.tree);
    let start = |line: usize| reading.lines[line].start();
    let double_spaced = lines.iter().filter(|&&line| reading.lines[line].breaks > 1).count() * 2 > lines.len();
    let mut blocks = Vec::with_capacity(lines.len());
    let mut rest = lines;
    while let Some(&first) = rest.first() {
        let block = tree[start(first)].block;
        let count;
        if let Some(table) = data_table(tree, block, found.story.container) {
            count = rest.partition_point(|&line| start(line) < tree[table].end);
            blocks.extend(table_block(inlines, table, &rest[..count]));
        } else {
            // Single breaks part paragraphs too, where one block holds the text and has no other way to.
            let holds_text = !double_spaced && reading.lines_in(block).len() * 2 > lines.len().max(8);
            let folded =
                |line: &&usize| !holds_text && reading.lines[**line].breaks == 1 && tree[start(**line)].block == block;
            count = 1 + rest[1..].iter().take_while(folded).count();
            blocks.extend(text_block(tree, block, found.story.container, joined(inlines, &rest[..count])));
        }
        rest = &rest[count..];
    }
    blocks.dedup_by(|one, other| *one == Block::SceneBreak && *other == Block::SceneBreak);
    blocks.pop_if(|last| *last == Block::SceneBreak);
    if blocks.first() == Some(&Block::SceneBreak) {
        blocks.remove(0);
    }
    blocks
}

fn text_block(tree: &Tree, block: usize, container: usize, line: Vec<Inline>) -> Option<Block> {
    let is_quoted = || tree.ancestry(block).take(3).any(|node| node > container && tree[node].tag() == "blockquote");
    match &tree[block] {
        node if node.tag() == "hr" => Some(Block::SceneBreak),
        _ if line.is_empty() => None,
        node if node.is_heading() => Some(Block::Heading(line)),
        _ if is_quoted() => Some(Block::Quote(line)),
        _ => Some(Block::Paragraph(line)),
    }
}

/// The table that a block is a cell of, or is in a cell of, unless it has one cell and so only draws a box.
fn data_table(tree: &Tree, block: usize, container: usize) -> Option<usize> {
    let mut inside = tree.ancestry(block).take(8).take_while(|&node| node >= container);
    let cell = inside.find(|&node| is_cell(tree, node))?;
    let table = inside.find(|&node| tree[node].tag() == "table")?;
    (table..cell).chain(tree[cell].end..tree[table].end).any(|node| is_cell(tree, node)).then_some(table)
}

fn is_cell(tree: &Tree, node: usize) -> bool {
    matches!(tree[node].tag(), "td" | "th")
}

fn table_block(inlines: &mut Inlines, table: usize, mut lines: &[usize]) -> Option<Block> {
    let reading = inlines.found.reading;
    let tree = &reading.tree;
    let rows = tree.children(table).flat_map(|section| tree.children(section)).filter(|&row| tree[row].tag() == "tr");
    let mut cell = |node: usize| {
        let own;
        (own, lines) = lines.split_at(lines.partition_point(|&line| reading.lines[line].start() < tree[node].end));
        Cell { content: joined(inlines, own), header: tree[node].tag() == "th" }
    };
    let rows =
        rows.map(|row| tree.children(row).filter(|&node| is_cell(tree, node)).map(&mut cell).collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|cells| cells.iter().any(|cell| !cell.content.is_empty())).collect();
    (!rows.is_empty()).then_some(Block::Table(rows))
}
