//! Decides where a list goes on.

use url::Url;

use super::completeness::{self, Completeness};
use super::{List, pager};
use crate::links::Role;
use crate::reading::Reading;
use crate::{ListRequest, More, ProblemKind, Report, address};

/// A list this short, beside a link to the table of contents, may be only a taste of it.
const TASTE: usize = 30;

pub struct FollowUp {
    pub more: More,
    /// An earlier page of the list, if this is not the first.
    pub earlier: Option<Url>,
    /// Whether the page counts chapters, as only a book's page does.
    pub counts_chapters: bool,
}

/// `request` is what fetched this page, unless it is the book's own.
pub fn follow_up(reading: &Reading, list: &List, request: Option<&ListRequest>, report: &mut Report) -> FollowUp {
    let book = request.map_or(&reading.tree.url, |request| &request.book);
    let get = |url| ListRequest { url, form: None, book: book.clone(), rule: report.rule.clone(), fallback: None };
    let pager = if list.chapters.is_empty() { pager::Pager::default() } else { pager::find(reading, list) };
    let is_paged =
        pager.earlier.is_some() || address::paging(&reading.tree.url).is_some_and(|own| own.explicit && own.number > 1);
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
        let roles: &[Role] = match is_partial || !list.is_sure || list.chapters.len() <= TASTE && !list.is_ruled {
            true => &[Role::FullIndex, Role::Index],
            false => &[Role::FullIndex],
        };
        let leads_on =
            |url: &Url| !list.contains(url) && url.path() != "/" && (is_partial || !is_above(url, &reading.tree.url));
        let linked = || {
            reading.links_for(roles).filter(|_| is_open).filter_map(|link| link.local_url(&reading.tree)).find(leads_on)
        };
        match (ruled, completeness) {
            (Some(request), _) => (More::Instead(request), "rule: list.request"),
            _ if let Some(url) = linked() => (More::Instead(get(url)), "link to the table of contents"),
            (None, Completeness::Partial(sign)) if !list.chapters.is_empty() => {
                let message = format!(
                    "the list looks incomplete, as {sign}, and no link leads to the rest; a rule can name the request that loads it"
                );
                report.add(ProblemKind::ListIncomplete, message);
                (More::Unreachable, "")
            }
            _ => (More::No, ""),
        }
    };
    if !by.is_empty() {
        report.decide("more pages", by);
    }
    FollowUp {
        more,
        earlier: pager.earlier,
        counts_chapters: list.chapters.is_empty() && completeness::stated_count(reading, list) > Some(1),
    }
}

/// From a list's own page, a link up to the book's page leads to no more chapters.
fn is_above(url: &Url, page: &Url) -> bool {
    url.query().is_none() && page.path().starts_with(url.path().trim_end_matches(".html"))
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
