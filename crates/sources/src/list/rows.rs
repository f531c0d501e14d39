//! What stands around each link of a list: its row's dates and lock, volume headings, and rows that have no link.

use std::collections::HashMap;
use std::hash::Hash;

use super::Pick;
use crate::ChapterLink;
use crate::html::{Line, Node, Tree, collapse};
use crate::links::{self, role_of_label};
use crate::numbers::{is_chapter_title, is_volume_title};
use crate::reading::Reading;
use crate::words::{DATE, Pattern, ends_sentence, pattern};

/// A heading over the whole list or a part of the page, not over a volume.
static CAPTION: Pattern = pattern!(
    "最新|目[录錄次]|章[节節]列表|全部章[节節]|^正文$|》正文$|latest|contents|^(?:all )?(?:chapters|episodes)|chapter list"
);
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

/// Whether a line is set like a heading, or reads like a volume's.
pub fn is_heading(tree: &Tree, line: &Line) -> bool {
    let (node, block) = (&tree[line.start()], &tree[tree[line.start()].block]);
    let is_set = block.is_heading()
        || matches!(block.tag(), "dt" | "th" | "summary" | "caption")
        || block.has_attr("colspan")
        || node.style.contains(document::Style::BOLD);
    let is_named = || block.is_named(&["volume", "vol", "juan"]) || block.marks.title;
    (1..200).contains(&line.text.len()) && (is_volume_title(&line.text) || !line.is_links() && (is_set || is_named()))
}

pub fn read(reading: &Reading, picks: &[Pick]) -> Rows {
    let tree = &reading.tree;
    let Some((first, last)) = picks.first().zip(picks.last()) else {
        return Rows { chapters: Vec::new(), without_link: Vec::new() };
    };
    let rows = rows(tree, picks);
    let list = tree.common_ancestor(tree[rows[0]].parent, last.node);
    let sample = Sample {
        reading,
        path: commonest(picks.iter().map(|pick| path(tree, pick.node))).unwrap_or(0),
        kind: tree[tree[picks[picks.len() / 2].node].block].kind(),
        first,
        list,
    };
    let select = |selector: &Option<crate::rules::Selector>| selector.as_ref().map(|selector| tree.select(selector));
    let (ruled_volumes, ruled_locks) =
        (select(&reading.rule.list.volumes), select(&reading.rule.list.locked).unwrap_or_default());

    let around = tree.span(if tree[list].tag() == "body" { list } else { tree[list].parent });
    let (mut headings, mut without_link, mut from) = (Vec::new(), Vec::new(), around.start);
    for (at, row) in rows.iter().map(|&row| tree.span(row)).chain(std::iter::once(around.end..around.end)).enumerate() {
        let gap = &reading.lines[reading.line_at(from)..];
        let gap = gap
            .iter()
            .take_while(|line| line.nodes.end <= row.start)
            .filter(|line| line.start() >= from && !line.text.is_empty());
        let (linkless, others): (Vec<&Line>, Vec<&Line>) = gap.partition(|line| sample.is_row_without_link(line));
        without_link.extend(linkless.iter().map(|line| line.text.clone()));
        let is_volume = |line: &&&Line| match &ruled_volumes {
            Some(nodes) => tree.ancestry(line.start()).any(|node| nodes.binary_search(&node).is_ok()),
            None if at == 0 && line.start() < list => is_volume_title(&line.text) && is_heading(tree, line),
            None => {
                is_heading(tree, line)
                    || at > 0 && sample.is_divider(line)
                    || at == 0
                        && tree[tree[line.start()].block].parent == tree[row.start].parent
                        && tree[list].tag() != "body"
                        && sample.is_divider(line)
            }
        };
        let nearest = others.iter().rev().take(if at == 0 { 2 } else { 6 });
        headings.push(
            nearest
                .clone()
                .filter(is_volume)
                .find(|line| is_volume_title(&line.text))
                .or(nearest.clone().find(is_volume))
                .filter(|line| tree[tree[line.start()].block].tag() != "h1")
                .map(|line| line.text.clone()),
        );
        from = row.end;
    }
    settle_headings(&mut headings, picks.len(), ruled_volumes.is_some());

    let mut volume = None;
    let chapter = |((pick, row), heading): ((&Pick, usize), Option<String>)| {
        volume = heading.or(volume.take());
        let locked =
            is_locked(tree, row) || tree.ancestry(pick.node).any(|node| ruled_locks.binary_search(&node).is_ok());
        ChapterLink {
            title: pick.title.clone(),
            url: pick.url.clone(),
            volume: volume.clone(),
            stamp: stamp(tree, row, &pick.title),
            locked,
        }
    };
    Rows { chapters: picks.iter().zip(rows).zip(headings).map(chapter).collect(), without_link }
}

