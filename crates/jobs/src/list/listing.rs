//! The pages of one pass, put together.

use std::collections::{HashMap, HashSet};

use library::{Link, List, NovelId};
use sources::{ChapterLink, ListPage, ProblemKind, Remedy, Rules, merge_pages};
use url::Url;

use super::{Page, Pass};
use crate::trouble::Trouble;
use crate::{App, Gap};

#[derive(Default)]
pub(crate) struct Listing {
    pages: Vec<ListPage>,
    /// The number after the last page's.
    pub end: i64,
    /// Whether some page has neither been read nor failed.
    pub outstanding: bool,
    /// Whether chapters may be listed where we could not look.
    partial: bool,
    /// How many chapters next links must lead to, where they stand in for a list that a script loads.
    pub at_least: usize,
    /// The chapter with which those links begin.
    pub chain_from: Option<Url>,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<String>,
}

impl Listing {
    pub async fn load(app: &App, novel: NovelId, pass: &Pass) -> Result<Self, Trouble> {
        let saved = app.library.list_pages(novel).await?;
        let saved: HashMap<_, _> =
            saved.iter().filter(|page| pass.covers(page)).map(|page| (page.number, page)).collect();
        let (rules, mut keys) = (app.rules.current(), HashSet::new());
        let (mut listing, mut number) = (Self { end: 1, ..Self::default() }, 0);
        while number < listing.end {
            match saved.get(&number).and_then(|page| Page::parse(page)) {
                None => {
                    listing.outstanding = true;
                    listing.lack(number, "it has not been read".into());
                }
                Some(Page { failure: Some(failure), .. }) => listing.lack(number, failure),
                Some(page) => {
                    let known = keys.len();
                    keys.extend(page.list.chapters.iter().map(|chapter| rules.chapter_key(&chapter.url)));
                    if keys.len() == known && !page.list.chapters.is_empty() && !page.is_excerpt() {
                        listing.lack(number, "it repeats an earlier page".into());
                    } else {
                        keys.retain(|_| !page.is_excerpt());
                        listing.take(app, number, page);
                    }
                }
            }
            number += 1;
        }
        Ok(listing)
    }

    fn take(&mut self, app: &App, number: i64, page: Page) {
        if let Some(detour) = &page.list.detour {
            (self.partial, self.at_least, self.chain_from) = (true, detour.at_least, Some(detour.first.clone()));
        }
        for problem in &page.problems {
            self.partial |= problem.kind == ProblemKind::ListIncomplete;
            match problem.kind.remedy() {
                Remedy::Warn if self.warnings.contains(&problem.message) => {}
                Remedy::Warn => self.warnings.push(problem.message.clone()),
                _ => self.gaps.push(gap(number, problem.message.clone())),
            }
        }
        // A pager shows the pages near it, so only the last one known can say what comes next.
        if number + 1 == self.end {
            let (further, limit) = page.further(number, &app.settings);
            self.end += further.len() as i64;
            limit.into_iter().for_each(|limit| self.lack(self.end, limit));
        }
        if page.is_excerpt() {
            self.pages.clear();
        } else {
            self.pages.push(page.list);
        }
    }

    fn lack(&mut self, number: i64, reason: String) {
        self.partial = true;
        self.gaps.push(gap(number, reason));
    }

    /// Notes a gap if next links led to fewer chapters than the site has.
    pub fn expect_chapters(&mut self, found: usize) {
        if found < self.at_least {
            let cause =
                format!("a script loads it, and next links lead to only {found} of {} or more chapters", self.at_least);
            self.lack(0, format!("{cause}; a site rule can name the request that loads it"));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pages.iter().all(|page| page.chapters.is_empty())
    }

    pub fn into_list(self, rules: &Rules, recheck: usize) -> List {
        let links = merge_pages(self.pages).into_iter().map(|chapter| link(rules, chapter)).collect();
        List { links, complete: !self.partial, recheck }
    }
}

fn link(rules: &Rules, chapter: ChapterLink) -> Link {
    let ChapterLink { title, url, volume, stamp, locked } = chapter;
    Link { key: rules.chapter_key(&url), url: url.into(), title, volume, stamp, locked }
}

fn gap(number: i64, reason: String) -> Gap {
    Gap { title: format!("The list of chapters, page {}", number + 1), reason }
}
