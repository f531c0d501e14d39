//! The next page of a chapter that the site has split.
//!
//! Sites swap the labels for "next page" and "next chapter", so the URL comes first: the next page of `12.html` is
//! `12_2.html` or `12.html?page=2`, whatever its link says.

use url::Url;

use crate::links::{self, Link, Role};
use crate::story::Found;
use crate::words::{Pattern, pattern};
use crate::{Report, address};

static QUOTED_PATH: Pattern = pattern!(r#"['"]([a-z0-9_/:.?=&%-]+[0-9](?:\.[a-z]{3,5}|/)?)['"]"#);
static PAGE_OF: Pattern = pattern!(r"[(（\[【第] ?([0-9]{1,3}) ?[/／] ?([0-9]{1,3}) ?[)）\]】页頁]");

pub fn find(found: &Found, is_later_page: bool, report: &mut Report) -> Option<Url> {
    let (reading, tree) = (found.reading, &found.reading.tree);
    if let Some(selector) = &reading.rule.chapter.next_page {
        report.decide("next page", "rule: chapter.next_page");
        return tree.select(selector).into_iter().find_map(|node| links::target(tree, node));
    }
    let marker = page_marker(&found.story.title).or_else(|| page_marker(&tree.title));
    let is_unfinished = marker.is_some_and(|(page, pages)| page < pages);
    let continues = |url: &Url, role| continues(&tree.url, url, role, is_later_page, is_unfinished);

    let is_pager = |link: &&Link| link.role.is_some_and(Role::is_next) || link.label.parse::<u8>().is_ok();
    let mut pagers = reading.links.iter().filter(is_pager).filter(|link| !tree[link.node].in_comments);
    let linked = pagers.find_map(|link| link.url(tree).filter(|url| continues(url, link.role)));
    // A link that a script works has its target in that script.
    let scripted = || {
        let role = reading
            .links_for(&[Role::NextPage, Role::Next, Role::NextChapter])
            .find(|link| link.url(tree).is_none())?
            .role;
        let paths = tree.scripts().flat_map(|script| QUOTED_PATH.captures_iter(&script.text)).take(500);
        paths.filter_map(|path| tree.resolve(&path[1])).find(|url| continues(url, role))
    };
    let next = linked.or_else(scripted).or_else(|| reading.url_for(&[Role::NextPage]).filter(|_| is_unfinished))?;
    report.decide("next page", "page number in the URL or the title");
    Some(next)
}

fn page_marker(title: &str) -> Option<(u32, u32)> {
    let numbers = PAGE_OF.captures(title)?;
    Some((numbers[1].parse().ok()?, numbers[2].parse().ok()?))
}

fn continues(current: &Url, next: &Url, role: Option<Role>, is_later_page: bool, is_unfinished: bool) -> bool {
    let Some((_, paged)) = address::sibling_page(current, next).filter(|(number, paged)| paged.number == number + 1)
    else {
        return false;
    };
    let after_number = paged.whole.ends_with(|c: char| c.is_ascii_digit());
    let says_page = role == Some(Role::NextPage) || is_unfinished && role != Some(Role::NextChapter);
    if paged.whole == address::whole_of(current) {
        // The number is an addition to this chapter's URL. `chapter-5-2` and `/story/2` may still be chapters.
        let is_id = paged.whole.rsplit('/').next().is_some_and(|name| name.chars().all(|c| c.is_ascii_digit()));
        let is_plain = paged.explicit || paged.separator == Some('_') || is_id && paged.separator == Some('-');
        is_plain || is_unfinished || role != Some(Role::NextChapter) && (says_page || paged.separator == Some('/'))
    } else {
        is_later_page
            || (says_page || is_unfinished) && (paged.explicit || after_number && paged.separator != Some('/'))
    }
}
