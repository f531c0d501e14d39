//! What stands between the rows of a list: volume headings, and rows that have no link.

use super::pager::is_page_label;
use super::{Pick, rows};
use crate::html::{Line, Tree};
use crate::links::{self, role_of_label};
use crate::numbers::{is_chapter_title, is_volume_title};
use crate::reading::Reading;
use crate::words::{DATE, Pattern, ends_sentence, pattern};

/// A heading over the whole list or a part of the page, not over a volume.
static CAPTION: Pattern = pattern!(
    "最新|目[录錄次]|章[节節]列表|全部章[节節]|^正文$|》正文$|latest|contents|^(?:all )?(?:chapters|episodes)|chapter list"
);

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

/// The volume heading just above each row, if it has one, and the titles of rows without a link.
pub fn read(reading: &Reading, picks: &[Pick], rows: &[usize]) -> (Vec<Option<String>>, Vec<String>) {
    let tree = &reading.tree;
    let list = Rows {
        tree,
        holder: tree.common_ancestor(tree[rows[0]].parent, picks[picks.len() - 1].node),
        path: rows::commonest(picks.iter().map(|pick| rows::path(tree, pick.node))).unwrap_or(0),
        sample: &picks[picks.len() / 2],
        ruled_volumes: reading.rule.list.volumes.as_ref().map(|selector| tree.select(selector)),
    };
    let around = tree.span(if tree[list.holder].tag() == "body" { list.holder } else { tree[list.holder].parent });
    let (mut headings, mut without_link, mut from) = (Vec::new(), Vec::new(), around.start);
    for row in rows.iter().map(|&row| tree.span(row)).chain(std::iter::once(around.end..around.end)) {
        let gap = reading.lines[reading.line_at(from)..].iter().take_while(|line| line.nodes.end <= row.start);
        let gap = gap.filter(|line| line.start() >= from && !line.text.is_empty());
        let (linkless, others): (Vec<&Line>, Vec<&Line>) = gap.partition(|line| list.is_row_without_link(line));
        without_link.extend(linkless.iter().map(|line| line.text.clone()));
        headings.push(list.heading(&others, headings.is_empty().then_some(rows[0])));
        from = row.end;
    }
    headings.pop();
    if list.ruled_volumes.is_none() {
        keep_volumes(&mut headings);
    }
    (headings, without_link)
}

/// Drops the headings that are no volumes: captions, a lone plain one on top, and a blurb under every row.
fn keep_volumes(headings: &mut [Option<String>]) {
    let count = headings.iter().flatten().count();
    let only_on_top = count == 1 && headings[0].is_some();
    let are_blurbs = count > 4 && count * 3 > headings.len() * 2;
    let is_other = |text: &str| CAPTION.is_match(text) || only_on_top && !is_chapter_title(text) || are_blurbs;
    for heading in headings {
        heading.take_if(|text| !is_volume_title(text) && is_other(text));
    }
}

/// What the list's rows look like.
struct Rows<'a> {
    tree: &'a Tree,
    /// The element that holds them all.
    holder: usize,
    path: u64,
    sample: &'a Pick,
    ruled_volumes: Option<Vec<usize>>,
}

impl Rows<'_> {
    fn block(&self, node: usize) -> &crate::html::Node {
        &self.tree[self.tree[node].block]
    }

    fn is_alike(&self, line: &Line) -> bool {
        self.block(line.start()).kind() == self.block(self.sample.node).kind()
    }

    /// The heading among the lines above a row. Above the `first_row` is the rest of the page, so less counts there.
    fn heading(&self, lines: &[&Line], first_row: Option<usize>) -> Option<String> {
        let tree = self.tree;
        let is_beside = |line: &Line, row: usize| self.block(line.start()).parent == tree[row].parent;
        let is_volume = |line: &&&Line| match (&self.ruled_volumes, first_row) {
            (Some(nodes), _) => tree.ancestry(line.start()).any(|node| nodes.binary_search(&node).is_ok()),
            _ if self.block(line.start()).tag() == "h1" => false,
            (None, Some(_)) if line.start() < self.holder => is_volume_title(&line.text) && is_heading(tree, line),
            (None, Some(row)) if !is_beside(line, row) || tree[self.holder].tag() == "body" => is_heading(tree, line),
            (None, _) => is_heading(tree, line) || self.is_divider(line),
        };
        let mut nearest = lines.iter().rev().take(if first_row.is_some() { 2 } else { 6 }).filter(is_volume);
        nearest.clone().find(|line| is_volume_title(&line.text)).or(nearest.next()).map(|line| line.text.clone())
    }

    /// A short line of another kind than the rows, between them.
    fn is_divider(&self, line: &Line) -> bool {
        let is_short = line.text.len() < 120 && !ends_sentence(&line.text) && line.text.contains(char::is_alphabetic);
        let is_chrome = self.tree[line.start()].chrome > self.tree[self.sample.node].chrome;
        is_short && line.linked == 0 && !self.is_alike(line) && !is_chrome && !DATE.is_match(&line.text)
    }

    fn is_row_without_link(&self, line: &Line) -> bool {
        let (tree, start) = (self.tree, line.start());
        let is_template = tree[start].hidden > 0 && tree[self.sample.node].hidden == 0;
        if rows::path(tree, start) != self.path || line.text.len() > 300 || is_template || is_page_label(&line.text) {
            return false;
        }
        let is_titled = is_chapter_title(DATE.replace(&line.text, "").trim());
        let is_inside = tree.span(self.holder).contains(&start);
        let is_item = is_inside && matches!(self.block(start).tag(), "li" | "dd");
        let is_volume = is_volume_title(&line.text) && !is_titled;
        match tree.ancestry(start).take(4).chain(line.nodes.clone()).find(|&node| tree[node].tag() == "a") {
            Some(anchor) if links::target(tree, anchor).is_some() => false,
            Some(anchor) if role_of_label(&line.text).is_none() && !is_volume => {
                let is_like_the_links = self.is_alike(line) && tree[anchor].kind() == tree[self.sample.node].kind();
                is_titled || is_item && is_like_the_links && !tree[anchor].attr("href").starts_with('#')
            }
            _ if is_heading(tree, line) || ends_sentence(&line.text) => false,
            _ if rows::is_locked(tree, tree[start].block) => is_titled || is_item,
            // A bare `div` is like every other on the page.
            _ => is_titled && self.is_alike(line) && self.block(start).kind() != ("div", ""),
        }
    }
}
