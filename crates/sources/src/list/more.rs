//! Decides where a list goes on.

use url::Url;

use super::completeness::{self, Completeness};
use super::{List, family, pager};
use crate::links::Role;
use crate::reading::Reading;
use crate::{Detour, ListRequest, More, ProblemKind, Report, address};

/// A list this short, beside a link to the table of contents, may be only a taste of it.
const TASTE: usize = 30;

pub struct FollowUp {
    pub more: More,
    pub detour: Option<Detour>,
    /// An earlier page of the list, if this is not the first.
    pub earlier: Option<Url>,
    /// Whether the page counts chapters, as only a book's page does.
    pub counts_chapters: bool,
}

/// `request` is what fetched this page, unless it is the book's own.
pub fn follow_up(reading: &Reading, list: &List, request: Option<&ListRequest>, report: &mut Report) -> FollowUp {
    let book = request.map_or(&reading.tree.url, |request| &request.book);
    let get = |url| ListRequest {
        url,
        form: None,
        book: book.clone(),
        rule: report.rule.clone(),
        vars: reading.context.for_later(reading.rule),
        fallback: None,
    };
    let pager = if list.chapters.is_empty() { pager::Pager::default() } else { pager::find(reading, list) };
    let is_paged = pager.earlier.is_some() || pager::is_later_page(&reading.tree.url);
    let mut detour = None;
    let (more, by) = if !pager.later.is_empty() {
        (More::Pages(pager.later.into_iter().map(get).collect()), pager.by)
    } else if let Some(fallback) =
        request.and_then(|request| request.fallback.clone()).filter(|_| list.chapters.is_empty())
    {
        (More::Instead(*fallback), "rule: list.request")
    } else if is_paged || request.is_some_and(|request| address::sibling_page(book, &request.url).is_some()) {
        (More::No, "")
    } else {
        let completeness = completeness::judge(reading, list);
        let is_partial = matches!(completeness, Completeness::Partial(_)) || list.chapters.is_empty();
        let is_open = request.is_none() && !matches!(completeness, Completeness::Whole);
        let ruled = ruled_request(reading, &get)
            .filter(|_| is_open && (is_partial || reading.rule.list.excerpt || !list.is_ruled));
        match (ruled, completeness) {
            (Some(request), _) => (More::Instead(request), "rule: list.request"),
            _ if is_open && let Some(url) = link_to_contents(reading, list, is_partial) => {
                (More::Instead(get(url)), "link to the table of contents")
            }
            (None, Completeness::Partial(sign)) if !list.chapters.is_empty() => {
                let message = format!(
                    "the list looks incomplete, as {sign}, and no link leads to the rest; a rule can name the request that loads it"
                );
                detour = by_next_links(reading, list).filter(|_| request.is_none());
                if detour.is_none() {
                    report.add(ProblemKind::ListIncomplete, message);
                }
                (More::Unreachable, if detour.is_some() { "next links, since a script loads the rest" } else { "" })
            }
            _ => (More::No, ""),
        }
    };
    if !by.is_empty() {
        report.decide("more pages", by);
    }
    FollowUp {
        more,
        detour,
        earlier: pager.earlier,
        counts_chapters: list.chapters.is_empty() && completeness::stated_count(reading, list) > Some(1),
    }
}

/// A link from the book's page to a list that may be fuller than the one on it.
fn link_to_contents(reading: &Reading, list: &List, is_partial: bool) -> Option<Url> {
    let book = &reading.tree.url;
    let roles: &[Role] = match is_partial || !list.is_sure || list.chapters.len() <= TASTE && !list.is_ruled {
        true => &[Role::FullIndex, Role::Index],
        false => &[Role::FullIndex],
    };
    let leads_on = |url: &Url| {
        !list.contains(url)
            && url.path() != "/"
            && (is_partial || !address::is_above(url, book) && (!list.is_sure || family::names_book(book, url)))
    };
    reading.links_for(roles).take(20).filter_map(|link| link.local_url(&reading.tree)).find(leads_on)
}

fn by_next_links(reading: &Reading, list: &List) -> Option<Detour> {
    let number = |title: &str| crate::numbers::chapter_number(title);
    let starts_the_book =
        list.chapters.iter().find_map(|chapter| number(&chapter.title)).is_some_and(|first| first <= 1);
    let listed = list.chapters.first().filter(|_| starts_the_book).map(|chapter| chapter.url.clone());
    let first = listed.or_else(|| reading.url_for(&[Role::Start]))?;
    // Counts and numbers include chapters that were merged or withdrawn, so they are not held to the letter.
    let highest = list
        .unlisted
        .iter()
        .chain(list.chapters.last().map(|last| &last.title))
        .filter_map(|title| number(title))
        .max();
    let claimed = completeness::stated_count(reading, list).or(highest.map(|number| number as usize)).unwrap_or(0);
    Some(Detour { first, at_least: (claimed - claimed / 20).max(list.chapters.len() + 1) })
}

/// The rule's requests whose variables this page fills, each the fallback of the one before.
fn ruled_request(reading: &Reading, get: &dyn Fn(Url) -> ListRequest) -> Option<ListRequest> {
    let (tree, context) = (&reading.tree, &reading.context);
    let requests = reading.rule.list.request.iter().filter_map(|request| {
        let fill = |(name, value): (&String, &String)| Some((name.clone(), context.fill(value, None)?));
        let form = match &request.form {
            Some(fields) => Some(fields.iter().map(fill).collect::<Option<_>>()?),
            None => None,
        };
        let url = tree
            .resolve(&context.fill(&request.url, None)?)
            .filter(|url| form.is_some() || !address::same_page(url, &tree.url))?;
        Some(ListRequest { form, ..get(url) })
    });
    requests.rev().reduce(|fallback, request| ListRequest { fallback: Some(Box::new(fallback)), ..request })
}
