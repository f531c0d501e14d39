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
use judge::Judged;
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
}

impl<'a> Found<'a> {
    pub fn new(reading: &'a Reading<'a>, listed_title: Option<&str>, report: &mut Report) -> Self {
        let judged = judge::judge(reading);
        let region = locate::by_rule(reading, report).unwrap_or_else(|| locate::by_prose(reading, &judged, report));
        let mut story = edges::trim(reading, &judged, &region);
        title::settle(reading, &mut story, listed_title, report);
        Self { reading, judged, story }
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

    pub fn document(&self) -> Document {
        render::render(self)
    }
}
