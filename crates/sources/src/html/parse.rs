//! HTML parsing within limits.

use std::cell::Cell;

use dom_query::{Document, NodeId};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::tree_builder::{Tracer, TreeBuilderOpts};
use html5ever::{ParseOpts, parse_document};

use super::prescan::prescan;
use crate::{MAX_DEPTH, MAX_NODES, Problem, ProblemKind};

/// The parser is fed this many bytes between checks, so a page past a limit costs little more than the limit.
const STEP: usize = 2048;

pub fn parse(html: &str) -> Result<Document, Problem> {
    let html = StrTendril::from_slice(&prescan(html)?);
    let tree_builder = TreeBuilderOpts { scripting_enabled: false, ..TreeBuilderOpts::default() };
    let mut parser = parse_document(Document::default(), ParseOpts { tree_builder, ..ParseOpts::default() });
    let mut at = 0;
    while at < html.len() {
        let end = html.ceil_char_boundary(at + STEP);
        parser.process(html.subtendril(at as u32, (end - at) as u32));
        at = end;
        let builder = &parser.tokenizer.sink;
        builder.sink.errors.borrow_mut().clear();
        let held = Count::default();
        builder.trace_handles(&held);
        // The parser holds each open element, and open formatting elements twice. Flattening checks the exact depth.
        if held.0.get() > 2 * MAX_DEPTH + 8 {
            return Err(too_deep());
        }
        if builder.sink.tree.len() > MAX_NODES {
            return Err(too_many_nodes());
        }
    }
    Ok(parser.finish())
}

pub fn too_deep() -> Problem {
    Problem::new(ProblemKind::PastLimit, format!("the page nests elements deeper than the limit of {MAX_DEPTH}"))
}

pub fn too_many_nodes() -> Problem {
    Problem::new(ProblemKind::PastLimit, format!("the page has more than the limit of {MAX_NODES} elements and texts"))
}

#[derive(Default)]
struct Count(Cell<usize>);

impl Tracer for Count {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.set(self.0.get() + 1);
    }
}
