//! Finds a page's chapter list: which links, in what order, under which volumes, and where it goes on.

mod blocks;
mod completeness;
mod family;
mod gaps;
mod json;
mod merge;
mod more;
mod order;
mod pager;
mod rows;
mod selects;

pub use merge::merge_pages;
pub use more::follow_up;
use url::Url;

use crate::reading::Reading;
use crate::words::excerpt;
use crate::{ChapterLink, ProblemKind, Report, address, links, numbers};

/// A link that may be a chapter's.
#[derive(Clone)]
pub struct Pick {
    node: usize,
    url: Url,
    /// Its [`address::page_key`].
    key: String,
    title: String,
    /// The number in its title.
    number: Option<u64>,
    /// Whether its title reads like a chapter's.
    is_titled: bool,
}

/// The list on one page.
#[derive(Default)]
pub struct List {
    /// In reading order.
    pub chapters: Vec<ChapterLink>,
    pub newest_first: bool,
    /// Whether the titles, the URLs or a rule show that these are chapters.
    pub is_sure: bool,
    /// Whether a rule picked them.
    pub is_ruled: bool,
    /// Whether all that the page has is a block of latest chapters.
    only_latest: bool,
    /// Chapters that the page mentions apart from the list, and that the list lacks.
    unlisted: Vec<String>,
    /// From the first link to the last.
    nodes: std::ops::Range<usize>,
}

impl Pick {
    fn new(node: usize, url: Url, title: String) -> Self {
        let is_titled = numbers::is_chapter_title(&title);
        let number = is_titled.then(|| numbers::chapter_number(&title)).flatten();
        Self { node, key: address::page_key(&url), url, title, number, is_titled }
    }
}

pub fn find(reading: &Reading, book: &Url, report: &mut Report) -> List {
    if let Some(chapters) =
        reading.rule.list.json.as_ref().map(|rule| json::chapters(reading, rule)).filter(|found| !found.is_empty())
    {
        report.decide("list", "rule: list.json");
        let mut list = List { chapters, is_sure: true, is_ruled: true, ..List::default() };
        list.newest_first = reading.rule.list.newest_first == Some(true);
        return list.in_reading_order();
    }
    let ruled = by_rule(reading);
    let is_ruled = !ruled.is_empty();
    let (picks, is_sure) = if is_ruled { (ruled, true) } else { family::best(reading, book) };
    if picks.is_empty() {
        return List::default();
    }
    report.decide("list", if is_ruled { "rule: list.links" } else { "the family of links most like chapters" });
    let main = blocks::main_list(reading, picks, is_ruled);
    let rows = rows::read(reading, &main.picks);
    if let Some(first) = rows.without_link.first().filter(|_| is_sure) {
        let message = format!(
            "{} listed chapters have no usable link, the first being {}",
            rows.without_link.len(),
            excerpt(first)
        );
        report.add(ProblemKind::RowsWithoutLink, message);
    }
    let newest_first =
        reading.rule.list.newest_first.unwrap_or_else(|| order::is_newest_first(&main.picks, &rows.chapters));
    let nodes = main.picks.first().zip(main.picks.last()).map_or(0..0, |(first, last)| first.node..last.node + 1);
    let list = List {
        chapters: rows.chapters,
        newest_first,
        is_sure,
        is_ruled,
        only_latest: main.only_latest,
        unlisted: main.unlisted,
        nodes,
    };
    list.in_reading_order()
}

fn by_rule(reading: &Reading) -> Vec<Pick> {
    let tree = &reading.tree;
    let pick = |node| {
        let url = links::target(tree, node).or_else(|| tree.resolve(tree[node].attr("value")))?;
        Some(Pick::new(node, url, rows::title(tree, node, &tree.label(node))))
    };
    let nodes = reading.rule.list.links.iter().flat_map(|selector| tree.select(selector));
    nodes.filter_map(pick).filter(|pick| !pick.title.is_empty()).collect()
}

impl List {
    fn in_reading_order(mut self) -> Self {
        if self.newest_first {
            self.chapters.reverse();
        }
        self
    }

    pub fn contains(&self, url: &Url) -> bool {
        self.chapters.iter().any(|chapter| address::same_page(&chapter.url, url))
    }
}
