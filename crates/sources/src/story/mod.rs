//! Finds the story on a chapter's page and turns it into a document.

mod edges;
mod footnotes;
mod inlines;
mod judge;
mod locate;
mod render;
mod title;
mod watermarks;

use document::Document;
pub use inlines::image_url;
use judge::{Judged, Kind};
pub use title::without_page_marker;
pub use watermarks::is_pitch;

use crate::Report;
use crate::reading::Reading;

/// The story of a page, as indexes of its lines.
#[derive(Default)]
pub struct Story {
    /// The element that holds it.
    pub container: usize,
    pub lines: Vec<usize>,
    pub notes: Vec<usize>,
    pub title: String,
    /// Whether a rule, or the container's name, vouches for it.
    pub is_vouched: bool,
}

/// A page with every line judged and the story found.
pub struct Found<'a> {
    pub reading: &'a Reading<'a>,
    pub judged: Vec<Judged>,
    pub story: Story,
    /// Whether a rule picked the text.
    pub is_ruled: bool,
}

impl<'a> Found<'a> {
    pub fn new(reading: &'a Reading<'a>, listed_title: Option<&str>, report: &mut Report) -> Self {
        let judged = judge::judge(reading);
        let ruled = locate::by_rule(reading, report);
        let is_ruled = ruled.is_some();
        let region = ruled.unwrap_or_else(|| locate::by_prose(reading, &judged, report));
        let mut story = edges::trim(reading, &judged, &region);
        title::settle(reading, &mut story, listed_title, report);
        Self { reading, judged, story, is_ruled }
    }

    /// The story's lines, without watermarks.
    pub fn texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.story
            .lines
            .iter()
            .map(|&line| self.judged[line].scrubbed.as_ref().unwrap_or(&self.reading.lines[line].text).as_str())
    }

    /// The story's length in bytes, which weighs a Chinese character as three letters.
    pub fn size(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// Where much plain prose stands between the story and the page's heading or navigation, and so may be part of it.
    pub fn left_out(&self) -> Option<&str> {
        let (lines, tree) = (&self.reading.lines, &self.reading.tree);
        let (&first, &last) = self.story.lines.first().zip(self.story.lines.last()).filter(|_| !self.is_ruled)?;
        let is_open = |&line: &usize| {
            let node = &tree[lines[line].start()];
            self.judged[line].kind == Kind::Text && !tree[node.block].is_heading() && !node.in_comments
        };
        let is_plain = |&line: &usize| {
            let node = &tree[lines[line].start()];
            let is_marked = node.hidden.max(node.chrome).max(node.note)
                > tree.common_ancestor(self.story.container, lines[line].start());
            !is_marked && self.story.notes.binary_search(&line).is_err() && !is_pitch(&lines[line].text)
        };
        let before = (0..first).rev().take_while(is_open).filter(is_plain).collect::<Vec<_>>();
        let after = (last + 1..lines.len()).take_while(is_open).filter(is_plain).collect();
        let is_much = |side: &Vec<usize>| {
            side.iter().map(|&line| self.judged[line].prose).sum::<usize>() > 600.max(self.size() / 10)
        };
        [before, after].into_iter().find(is_much)?.into_iter().min().map(|line| &*lines[line].text)
    }

    pub fn document(&self) -> Document {
        render::render(self)
    }
}
