//! A book's title: what the page declares, else the heading that its `title` element repeats.

use serde_json::Value as Json;

use super::{Finding, unescaped};
use crate::address;
use crate::html::collapse;
use crate::links::role_of_label;
use crate::reading::Reading;
use crate::words::{Pattern, key, pattern, score, title_parts};

/// What sites add after a title.
static TRAILER: Pattern = pattern!(
    "[ ,，:：]*(?:小[说說])?(?:的?最新章[节節]|全部章[节節]|章[节節](?:列表|目[录錄])|目[录錄]$|全文(?:免[费費])?[阅閱][读讀]|免[费費](?:在[线線])?[阅閱][读讀]|在[线線][阅閱][读讀]|[无無][弹彈]窗|txt(?:全集)?下[载載]).*",
    " ?(?:[(（]?作者[:：].*|[-–—|:] ?(?:table of contents|chapter list|chapters|index|目次)$|の?目次$)",
    " (?:(?:light |web )?novel )?(?:read )?(?:novel )?online (?:for )?free.*",
);
/// What sites put before one, or in its place.
static LEADER: Pattern =
    pattern!("^(?:table of contents|contents|chapter (?:index|list)|toc|目次)(?:$| (?:for|of) | ?[-–—|:] ?)");

pub fn find(reading: &Reading, linked_data: &Json) -> Finding<String> {
    let tree = &reading.tree;
    let declared = tree.meta(&["og:novel:book_name", "og:novel:novel_name"]).or(linked_data["name"].as_str());
    // Some sites fill that field with the whole page title, sales talk included.
    let is_padded = |title: &str| title == tree.title && title_parts(title).count() > 1;
    let declared = declared.filter(|title| !is_padded(title)).map(|title| clean(&unescaped(title)));
    let declared = declared.filter(|title| !title.is_empty()).map(|title| (title, "declared by the page"));
    let page_titles: Vec<&str> = tree.meta(&["og:title"]).into_iter().chain([&*tree.title]).collect();
    let is_home = |title: &str| {
        reading
            .links
            .iter()
            .any(|link| link.label == title && link.local_url(tree).is_some_and(|url| url.path() == "/"))
    };
    let from_page_title = || {
        let mut titles = page_titles
            .iter()
            .flat_map(|title| title_parts(title))
            .map(|part| clean(part.split(" by ").next().unwrap_or(part)))
            .filter(|title| !title.is_empty());
        titles.clone().find(|title| !is_home(title) && !names_a_chapter(title)).or(titles.next())
    };
    declared
        .or_else(|| Some((heading(reading, &page_titles)?, "heading that the page title repeats")))
        .or_else(|| Some((from_page_title()?, "page title")))
}

/// A book without a list is known only from a chapter's page. A title may well start with a bare number.
fn names_a_chapter(title: &str) -> bool {
    let lower = title.to_lowercase();
    let has_word = lower.contains("chapter") || lower.starts_with("episode") || title.starts_with('第');
    has_word && crate::numbers::chapter_number(title).is_some()
}

fn clean(text: &str) -> String {
    let text = collapse(text);
    let bare = TRAILER.replace(&text, "");
    let bare = LEADER.replace(bare.trim(), "");
    let unwrapped = [('《', '》'), ('『', '』')]
        .iter()
        .find_map(|&(open, close)| bare.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains(close)));
    unwrapped.unwrap_or(&bare).to_owned()
}

fn heading(reading: &Reading, page_titles: &[&str]) -> Option<String> {
    let tree = &reading.tree;
    let keys: Vec<String> = page_titles.iter().map(|title| key(title)).collect();
    let site_names = [tree.meta(&["og:site_name"]).map(key), Some(key(address::site_name(&tree.url)))];
    let last_part = title_parts(&tree.title).skip(1).last().map(key);
    // A list's own page links up to its book by the book's name.
    let links_up = |index: usize| {
        let url = (tree[index].link == index).then(|| tree.resolve(tree[index].attr("href"))).flatten();
        url.is_some_and(|url| {
            address::is_above(&url, &tree.url)
                && url.path().contains(char::is_numeric)
                && role_of_label(&tree.label(index)).is_none()
        })
    };
    let is_candidate = |&index: &usize| {
        let node = &tree[index];
        let is_set_apart = node.is_heading()
            || node.marks.title
            || matches!(node.tag(), "b" | "strong")
            || node.attr("itemprop") == "name"
            || !node.is_text() && node.is_named(&["name"]);
        (is_set_apart || index < 2000 && links_up(index)) && !node.aside && !node.in_comments
    };
    let scored = (0..tree.nodes.len()).filter(is_candidate).take(300).flat_map(|index| {
        // A badge or a byline may share the heading, in an element of its own.
        let own_words = tree.label_without(index, |inner| {
            matches!(inner.tag(), "span" | "small" | "em" | "i" | "a" | "sup" | "div" | "p")
        });
        let first_part =
            tree.children(index).find(|&child| !tree.label(child).is_empty()).map(|child| tree.label(child));
        [tree.label(index), own_words, first_part.unwrap_or_default()].map(|text| (index, clean(&text)))
    });
    let scored = scored.filter_map(|(index, title)| {
        let (node, title_key) = (&tree[index], Some(key(&title)).filter(|key| !key.is_empty() && key.len() < 400)?);
        let position = keys.iter().filter_map(|page| page.find(&title_key)).min();
        let leads_home = tree.span(index).take(4).chain([node.link]).any(|node| {
            tree.resolve(tree[node].attr("href"))
                .is_some_and(|url| url.path() == "/" && url.query().is_none() && tree.url.path() != "/")
        });
        let is_site = site_names.iter().flatten().any(|name| *name == title_key)
            || leads_home
            || node.is_named(&["logo", "site", "brand"]);
        let evidence = [
            (position.is_some(), 5),
            (position.is_some_and(|at| at == 0 || at == 4 && keys.iter().any(|page| page.starts_with("read"))), 3),
            (node.tag() == "h1", 4),
            (links_up(index), if position.is_some() { 1 } else { 5 }),
            (node.is_heading() || node.marks.title, 1),
            (page_titles.iter().any(|page| title_parts(page).any(|part| key(part) == title_key)), 1),
            (node.hidden > 0, -1),
            (is_site, -10),
            (last_part.as_ref() == Some(&title_key), -5),
            (node.is_named(&["author", "writer"]), -5),
            (names_a_chapter(&title), -10),
        ];
        Some((score(&evidence), position.map_or(0, |_| title_key.len()), std::cmp::Reverse(index), title))
    });
    scored.max().filter(|(score, ..)| *score >= 5).map(|(.., title)| title)
}
