//! Lays the parser's tree out in document order.

use dom_query::{Document, NodeData, NodeRef, local_name};

use super::Node;
use super::parse::{too_deep, too_many_nodes};
use super::styles::{self, Sheet};
use crate::{MAX_DEPTH, MAX_NODES, Problem, words};

/// The nodes, the first being the root, and what the page's style blocks say.
pub fn flatten(dom: &Document) -> Result<(Vec<Node>, Sheet), Problem> {
    let mut builder = Builder { nodes: Vec::with_capacity(dom.tree.len()), sheet: Sheet::default() };
    builder.nodes.push(Node::default());
    builder.add_children(dom.root(), 0, 0, false)?;
    Ok((builder.nodes, builder.sheet))
}

struct Builder {
    nodes: Vec<Node>,
    sheet: Sheet,
}

impl Builder {
    fn add_children(
        &mut self,
        source: NodeRef,
        parent: usize,
        depth: usize,
        preformatted: bool,
    ) -> Result<(), Problem> {
        let mut next = source.first_child();
        while let Some(child) = next {
            if depth >= MAX_DEPTH {
                return Err(too_deep());
            }
            next = child.next_sibling();
            let mut node = Node { source: Some(child.id), parent, end: self.nodes.len() + 1, ..Node::default() };
            let mut contents = None;
            child.query(|source| match &source.data {
                NodeData::Text { contents } => node.text = contents.clone(),
                NodeData::Element(element) => {
                    (node.name, node.attrs) = (element.name.local.clone(), element.attrs.clone());
                    contents = element.template_contents;
                }
                _ => {}
            });
            match node.tag() {
                "" => self.add_text(node, preformatted)?,
                "style" => self.sheet.read(&child.text()),
                "script" | "title" => self.nodes.push(Node { text: child.text(), ..node }),
                "svg" | "iframe" | "textarea" | "object" | "video" | "audio" | "canvas" | "noframes" | "noembed" => {
                    self.nodes.push(node);
                }
                tag => {
                    if let Some(fragment) = contents {
                        child.tree.reparent_children_of(&fragment, Some(child.id));
                    }
                    let preformatted = preformatted || tag == "pre" || styles::keeps_newlines(node.attr("style"));
                    let index = self.nodes.len();
                    self.nodes.push(node);
                    self.add_children(child, index, depth + 1, preformatted)?;
                }
            }
        }
        self.nodes[parent].end = self.nodes.len();
        Ok(())
    }

    /// Where line ends count, each becomes a `br`.
    fn add_text(&mut self, node: Node, preformatted: bool) -> Result<(), Problem> {
        if !node.text.contains('\n') || !preformatted && !has_a_paragraph_a_line(&node.text) {
            self.nodes.extend((!node.text.is_empty()).then_some(node));
            return Ok(());
        }
        for (position, line) in node.text.split('\n').enumerate() {
            let breaks = (position > 0).then(|| Node { name: local_name!("br"), ..Node::default() });
            for part in breaks.into_iter().chain([Node { text: line.into(), ..Node::default() }]) {
                self.nodes.push(Node { parent: node.parent, end: self.nodes.len() + 1, ..part });
            }
            if self.nodes.len() > MAX_NODES {
                return Err(too_many_nodes());
            }
        }
        Ok(())
    }
}

/// Whether a text is laid out by its line ends, under a style sheet that we do not see. Wrapped source is not: its
/// lines end mid-sentence.
fn has_a_paragraph_a_line(text: &str) -> bool {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let (count, ended) =
        lines.fold((0, 0), |(count, ended), line| (count + 1, ended + usize::from(words::ends_sentence(line))));
    count >= 4 && ended * 4 >= count * 3
}
