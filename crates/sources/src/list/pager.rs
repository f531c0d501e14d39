//! The other pages of a list, from a menu of pages, a row of page numbers, or a "next" link.

use url::Url;

use super::{List, selects};
use crate::html::Tree;
use crate::links::{self, Link, Role};
use crate::reading::Reading;
use crate::words::{Pattern, pattern};
use crate::{MAX_LIST_PAGES, address};

static PAGE_LABEL: Pattern = pattern!(
    "^[\\[(]?(?:page |第 ?)?[0-9]+(?: ?/ ?[0-9]+)? ?[页頁]?[\\])]?$",
    "^(?:第|chapters? |ch?\\.? ?)?[0-9]+ ?[章话話]? ?[-–—~～至] ?(?:第|ch?\\.? ?)?[0-9]+ ?[章话話节節]?$",
    "^第 ?[0-9]+ ?[页頁]",
);

/// Where this page stands among the pages of its list.
#[derive(Default)]
pub struct Pager {
    /// The pages after this one that are known.
    pub later: Vec<Url>,
    /// An earlier page, the first if it is known.
    pub earlier: Option<Url>,
    pub by: &'static str,
}

/// Whether a label names a page or a range of chapters.
pub fn is_page_label(label: &str) -> bool {
    label.len() < 40 && PAGE_LABEL.is_match(label)
}

pub fn is_in_pager(tree: &Tree, node: usize) -> bool {
    tree.ancestry(node).take(4).any(|node| {
        tree[node].is_named(&["page", "pages", "pager", "paging", "pagination", "pagelink", "listpage", "pagebar"])
            && tree.span(node).len() < 400
    })
}

pub fn find(reading: &Reading, list: &List) -> Pager {
    let tree = &reading.tree;
    if let Some(selector) = &reading.rule.list.next {
        let later = tree.select(selector).into_iter().find_map(|node| links::target(tree, node));
        return Pager { later: Vec::from_iter(later), earlier: None, by: "rule: list.next" };
    }
    by_menu(tree, list).unwrap_or_else(|| by_links(reading, list))
}

fn by_menu(tree: &Tree, list: &List) -> Option<Pager> {
    let is_pages = |choices: &Vec<selects::Choice>| {
        let labelled = choices.iter().filter(|choice| is_page_label(&choice.label)).count() * 2 > choices.len();
        let numbered = || {
            choices.iter().skip(1).all(|choice| {
                address::sibling_page(&choices[0].url, &choice.url).is_some_and(|(_, paged)| paged.explicit)
            })
        };
        choices.len() > 1 && (labelled || numbered()) && !list.contains(&choices[1].url)
    };
    let choices = selects::menus(tree).find(is_pages)?;
    let here = choices.iter().position(|choice| address::same_page(&choice.url, &tree.url));
    let current = here.or_else(|| choices.iter().position(|choice| choice.is_selected)).unwrap_or(0);
    let later = choices[current + 1..].iter().take(MAX_LIST_PAGES).map(|choice| choice.url.clone()).collect();
    Some(Pager { later, earlier: (current > 0).then(|| choices[0].url.clone()), by: "menu of pages" })
}

fn by_links(reading: &Reading, list: &List) -> Pager {
    let tree = &reading.tree;
    let listed: std::collections::HashSet<&Url> = list.chapters.iter().map(|chapter| &chapter.url).collect();
    let usable = |link: &Link| {
        let is_off = tree.ancestry(link.node).take(2).any(|node| tree[node].is_named(&["disabled"]))
            || tree[link.node].in_comments;
        let is_for_comments = |url: &Url| {
            url.as_str().contains("comment-page")
                || url.query().is_some_and(|query| query.contains("comment") || query.contains("review"))
        };
        link.local_url(tree).filter(|url| !is_off && !listed.contains(url) && !is_for_comments(url))
    };
    let is_numbered = |link: &&Link| is_page_label(&link.label) || link.role.is_some();
    let numbered: Vec<(u64, u64, Url, &Link)> = (reading.links.iter().filter(is_numbered))
        .filter_map(|link| {
            let url = usable(link)?;
            let (current, paged) = address::sibling_page(&tree.url, &url)?;
            let is_page = paged.explicit
                || link.role == Some(Role::NextPage)
                || paged.number < 5000 && (link.role.is_none() || is_in_pager(tree, link.node));
            (is_page && (current > 1 || paged.number > 0)).then_some((current, paged.number, url, link))
        })
        .collect();
    let by_number =
        numbered.iter().find(|(current, number, ..)| *number == current + 1).map(|(.., url, _)| url.clone());
    // A plain "next" on a blog leads to the next post, so it counts only in a pager or with the same path.
    let by_label = || {
        let turns_page = |link: &Link, url: &Url| {
            link.role == Some(Role::NextPage)
                || is_in_pager(tree, link.node)
                || url.path() == tree.url.path()
                || address::paging(url).is_some_and(|paged| paged.explicit)
        };
        let goes_back = |url: &Url| {
            address::sibling_page(&tree.url, url)
                .is_some_and(|(current, paged)| paged.number <= current && paged.explicit && paged.number > 1)
                || address::paging(&tree.url).is_some_and(|own| own.whole == address::whole_of(url))
        };
        reading
            .links_for(&[Role::NextPage, Role::Next])
            .find_map(|link| usable(link).filter(|url| turns_page(link, url) && !goes_back(url)))
    };
    let after_current = || {
        let second = reading.links.iter().find(|link| link.label == "2" && is_in_pager(tree, link.node));
        second
            .filter(|_| address::paging(&tree.url).is_none_or(|own| !own.explicit) && numbered.is_empty())
            .and_then(usable)
    };
    let next = by_number.clone().or_else(by_label).or_else(after_current);
    let last = numbered
        .iter()
        .max_by_key(|(_, number, ..)| *number)
        .map(|(.., url, _)| url)
        .filter(|_| by_number.is_some())
        .cloned()
        .or_else(|| {
            reading
                .links_for(&[Role::Last])
                .find_map(usable)
                .filter(|url| address::paging(url).is_some_and(|paged| paged.explicit))
        });
    let series = next.as_ref().zip(last).and_then(|(next, last)| address::series(next, &last, MAX_LIST_PAGES));
    let is_later_page = numbered.iter().any(|(current, ..)| *current > 1)
        || address::paging(&tree.url).is_some_and(|own| own.explicit && own.number > 1);
    let earlier = reading
        .links_for(&[Role::First, Role::Previous])
        .find_map(usable)
        .or_else(|| reading.links.iter().filter(|link| link.label == "1").find_map(usable));
    Pager {
        by: if series.is_some() { "page numbers" } else { "next link" },
        later: series.unwrap_or(Vec::from_iter(next)),
        earlier: earlier.filter(|_| is_later_page),
    }
}
