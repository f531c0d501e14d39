//! What a page says of its book.

mod author;
mod details;
mod language;
mod title;

use serde_json::Value as Json;

use crate::html::{Tree, collapse};
use crate::reading::Reading;
use crate::rules::Value;
use crate::{BookInfo, Report};

/// A value, and the name of what found it.
type Finding<T> = Option<(T, &'static str)>;

pub fn read(reading: &Reading, report: &mut Report) -> BookInfo {
    let (tree, rule) = (&reading.tree, &reading.rule.book);
    let ruled = |values: &[Value], key| reading.context.first(values, tree).map(|text| (collapse(&text), key));
    let linked_data = linked_data(tree);
    let title =
        decided(report, "title", ruled(&rule.title, "rule: book.title").or_else(|| title::find(reading, &linked_data)))
            .unwrap_or_default();
    let author = ruled(&rule.author, "rule: book.author").and_then(|(name, by)| Some((author::clean(&name)?, by)));
    let author = decided(report, "author", author.or_else(|| author::find(reading, &linked_data, &title)));
    let cover = ruled(&rule.cover, "rule: book.cover").and_then(|(href, by)| Some((tree.resolve(&href)?, by)));
    let cover = decided(report, "cover", cover.or_else(|| details::cover(tree, &title)).filter(|_| !rule.no_cover));
    let synopsis = decided(report, "synopsis", details::synopsis(reading));
    let status = ruled(&rule.status, "rule: book.status").and_then(|(text, by)| Some((details::status_of(&text)?, by)));
    let status = decided(report, "status", status.or_else(|| details::status(reading))).unwrap_or_default();
    BookInfo { language: language::find(reading), title, author, cover, synopsis, status }
}

fn decided<T>(report: &mut Report, part: &'static str, finding: Finding<T>) -> Option<T> {
    let (value, by) = finding?;
    report.decide(part, by);
    Some(value)
}

/// Templates often escape a declared value twice.
fn unescaped(text: &str) -> String {
    dom_query::Document::fragment(text.replace('<', "&lt;")).text().into()
}

/// The page's JSON-LD object for a book, or null.
fn linked_data(tree: &Tree) -> Json {
    let scripts = tree.scripts().filter(|script| script.attr("type") == "application/ld+json");
    let objects = scripts.filter_map(|script| serde_json::from_str::<Json>(&script.text).ok()).flat_map(|mut json| {
        match json.get_mut("@graph").map(Json::take).unwrap_or(json) {
            Json::Array(items) => items,
            one => vec![one],
        }
    });
    let is_book = |object: &Json| {
        matches!(object["@type"].as_str(), Some("Book" | "BookSeries" | "Novel" | "CreativeWorkSeries"))
    };
    objects.into_iter().find(is_book).unwrap_or_default()
}