/// Keeps the headings that are volumes: not captions, not a lone plain one, and not a blurb under every row.
fn settle_headings(headings: &mut Vec<Option<String>>, rows: usize, are_ruled: bool) {
    headings.truncate(rows);
    let count = headings.iter().flatten().count();
    let only_on_top = count == 1 && headings[0].is_some();
    for heading in headings.iter_mut().filter(|_| !are_ruled) {
        heading.take_if(|text| {
            !is_volume_title(text)
                && (CAPTION.is_match(text)
                    || only_on_top && !is_chapter_title(text)
                    || count > 4 && count * 3 > rows * 2)
        });
    }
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

/// What the list's rows look like.
struct Sample<'a> {
    reading: &'a Reading<'a>,
    path: u64,
    kind: (&'a str, &'a str),
    first: &'a Pick,
    /// The element that holds them all.
    list: usize,
}

impl Sample<'_> {
    fn is_row_without_link(&self, line: &Line) -> bool {
        let tree = &self.reading.tree;
        let block = tree[line.start()].block;
        if path(tree, line.start()) != self.path
            || line.text.len() > 300
            || tree[line.start()].hidden > tree[self.first.node].hidden
        {
            return false;
        }
        let anchor =
            tree.ancestry(line.start()).take(4).chain(line.nodes.clone()).find(|&node| tree[node].tag() == "a");
        let is_alike = tree[block].kind() == self.kind;
        match anchor {
            Some(anchor) if links::target(tree, anchor).is_some() => false,
            Some(anchor) if role_of_label(&line.text).is_none() && !is_volume_title(&line.text) => {
                is_chapter_title(&line.text) && !super::pager::is_page_label(&line.text)
                    || is_alike
                        && matches!(self.kind.0, "li" | "dd")
                        && tree.span(self.list).contains(&block)
                        && tree[anchor].kind() == tree[self.first.node].kind()
                        && !tree[anchor].attr("href").starts_with('#')
            }
            // In Japanese lists, 章 heads a group of 話.
            _ => {
                let heads_group = line.text.contains('章') && !self.first.title.contains('章') && !is_alike;
                let is_row = is_chapter_title(&line.text)
                    && !is_heading(tree, line)
                    && !ends_sentence(&line.text)
                    && !DATE.is_match(&line.text)
                    && !super::pager::is_page_label(&line.text);
                !heads_group
                    && (is_alike && is_row && self.kind.0 != "div"
                        || is_row && is_locked(tree, block)
                        || is_alike && is_row && !self.kind.1.is_empty())
            }
        }
    }

    /// A short line of another kind than the rows, between them.
    fn is_divider(&self, line: &Line) -> bool {
        let block = &self.reading.tree[self.reading.tree[line.start()].block];
        let is_short = line.text.len() < 120 && !ends_sentence(&line.text) && line.text.contains(char::is_alphabetic);
        is_short
            && line.linked == 0
            && block.kind() != self.kind
            && block.chrome <= self.reading.tree[self.first.node].chrome
            && !DATE.is_match(&line.text)
    }
}

fn is_locked(tree: &Tree, row: usize) -> bool {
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
