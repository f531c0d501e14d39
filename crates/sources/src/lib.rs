//! Reads book info, chapter lists and chapter text from the bytes of a page. It does no I/O.
//!
//! Everything starts from [`Rules`]. A site's rule decides what it states, and automatic extraction decides the rest:
//!
//! 1. Fetch [`Rules::book_url`] and give the page to [`Rules::read_book`]. Its [`Layout`] says how to go on.
//! 2. Follow [`ListPage::more`] through [`Rules::read_list`], and join the pages with [`merge_pages`].
//! 3. Give each chapter's pages to [`Rules::read_chapter`].
//!
//! Reading never fails. Each result carries a [`Report`], whose [`Report::blocker`] says whether it may be stored.

mod address;
mod book;
mod chapter;
mod gate;
mod html;
mod info;
mod limits;
mod links;
mod list;
mod model;
mod next_page;
mod numbers;
mod reading;
mod report;
mod rules;
mod story;
mod whole_book;
mod words;

pub use limits::{MAX_ATTRIBUTES, MAX_DEPTH, MAX_LIST_PAGES, MAX_NODES, MAX_PAGE_BYTES, MAX_RULE_BYTES};
pub use list::merge_pages;
pub use model::{
    BookInfo, BookPage, ChapterLink, ChapterPage, Detour, Layout, ListPage, ListRequest, Listed, More, Page, Site,
    Status,
};
pub use report::{Decision, Problem, ProblemKind, Remedy, Report};
pub use rules::{RuleError, RuleSummary, Rules, toml_mistake};
pub use whole_book::{Furniture, outliers};
