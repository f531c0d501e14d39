//! The row around each link of a list: its title, dates and lock.

use std::collections::HashMap;
use std::hash::Hash;

use super::{Pick, gaps};
use crate::ChapterLink;
use crate::html::{Node, Tree, collapse};
use crate::numbers::is_chapter_title;
use crate::reading::Reading;
use crate::words::{DATE, Pattern, pattern};

static LOCK_SIGN: Pattern = pattern!("🔒|(?:^|[\\[(（【 ])(?:vip|locked|premium|付[费費]|有料)(?:$|[\\])）】])");

pub struct Rows {
    /// In page order.
    pub chapters: Vec<ChapterLink>,
    /// The titles of rows that have no usable link.
    pub without_link: Vec<String>,
}

/// A hash of the tags of the blocks above a node: equal for nodes in the same kind of place.
pub fn path(tree: &Tree, node: usize) -> u64 {
    let blocks = std::iter::successors(Some(tree[node].block), |&block| Some(tree[tree[block].parent].block));
    let tags =
        blocks.take_while(|&block| block != 0).take(24).flat_map(|block| tree[block].tag().bytes().chain([b'>']));
    tags.fold(0, |hash: u64, byte| hash.wrapping_mul(1_099_511_628_211) ^ u64::from(byte))
}

/// The value that occurs most, and first.
pub fn commonest<T: Hash + Eq>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts: HashMap<T, (usize, std::cmp::Reverse<usize>)> = HashMap::new();
    values.enumerate().for_each(|(at, value)| counts.entry(value).or_insert((0, std::cmp::Reverse(at))).0 += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

/// A link's label without the dates and counts that some sites put inside it.
pub fn title(tree: &Tree, link: usize, label: &str) -> String {
    let is_detail = |node: &Node| {
        matches!(node.tag(), "time" | "small")
            || node.is_named(&["date", "time", "update", "count", "counter", "views", "badge"])
    };
    let has_parts = tree.span(link).len() > 2;
    let is_paragraph =
        |&node: &usize| tree[node].is_block() && tree.span(node).skip(1).all(|inner| !tree[inner].is_block());
    let own_line = tree
        .span(link)
        .take(40)
        .filter(is_paragraph)
        .map(|node| tree.label(node))
        .find(|line| is_chapter_title(line) && line.len() > 15 && !DATE.is_match(line));
    let title =
        own_line.unwrap_or_else(|| if has_parts { tree.label_without(link, is_detail) } else { label.to_owned() });
    let tooltip = tree[link].attr("title");
    match title.strip_suffix('…').or(title.strip_suffix("...")) {
        Some(start) if tooltip.len() > start.len() && tooltip.starts_with(start) => collapse(tooltip),
        _ if title.is_empty() => label.to_owned(),
        _ => title,
    }
}

pub fn read(reading: &Reading, picks: &[Pick]) -> Rows {
    let tree = &reading.tree;
    if picks.is_empty() {
        return Rows { chapters: Vec::new(), without_link: Vec::new() };
    }
    let rows = rows(tree, picks);
    let (headings, without_link) = gaps::read(reading, picks, &rows);
    let ruled_locks = reading.rule.list.locked.as_ref().map(|selector| tree.select(selector)).unwrap_or_default();
    let mut volume = None;
    let chapter = |((pick, row), heading): ((&Pick, usize), Option<String>)| {
        volume = heading.or(volume.take());
        let is_ruled_locked = tree.ancestry(pick.node).any(|node| ruled_locks.binary_search(&node).is_ok());
        ChapterLink {
            title: pick.title.clone(),
            url: pick.url.clone(),
            volume: volume.clone(),
            stamp: stamp(tree, row, &pick.title),
            locked: is_ruled_locked || is_locked(tree, row),
        }
    };
    Rows { chapters: picks.iter().zip(rows).zip(headings).map(chapter).collect(), without_link }
}

/// Each link's row: the ancestor that holds no other pick, at the height where most rows are.
fn rows(tree: &Tree, picks: &[Pick]) -> Vec<usize> {
    let alone = |at: usize| {
        let (before, after) = (at.checked_sub(1).map(|at| picks[at].node), picks.get(at + 1).map(|pick| pick.node));
        let holds_other =
            move |node: usize| before.into_iter().chain(after).any(|other| tree.span(node).contains(&other));
        let top = if picks.len() == 1 { tree[picks[0].node].block } else { 0 };
        tree.ancestry(picks[at].node)
            .take(8)
            .take_while(move |&node| !holds_other(node) && node >= top && tree[node].tag() != "body")
    };
    let mut heights: Vec<usize> = (0..picks.len()).map(|at| alone(at).count()).collect();
    heights.sort_unstable();
    let usual = heights[heights.len() / 3];
    (0..picks.len()).map(|at| alone(at).take(usual).last().unwrap_or(picks[at].node)).collect()
}

pub fn is_locked(tree: &Tree, row: usize) -> bool {
    let shows_lock = |node: &Node| {
        node.marks.locked
            || [&*node.text, node.attr("alt")]
                .iter()
                .any(|text| (3..300).contains(&text.len()) && LOCK_SIGN.is_match(text.trim()))
    };
    tree.span(row).take(60).any(|node| shows_lock(&tree[node]))
}

/// Every absolute date in the row, tooltips included, since a revision adds one there.
fn stamp(tree: &Tree, row: usize, title: &str) -> Option<String> {
    let texts = tree
        .span(row)
        .take(60)
        .flat_map(|node| [&*tree[node].text, tree[node].attr("datetime"), tree[node].attr("title")]);
    let dates = texts.filter(|text| text.len() >= 8 && text.trim() != title).flat_map(|text| DATE.find_iter(text));
    let mut dates: Vec<&str> = dates.map(|date| date.as_str()).collect();
    dates.dedup();
    (!dates.is_empty()).then(|| dates.join("; "))
}
