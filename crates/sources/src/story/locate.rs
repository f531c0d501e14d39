//! Which part of the page holds the story.
//!
//! The *densest prose* heuristic credits each line to the nearest element that holds several, takes the element
//! with the most, and then takes in the siblings that continue it.

use std::ops::Range;

use super::judge::{Judged, Kind};
use crate::Report;
use crate::html::{Node, Tree};
use crate::reading::Reading;

/// The head start, in bytes, of a place for the text: even empty, it beats a stray notice elsewhere.
const NOTICE: f32 = 120.0;

/// Where the story is, before its edges are trimmed.
pub struct Region {
    /// Marks on this element and its ancestors do not count against the lines inside.
    pub container: usize,
    /// Ranges of nodes, in order.
    pub parts: Vec<Range<usize>>,
    pub is_vouched: bool,
}

pub fn by_rule(reading: &Reading, report: &mut Report) -> Option<Region> {
    let (tree, selectors) = (&reading.tree, &reading.rule.chapter.text);
    let Some(matches) = selectors.iter().map(|selector| tree.select(selector)).find(|found| !found.is_empty()) else {
        if !selectors.is_empty() {
            reading.fell_back("chapter.text", report);
        }
        return None;
    };
    report.decide("text", "rule: chapter.text");
    let mut parts: Vec<Range<usize>> = matches.iter().map(|&node| tree.span(node)).collect();
    parts.dedup_by(|inner, outer| outer.contains(&inner.start));
    Some(Region { container: matches[0], parts, is_vouched: true })
}

pub fn by_prose(reading: &Reading, judged: &[Judged], report: &mut Report) -> Region {
    let tree = &reading.tree;
    let weights = Weights::new(reading, judged);
    let core = weights.densest(reading, judged);
    let (mut container, mut part) = (core, tree.span(core));
    for current in tree.ancestry(core).take_while(|&node| tree[node].tag() != "body") {
        let parent = tree[current].parent;
        if weights.prose[core] == 0 {
            break;
        } else if weights.prose[parent] == weights.prose[current] {
            continue;
        }
        let Some(wider) = weights.widen(tree, current) else { break };
        (container, part) = (parent, wider);
    }
    report.decide("text", format!("densest prose, in {}", describe(&tree[container])));
    let is_vouched = is_named_content(tree, container) && tree[container].chrome == 0;
    Region { container, parts: vec![part], is_vouched }
}

/// An element as a selector, to show the user.
fn describe(node: &Node) -> String {
    match (node.attr("id"), node.attr("class").split_ascii_whitespace().next()) {
        ("", Some(class)) => format!("{}.{class}", node.tag()),
        ("", None) => node.tag().to_owned(),
        (id, _) => format!("{}#{id}", node.tag()),
    }
}

fn is_named_content(tree: &Tree, node: usize) -> bool {
    tree.ancestry(node).take(2).any(|node| tree[node].marks.content)
}

/// An element that a template has set aside for the text.
fn is_place_for_text(tree: &Tree, index: usize) -> bool {
    let node = &tree[index];
    node.marks.content
        && node.tag() == "div"
        && node.has_attr("id")
        && node.chrome == 0
        && node.hidden == 0
        && node.note == 0
}

/// Elements that are a paragraph or a part of one, however many lines they have.
pub fn is_paragraph(node: &Node) -> bool {
    node.is_heading() || matches!(node.tag(), "p" | "blockquote" | "pre" | "tr" | "tbody" | "table" | "figure")
}

/// Sums over each node's subtree.
struct Weights {
    prose: Vec<usize>,
    lines: Vec<usize>,
    /// Navigation lines and main headings, which a story does not run across.
    fences: Vec<usize>,
}

impl Weights {
    fn new(reading: &Reading, judged: &[Judged]) -> Self {
        let tree = &reading.tree;
        let zeros = vec![0; tree.nodes.len()];
        let mut sums = Self { prose: zeros.clone(), lines: zeros.clone(), fences: zeros };
        for (line, judged) in reading.lines.iter().zip(judged) {
            let node = &tree[line.start()];
            sums.prose[line.start()] = if node.hidden > 0 { judged.prose / 8 } else { judged.prose };
            sums.lines[line.start()] = usize::from(judged.prose > 0 && node.hidden == 0);
            sums.fences[line.start()] = usize::from(judged.kind == Kind::Navigation || tree[node.block].tag() == "h1");
        }
        for index in (1..tree.nodes.len()).rev() {
            for sum in [&mut sums.prose, &mut sums.lines, &mut sums.fences] {
                sum[tree[index].parent] += sum[index];
            }
        }
        sums
    }

