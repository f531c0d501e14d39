//! What goes into extraction and what comes out.

use std::collections::BTreeMap;
use std::time::Duration;

use document::Document;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Report;

/// A fetched page.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    /// Where it came from, after redirects.
    pub url: &'a Url,
    /// The `Content-Type` header, or an empty string.
    pub content_type: &'a str,
    /// The bytes as served.
    pub body: &'a [u8],
}

/// How a site's rule asks to be fetched. A site without a rule has the defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The rule's name.
    pub rule: Option<String>,
    /// The least time between requests.
    pub delay: Option<Duration>,
    /// The cookie (`name=value`) that confirms the reader's age. Send it only if the user opted in.
    pub age_cookie: Option<String>,
}

/// The first page of a book.
#[derive(Clone, Debug, Default)]
pub struct BookPage {
    /// What the page says of the book.
    pub info: BookInfo,
    /// Where the chapters are.
    pub layout: Layout,
    /// The chapters on this page, and the way to the rest.
    pub list: ListPage,
    /// What went wrong and what decided.
    pub report: Report,
}

/// What a page says of its book.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BookInfo {
    /// Empty only if the page has no title at all.
    pub title: String,
    /// The author's name.
    pub author: Option<String>,
    /// The cover picture.
    pub cover: Option<Url>,
    /// Plain text, one paragraph a line.
    pub synopsis: Option<String>,
    /// A BCP 47 tag, such as `en`, `ja`, `zh-Hans` or `zh-Hant`.
    pub language: String,
    /// Whether more is coming.
    pub status: Status,
}

/// Whether a book is still being written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The page does not say.
    #[default]
    Unknown,
    /// More may come.
    Ongoing,
    /// The book is complete.
    Finished,
}

/// How the chapters of a book are found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// From [`BookPage::list`]. A one-page work lists its own page as its only chapter.
    #[default]
    Listed,
    /// This is a chapter, or a later page of the list. Read that URL as the book instead; bound the hops.
    SeeBook(Url),
    /// There is no list. Start at this chapter and follow [`ChapterPage::next_chapter`].
    NextLinks(Url),
}

/// One page of a chapter list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListPage {
    /// This page's chapters, once each, in reading order.
    pub chapters: Vec<ChapterLink>,
    /// Whether the site lists the newest first, so that later pages hold earlier chapters. Trust the first page.
    pub newest_first: bool,
    /// Where the list goes on.
    pub more: More,
    /// Another way to the chapters, where `more` is [`More::Unreachable`] and the book's start is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detour: Option<Detour>,
}

/// Reaches what a list does not show by following [`ChapterPage::next_chapter`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detour {
    /// The book's first chapter.
    pub first: Url,
    /// How many chapters the book has at least. If the links end before that, the book has a gap.
    pub at_least: usize,
}

/// Where a list goes on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "there is one for each page of a list")]
pub enum More {
    /// This page ends it.
    #[default]
    No,
    /// On these pages, in the site's order: one if only the next is known. Fetch them all, and follow the `more` of
    /// the last alone, since a pager may show only the pages near it.
    Pages(Vec<ListRequest>),
    /// The whole list starts there. This page's chapters are at most an excerpt.
    Instead(ListRequest),
    /// Somewhere that cannot be reached, such as behind a script. There is a [`ListPage::detour`], or the report
    /// has the problem.
    Unreachable,
}

/// A request for a page of a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListRequest {
    /// What to fetch.
    pub url: Url,
    /// The fields of a form POST, which may be none; a GET if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<Vec<(String, String)>>,
    /// The book's page, since the answer may be a fragment that says nothing of it.
    pub book: Url,
    /// The rule that read the book's page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The rule's variables, as the book's page gave them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
    /// What to ask instead if the site refuses this request with a 4xx status.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Box<ListRequest>>,
}

/// A row of a chapter list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChapterLink {
    /// The title as listed.
    pub title: String,
    /// Where the text is. For its identity, see [`crate::Rules::chapter_key`].
    pub url: Url,
    /// The heading that it stands under on this page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume: Option<String>,
    /// The row's dates, as text that changes when the chapter is revised. Never relative, like "2 days ago".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    /// Whether the row is marked as paid or for members. Only the chapter's page can confirm it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
}

/// What the list said of a chapter. Every field may be left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listed<'a> {
    /// Its title, which is then not repeated in the text.
    pub title: Option<&'a str>,
    /// Whether its row was marked as locked, which makes a short text a teaser.
    pub locked: bool,
    /// Whether this page was reached as a [`ChapterPage::next_page`], so that the number in its URL counts pages.
    pub is_later_page: bool,
}

/// One page of a chapter.
#[derive(Clone, Debug, Default)]
pub struct ChapterPage {
    /// The title on the page, without a page marker; may be empty.
    pub title: String,
    /// The text as served, even where the report forbids storing it.
    pub document: Document,
    /// The next page of this same chapter; join it with [`Document::append_page`]. Ignore it if the list has that
    /// URL as a chapter of its own.
    pub next_page: Option<Url>,
    /// The chapter after this one.
    pub next_chapter: Option<Url>,
    /// What went wrong and what decided.
    pub report: Report,
}
