//! A chapter's title, and its repeats at the top of the text.

use std::borrow::Cow;

use super::Story;
use crate::Report;
use crate::address;
use crate::html::collapse;
use crate::numbers::{chapter_number, is_chapter_title};
use crate::reading::Reading;
use crate::words::{Pattern, ends_sentence, key, pattern, score, title_parts};

/// How many lines at the top of a text may repeat its title.
const TOP_LINES: usize = 4;

static PAGE_MARKER: Pattern =
    pattern!(r" ?[(（\[【] ?第? ?[0-9]+ ?[/／] ?[0-9]+ ?[页頁]? ?[)）\]】]$", r" ?[(（]第 ?[0-9]+ ?[页頁][)）]$");

/// A title without a trailing `(2/3)`.
pub fn without_page_marker(title: &str) -> Cow<'_, str> {
    PAGE_MARKER.replace(title, "")
}

/// Sets the story's title, and takes repeats of it out of the text.
pub fn settle(reading: &Reading, story: &mut Story, listed: Option<&str>, report: &mut Report) {
    let ruled =
        reading.context.first(&reading.rule.chapter.title, &reading.tree).map(|title| (title, "rule: chapter.title"));
    let in_menu = || {
        let tree = &reading.tree;
        let mut selected =
            tree.tagged("option").filter(|&option| tree[option].has_attr("selected")).map(|option| tree.label(option));
        selected
            .find(|label| is_chapter_title(label) && label.contains(char::is_alphabetic) && label.len() > 6)
            .map(|title| (title, "selected in the chapter menu"))
    };
    let found = ruled.or_else(|| heading(reading, story, listed).map(|title| (title, "heading nearest the text")));
    let (title, by) = found.or_else(in_menu).unwrap_or_else(|| (from_page_title(&reading.tree.title), "page title"));
    report.decide("title", by);
    let without_book = title.split_once('】').filter(|(book, own)| book.starts_with('【') && is_chapter_title(own));
    story.title = collapse(without_book.map_or(&title, |(_, own)| own));

    let page_title = key(&reading.tree.title);
    let mut position = 0;
    story.lines.retain(|&line| {
        let text = without_page_marker(&reading.lines[line].text);
        position += usize::from(!text.is_empty());
        let mut titles = [&*story.title].into_iter().chain(listed);
        position > TOP_LINES
            || !titles.any(|title| repeats(&text, &without_page_marker(title), &page_title, position == 1))
    });
}

fn repeats(line: &str, title: &str, page_title: &str, is_first: bool) -> bool {
    if line.len() > 300 || ends_sentence(line) && line.chars().last() != title.chars().last() {
        return false;
    }
    let (line_key, title_key) = (key(line), key(title));
    if line_key.is_empty() || title_key.is_empty() {
        return false;
    }
    let with_book_name = line_key.contains(&title_key) && page_title.contains(&line_key);
    let without_number = is_first
        && title_key.ends_with(&line_key)
        && is_chapter_title(title)
        && !line_key.chars().all(char::is_numeric);
    let names_chapter =
        !line.starts_with(|c: char| c.is_numeric()) || line_key.chars().take(6).eq(title_key.chars().take(6));
    let same_number = names_chapter && chapter_number(line).is_some_and(|number| chapter_number(title) == Some(number));
    line_key == title_key || with_book_name || without_number || same_number
}

/// The best of the headings before the text and at its top.
fn heading(reading: &Reading, story: &Story, listed: Option<&str>) -> Option<String> {
    let tree = &reading.tree;
    let top = story.lines.get(1).or(story.lines.first()).map_or(tree.nodes.len(), |&line| reading.lines[line].start());
    let (page_title, listed) = (key(&tree.title), listed.map(key).filter(|listed| !listed.is_empty()));
    let is_title = |&index: &usize| {
        (tree[index].is_heading() || tree[index].marks.title) && tree[index].hidden == 0 && !tree[index].aside
    };
    let leads_away = |index: usize| {
        let target = tree.resolve(tree[index].attr("href"));
        tree[index].link == index && target.is_some_and(|url| !address::same_page(&url, &tree.url))
    };
    let scored = (0..top).rev().filter(is_title).take(40).filter_map(|index| {
        let node = &tree[index];
        let own_words = tree.label_without(index, |inner| inner.tag() == "a" && inner.link > 0 || inner.marks.chrome);
        let title = if is_chapter_title(&own_words) { own_words } else { tree.label(index) };
        let title_key =
            Some(key(&without_page_marker(&title))).filter(|title_key| !title_key.is_empty() && title.len() < 300)?;
        let evidence = [
            (listed.as_ref().is_some_and(|listed| title_key.contains(listed)), 6),
            (is_chapter_title(&title), 3),
            (page_title.contains(&title_key), 4),
            (node.is_heading(), 1),
            (node.tag() == "h1", 1),
            (node.is_named(&["chapter", "episode", "entry", "post"]), 2),
            (node.chrome > 0 && !tree.span(node.chrome).contains(&story.container), -3),
            (
                node.link > 0 && leads_away(node.link)
                    || tree.span(index).take(4).any(leads_away) && !is_chapter_title(&title),
                -5,
            ),
        ];
        Some((score(&evidence), index, title))
    });
    scored.filter(|(score, ..)| *score > 1).max().map(|(.., title)| title)
}

fn from_page_title(title: &str) -> String {
    let mut parts = title_parts(title);
    parts.clone().find(|part| is_chapter_title(part)).or(parts.next()).unwrap_or_default().to_owned()
}
