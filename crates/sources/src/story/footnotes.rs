//! Marks in the text that link to notes further down the page.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::Found;

/// For each marking link, the lines of its note.
pub fn find(found: &Found) -> BTreeMap<usize, Range<usize>> {
    let (reading, tree) = (found.reading, &found.reading.tree);
    let (Some(&first), Some(&last)) = (found.story.lines.first(), found.story.lines.last()) else {
        return BTreeMap::new();
    };
    let text = reading.lines[first].start()..reading.lines[last].nodes.end;
    let is_mark = |label: &str| {
        (1..=6).contains(&label.chars().count()) && !label.chars().any(|c| c.is_alphabetic() && c != '注')
    };
    let marks: Vec<(usize, &str)> = (reading.links.iter())
        .filter(|link| text.contains(&link.node) && is_mark(&link.label))
        .filter_map(|link| Some((link.node, tree[link.node].attr("href").strip_prefix('#')?)))
        .collect();
    if marks.is_empty() {
        return BTreeMap::new();
    }
    let named = (text.start..tree.nodes.len())
        .flat_map(|node| [(tree[node].attr("id"), node), (tree[node].attr("name"), node)]);
    let targets: HashMap<&str, usize> = named.filter(|(name, _)| !name.is_empty()).collect();
    let note = |(mark, name): (usize, &str)| {
        let target = *targets.get(name)?;
        let start = reading.line_at(target);
        let count = if tree[target].is_block() { reading.lines_in(target).len() } else { 1 };
        // An anchor in the middle of a line is a place in the story, not the start of a note.
        let starts_line = reading.lines.get(start)?.start() >= target;
        (starts_line && start > reading.line_at(mark) && (1..=10).contains(&count))
            .then_some((mark, start..start + count))
    };
    marks.into_iter().filter_map(note).collect()
}
