//! A page as an array of nodes in document order, so that a subtree is a range and every pass is a loop.

use std::collections::HashSet;
use std::ops::{Index, Range};

use dom_query::{Document, Matcher, NodeId};
use url::Url;

use super::Node;
use super::flatten::flatten;
use super::lines::push_collapsed;
use super::marks::{self, Marks};
use super::parse::parse;
use super::styles::Sheet;
use crate::{Problem, address, words};

/// A parsed page.
pub struct Tree {
    dom: Document,
    pub nodes: Vec<Node>,
    /// Where the page came from.
    pub url: Url,
    base: Url,
    /// The `title` element's text.
    pub title: String,
    pub has_font: bool,
}

impl Index<usize> for Tree {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.nodes[index]
    }
}

impl Tree {
    pub fn parse(html: &str, url: &Url) -> Result<Self, Problem> {
        let dom = parse(html)?;
        let (nodes, sheet) = flatten(&dom)?;
        let (url, base) = (url.clone(), url.clone());
        let mut tree = Self { dom, nodes, url, base, title: String::new(), has_font: sheet.has_font };
        tree.inherit(&sheet);
        let title = tree.tagged("title").next().map(|title| super::collapse(&tree[title].text));
        tree.title = title.unwrap_or_default();
        let base = tree.tagged("base").find_map(|base| tree.resolve(tree[base].attr("href")));
        tree.base = base.unwrap_or(tree.base);
        Ok(tree)
    }

    fn inherit(&mut self, sheet: &Sheet) {
        for index in 1..self.nodes.len() {
            let (before, rest) = self.nodes.split_at_mut(index);
            let node = &mut rest[0];
            let parent = &before[node.parent];
            node.style = parent.style;
            if !node.is_text() {
                node.marks = Marks::of(node, sheet);
                node.marks.hidden &= !(node.marks.spoiler || parent.marks.spoiler || follows_toggle(before, node));
                node.style = node.style | marks::emphasis(node);
            }
            let nearest = |own: bool, inherited: usize| if own { index } else { inherited };
            let href = if node.tag() == "a" { node.attr("href") } else { "" };
            let leaves = !href.is_empty() && (href == "#" || !href.starts_with('#'));
            node.link = nearest(leaves, parent.link);
            node.block = nearest(node.is_block(), parent.block);
            node.hidden = nearest(node.marks.hidden, parent.hidden);
            node.chrome = nearest(node.marks.chrome, parent.chrome);
            node.note = nearest(node.marks.note, parent.note);
            node.in_comments = parent.in_comments || node.marks.comments;
            node.aside = parent.aside || matches!(node.tag(), "rt" | "rp" | "rtc" | "select" | "head");
        }
    }

    /// The node and its descendants.
    pub fn span(&self, index: usize) -> Range<usize> {
        index..self[index].end
    }

    pub fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        let end = self[index].end;
        let inside = move |child: usize| (child < end).then_some(child);
        std::iter::successors(inside(index + 1), move |&child| inside(self[child].end))
    }

    /// The node, its parent, and so on, without the root.
    pub fn ancestry(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| Some(self[index].parent)).take_while(|&index| index != 0)
    }

    /// The deepest node that holds both.
    pub fn common_ancestor(&self, first: usize, last: usize) -> usize {
        self.ancestry(first).find(|&ancestor| self.span(ancestor).contains(&last)).unwrap_or(0)
    }

    pub fn tagged<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = usize> + 'a {
        (0..self.nodes.len()).filter(move |&index| self[index].tag() == tag)
    }

    /// The sources of inline scripts.
    pub fn scripts(&self) -> impl Iterator<Item = &Node> {
        self.tagged("script").map(|script| &self[script])
    }

    /// The content of the first `meta` tag with one of these names, tried in order.
    pub fn meta(&self, names: &[&str]) -> Option<&str> {
        let metas: Vec<&Node> = self.tagged("meta").map(|meta| &self[meta]).collect();
        names.iter().find_map(|name| {
            let named =
                |meta: &&&Node| ["property", "name"].iter().any(|key| meta.attr(key).eq_ignore_ascii_case(name));
            metas.iter().filter(named).map(|meta| meta.attr("content")).find(|content| !content.is_empty())
        })
    }

    /// The text of something short, such as a link or a heading. Only its first nodes are read.
    pub fn label(&self, index: usize) -> String {
        self.label_without(index, |_| false)
    }

    /// Like [`Self::label`], leaving out the descendants that `skip` picks.
    pub fn label_without(&self, index: usize, skip: impl Fn(&Node) -> bool) -> String {
        let (mut label, mut at) = (String::new(), index);
        while at < self[index].end.min(index + 200) && label.len() < 1000 {
            let node = &self[at];
            if at > index && (node.hidden == at || node.aside && !self[index].aside || skip(node)) {
                at = node.end;
                continue;
            }
            if node.is_text() {
                push_collapsed(&mut label, &node.text[..node.text.floor_char_boundary(4000)]);
            } else if node.block == at || node.tag() == "br" {
                push_collapsed(&mut label, " ");
            }
            at += 1;
        }
        label.truncate(label.trim_end().len());
        label
    }

    /// A link's target, if it is a web address. It has no fragment.
    pub fn resolve(&self, href: &str) -> Option<Url> {
        address::resolve(&self.base, href)
    }

    /// The nodes that match a rule's selector, also inside `template` elements.
    pub fn select(&self, matcher: &Matcher) -> Vec<usize> {
        let found: HashSet<NodeId> = self.dom.select_matcher(matcher).nodes().iter().map(|node| node.id).collect();
        if found.is_empty() {
            return Vec::new();
        }
        (0..self.nodes.len()).filter(|&index| self[index].source.is_some_and(|id| found.contains(&id))).collect()
    }

    /// Takes these nodes out of the running text.
    pub fn remove(&mut self, matcher: &Matcher) {
        let mut done = 0;
        for index in self.select(matcher) {
            let end = self[index].end.max(done);
            self.nodes[index.max(done)..end].iter_mut().for_each(|node| node.aside = true);
            done = end;
        }
    }
}

/// Whether a control that says "spoiler" comes just before this node, and so shows it on a click.
fn follows_toggle(before: &[Node], node: &Node) -> bool {
    let says_spoiler = |node: &Node| {
        node.text.len() < 80 && words::SPOILER.is_match(&node.text) || words::SPOILER.is_match(node.attr("value"))
    };
    node.marks.hidden && node.is_block() && before.iter().rev().take(4).any(says_spoiler)
}
