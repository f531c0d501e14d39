//! One element or text of a page.

use document::Style;
use dom_query::{Attr, LocalName, NodeId, local_name};
use html5ever::tendril::StrTendril;

use super::marks::{self, Marks};

/// An element or a text. Fields that name an ancestor hold the nearest one, the node itself included, or 0 for none.
#[derive(Default)]
pub struct Node {
    pub(super) source: Option<NodeId>,
    pub(super) name: LocalName,
    pub(super) attrs: Vec<Attr>,
    /// A text's characters, or a script's source.
    pub text: StrTendril,
    pub parent: usize,
    /// One past the last descendant.
    pub end: usize,
    pub marks: Marks,
    pub style: Style,
    pub block: usize,
    /// The link to another page.
    pub link: usize,
    pub hidden: usize,
    pub chrome: usize,
    pub note: usize,
    pub in_comments: bool,
    /// Whether it is no part of the running text: a ruby reading, a form control, or removed by a rule.
    pub aside: bool,
}

impl Node {
    /// Empty for a text.
    pub fn tag(&self) -> &str {
        &self.name
    }

    pub fn is_text(&self) -> bool {
        self.name == local_name!("")
    }

    /// Empty if absent.
    pub fn attr(&self, name: &str) -> &str {
        self.attrs.iter().find(|attr| &*attr.name.local == name).map_or("", |attr| attr.value.trim_ascii())
    }

    pub fn has_attr(&self, name: &str) -> bool {
        self.attrs.iter().any(|attr| &*attr.name.local == name)
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.tag(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
    }

    #[rustfmt::skip]
    pub fn is_block(&self) -> bool {
        self.is_heading() || matches!(
            self.tag(),
            "p" | "div" | "li" | "td" | "tr" | "dd" | "dt" | "ul" | "ol" | "dl" | "th" | "table" | "caption" | "hr" | "pre"
                | "blockquote" | "center" | "section" | "article" | "main" | "header" | "footer" | "nav" | "aside" | "form"
                | "figure" | "figcaption" | "details" | "summary" | "fieldset" | "address" | "dialog" | "body" | "template"
        )
    }

    /// Whether its class or id has one of these words.
    pub fn is_named(&self, words: &[&str]) -> bool {
        let mut found = false;
        for names in [self.attr("class"), self.attr("id")] {
            marks::name_words(names, |word| found |= words.contains(&word));
        }
        found
    }

    /// Its tag and first class, without a serial number: what the rows of a list or the parts of a text share.
    pub fn kind(&self) -> (&str, &str) {
        let class = self.attr("class").split_ascii_whitespace().next().unwrap_or_default();
        (self.tag(), class.trim_end_matches(|c: char| c.is_ascii_digit()))
    }
}