    fn densest(&self, reading: &Reading, judged: &[Judged]) -> usize {
        let tree = &reading.tree;
        let mut owners = vec![0; tree.nodes.len()];
        for (index, node) in tree.nodes.iter().enumerate().skip(1) {
            let holds_text = self.lines[index] > 1 || node.is_block() && node.marks.content && node.has_attr("id");
            let owns = node.tag() == "body" || holds_text && !is_paragraph(node) && tree[node.block].tag() != "p";
            owners[index] = if owns { index } else { owners[node.parent] };
        }
        let mut credit = vec![0.0; tree.nodes.len()];
        for (line, judged) in reading.lines.iter().zip(judged) {
            let node = &tree[line.start()];
            let doubts =
                [(node.hidden > 0, 0.05), (node.in_comments, 0.1), (node.chrome > 0, 0.15), (node.note > 0, 0.1)];
            let trust: f32 = doubts.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
            credit[owners[line.start()]] += judged.prose as f32 * trust;
        }
        let score = |node: usize| match node {
            _ if tree.ancestry(node).take(3).any(|node| tree[node].marks.synopsis) => credit[node] * 0.3,
            _ if is_place_for_text(tree, node) && (credit[node] > 0.0 || self.prose[node] == 0) => {
                credit[node] * 2.5 + NOTICE
            }
            _ if is_named_content(tree, node) => credit[node] * 2.5,
            _ => credit[node],
        };
        let credited = (0..credit.len()).filter(|&node| credit[node] > 0.0 || is_place_for_text(tree, node));
        credited.max_by(|&one, &other| score(one).total_cmp(&score(other))).unwrap_or(0)
    }

    /// The range of `current` and those of its siblings that continue its text, if any do.
    fn widen(&self, tree: &Tree, current: usize) -> Option<Range<usize>> {
        let (own, parent) = (&tree[current], tree[current].parent);
        let siblings: Vec<usize> = tree.children(parent).collect();
        let is_loose = |node: &Node| is_paragraph(node) && !node.is_heading() || !node.is_block();
        let loose: usize =
            siblings.iter().filter(|&&at| at != current && is_loose(&tree[at])).map(|&at| self.prose[at]).sum();
        let is_unnamed = |node: &Node| node.attr("class").is_empty() && node.attr("id").is_empty();
        let pasted = is_unnamed(own)
            && (tree[parent].marks.content || is_unnamed(&tree[parent]) && tree[parent].tag() == own.tag());
        let is_labelled = own.marks.content && own.has_attr("id") && !tree[parent].marks.content;
        let continues = |&sibling: &usize| {
            let (node, prose) = (&tree[sibling], self.prose[sibling]);
            let stem = |node: &Node| node.attr("id").trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
            let marks = node.marks;
            if prose == 0 || marks.chrome || marks.note || marks.hidden || marks.synopsis {
                false
            } else if is_loose(node) {
                pasted || !own.is_block() || loose * 6 > self.prose[current] && !is_labelled
            } else if is_unnamed(node) && is_unnamed(own) {
                pasted || prose * 6 > self.prose[current]
            } else {
                let twin =
                    node.tag() == own.tag() && node.attr("class") == own.attr("class") && stem(node) == stem(own);
                let is_layout = matches!(node.kind().1, "row" | "container" | "card" | "col" | "clearfix" | "box");
                twin && !is_layout || prose * 2 > self.prose[current] && self.is_text_alone(tree, sibling)
            }
        };
        let at = siblings.binary_search(&current).ok()?;
        // A paragraph that holds a typed "next chapter" link is part of the text; any other fence ends it.
        let open = |sibling: &&usize| {
            self.fences[**sibling] == 0
                || tree[**sibling].tag() == "p"
                || self.prose[**sibling] * 2 > self.prose[current]
        };
        let first = siblings[..at].iter().rev().take_while(open).copied().filter(continues).last();
        let last = siblings[at + 1..].iter().take_while(open).copied().filter(continues).last();
        first.or(last).map(|_| first.unwrap_or(current)..tree[last.unwrap_or(current)].end)
    }

    /// Whether a node is running text, without the controls and links of a page's other regions.
    fn is_text_alone(&self, tree: &Tree, index: usize) -> bool {
        let others =
            tree.span(index).filter(|&at| tree[at].link == at || tree[at].marks.chrome || tree[at].marks.note).count();
        others * 8 < self.lines[index] && self.prose[index] > 200
    }
}
