//! What a page without a pager says about whether its list is all there is.

use super::List;
use crate::numbers::chapter_number;
use crate::reading::Reading;
use crate::words::{Pattern, excerpt, pattern};

static COUNT: Pattern = pattern!(
    "[共全] ?([0-9][0-9,]*) ?(?:[章话話]|エピソード)",
    "(?:^|[^0-9.,/-])([0-9][0-9,]*) (?:chapters|episodes)(?:$|[^/a-z ]| [^ap])",
    "(?:^|total )(?:chapters|episodes|章[节節][数數]|話数) ?[:：(（] ?([0-9][0-9,]*)",
);
static LOAD_MORE: Pattern = pattern!(
    "^(?:(?:load|show|view|see) (?:more|all)(?: chapters| episodes)?|加[载載]更多.{0,4}|もっと見る|さらに表示)[ .…»>]*$"
);

pub enum Completeness {
    Whole,
    Unknown,
    /// With the sign that shows it.
    Partial(String),
}

/// The number of chapters that the page states before its list.
pub fn stated_count(reading: &Reading, list: &List) -> Option<usize> {
    let before =
        &reading.lines[..if list.nodes.is_empty() { reading.lines.len() } else { reading.line_at(list.nodes.start) }];
    let mut own = before.iter().filter(|line| {
        line.linked == 0 && line.text.len() < 200 && reading.is_matter(line) && !crate::words::ends_sentence(&line.text)
    });
    own.find_map(|line| {
        COUNT.captures(&line.text)?.iter().skip(1).flatten().next()?.as_str().replace(',', "").parse().ok()
    })
}

pub fn judge(reading: &Reading, list: &List) -> Completeness {
    let (tree, count) = (&reading.tree, list.chapters.len());
    let stated = stated_count(reading, list);
    let latest =
        tree.meta(&["og:novel:latest_chapter_url", "og:novel:lastest_chapter_url"]).and_then(|href| tree.resolve(href));
    let has_latest = latest.as_ref().map(|url| {
        list.chapters.iter().any(|chapter| crate::address::page_key(&chapter.url) == crate::address::page_key(url))
    });
    let numbers: Vec<u64> =
        list.chapters.iter().take(40).filter_map(|chapter| chapter_number(&chapter.title)).collect();
    let lowest = numbers.iter().min().copied().filter(|_| numbers.len() * 2 > count.min(40));
    let starts_late = lowest.filter(|&number| number > 10 && count <= 100);
    let end = reading.line_at(list.nodes.end);
    let controls = || reading.links_in(list.nodes.end..reading.start_of(end + 6));
    let labels =
        reading.lines.iter().skip(end).take(3).filter(|line| tree[line.start()].hidden == 0).map(|line| &*line.text);
    let load_more = || {
        labels.chain(controls().map(|link| &*link.label)).any(|label| LOAD_MORE.is_match(label))
            && !has_folded_rows(reading, list)
    };
    let scripted_pager = || {
        controls()
            .any(|link| link.label == "2" && link.url(tree).is_none() && super::pager::is_in_pager(tree, link.node))
    };

    if let Some(stated) = stated.filter(|&stated| stated > count + 2 + count / 5) {
        Completeness::Partial(format!("the page counts {stated} chapters"))
    } else if let Some(number) = starts_late {
        Completeness::Partial(format!("it starts at chapter {number}"))
    } else if let Some(title) = list.unlisted.first() {
        Completeness::Partial(format!("it lacks {}", excerpt(title)))
    } else if has_latest == Some(false) && count <= 100 {
        Completeness::Partial("it lacks the latest chapter".to_owned())
    } else if stated.is_some_and(|stated| stated <= count)
        || has_latest == Some(true) && lowest.is_some_and(|number| number <= 1) && !has_hole(&numbers)
    {
        Completeness::Whole
    } else if list.only_latest && lowest.is_none_or(|number| number > 1) {
        Completeness::Partial("it has only the latest chapters".to_owned())
    } else if scripted_pager() {
        Completeness::Partial("a script turns its pages".to_owned())
    } else if load_more() {
        Completeness::Partial("it ends in a button that loads more".to_owned())
    } else if has_hole(&numbers) && count <= 40 {
        Completeness::Partial("it skips the chapters in the middle".to_owned())
    } else {
        Completeness::Unknown
    }
}

/// The first chapters and then the last, as a book's page shows them for a taste.
fn has_hole(numbers: &[u64]) -> bool {
    let mut jumps = (1..numbers.len()).filter(|&at| numbers[at - 1].abs_diff(numbers[at]) > 1);
    let only = jumps.next().filter(|_| jumps.next().is_none() && numbers.len() > 5);
    only.is_some_and(|at| numbers[at] > numbers[at - 1].saturating_add(20) && at + 1 < numbers.len())
}

/// A button that only unfolds rows which are already there loads nothing.
fn has_folded_rows(reading: &Reading, list: &List) -> bool {
    reading.tree[list.nodes.end.saturating_sub(1)].hidden > 0
}
