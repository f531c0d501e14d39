//! The other pages of a list, from a menu of pages, a row of page numbers, or a "next" link.

use std::collections::HashSet;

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
    let choices = selects::menus(tree).take(20).find(is_pages)?;
    let here = choices.iter().position(|choice| address::same_page(&choice.url, &tree.url));
    let current = here.or_else(|| choices.iter().position(|choice| choice.is_selected)).unwrap_or(0);
    let later = choices[current + 1..].iter().take(MAX_LIST_PAGES).map(|choice| choice.url.clone()).collect();
    Some(Pager { later, earlier: (current > 0).then(|| choices[0].url.clone()), by: "menu of pages" })
}

fn by_links(reading: &Reading, list: &List) -> Pager {
    let links = Links { reading, listed: list.chapters.iter().map(|chapter| &chapter.url).collect() };
    let numbered = links.numbered();
    let by_number = numbered.iter().find(|page| page.number == page.current + 1).map(|page| page.url.clone());
    let highest = numbered.iter().max_by_key(|page| page.number).filter(|_| by_number.is_some());
    let last = highest.map(|page| page.url.clone()).or_else(|| links.first(&[Role::Last]).filter(is_explicit_page));
    let is_unnumbered = numbered.is_empty() && !is_explicit_page(&reading.tree.url);
    let next = by_number.or_else(|| links.next()).or_else(|| links.in_pager("2").filter(|_| is_unnumbered));
    let series = next.as_ref().zip(last).and_then(|(next, last)| address::series(next, &last, MAX_LIST_PAGES));

    let is_later = is_later_page(&reading.tree.url) || numbered.iter().any(|page| page.current > 1);
    let first = || numbered.iter().find(|page| page.number == 1).map(|page| page.url.clone());
    let earlier = || links.first(&[Role::First]).or_else(first).or_else(|| links.in_pager("1"));
    Pager {
        by: if series.is_some() { "page numbers" } else { "next link" },
        later: series.unwrap_or(Vec::from_iter(next)),
        earlier: is_later.then(|| earlier().or_else(|| links.first(&[Role::Previous]))).flatten(),
    }
}

fn is_explicit_page(url: &Url) -> bool {
    address::paging(url).is_some_and(|paged| paged.explicit)
}

/// Whether a URL says outright that it is not the first page.
pub fn is_later_page(url: &Url) -> bool {
    address::paging(url).is_some_and(|paged| paged.explicit && paged.number > 1)
}

/// A link to another page of this list.
struct Numbered {
    /// The number of the page that the link is on.
    current: u64,
    number: u64,
    url: Url,
}

/// The links that may turn the list's pages.
struct Links<'a> {
    reading: &'a Reading<'a>,
    listed: HashSet<&'a Url>,
}

impl Links<'_> {
    fn usable(&self, link: &Link) -> Option<Url> {
        let tree = &self.reading.tree;
        let is_off = tree.ancestry(link.node).take(2).any(|node| tree[node].is_named(&["disabled"]));
        let url = link.local_url(tree).filter(|url| !is_off && !self.listed.contains(url))?;
        let query = url.query().unwrap_or_default();
        let pages_comments =
            url.path().contains("comment-page") || query.contains("comment") || query.contains("review");
        (!pages_comments && !tree[link.node].in_comments).then_some(url)
    }

    fn first(&self, roles: &[Role]) -> Option<Url> {
        self.reading.links_for(roles).find_map(|link| self.usable(link))
    }

    fn in_pager(&self, label: &str) -> Option<Url> {
        let is_it = |link: &&Link| link.label == label && is_in_pager(&self.reading.tree, link.node);
        self.reading.links.iter().filter(is_it).find_map(|link| self.usable(link))
    }

    /// `/book/78` is no page of `/book/77`, so a bare number in a URL counts only if its link says that it is a page.
    fn numbered(&self) -> Vec<Numbered> {
        let tree = &self.reading.tree;
        let number = |link: &Link| {
            let url = self.usable(link)?;
            let (current, paged) = address::sibling_page(&tree.url, &url)?;
            let says_page = match link.role {
                Some(role) => role == Role::NextPage || is_in_pager(tree, link.node),
                None => link.label.parse().ok().is_none_or(|number: u64| number == paged.number),
            };
            (paged.explicit || says_page).then_some(Numbered { current, number: paged.number, url })
        };
        self.reading
            .links
            .iter()
            .filter(|link| link.role.is_some() || is_page_label(&link.label))
            .filter_map(number)
            .collect()
    }

    /// A plain "next" on a blog leads to the next post, so it counts only in a pager or with the same path.
    fn next(&self) -> Option<Url> {
        let tree = &self.reading.tree;
        let turns_page = |link: &Link, url: &Url| {
            let says_page = link.role == Some(Role::NextPage) || is_in_pager(tree, link.node);
            says_page || url.path() == tree.url.path() || is_explicit_page(url)
        };
        // On the last page, "next" may lead to the unnumbered first.
        let starts_over = |url: &Url| address::paging(&tree.url).is_some_and(|own| own.whole == address::whole_of(url));
        let mut links = self.reading.links_for(&[Role::NextPage, Role::Next]);
        links.find_map(|link| self.usable(link).filter(|url| turns_page(link, url) && !starts_over(url)))
    }
}
