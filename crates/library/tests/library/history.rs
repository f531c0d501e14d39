//! Whatever a site does to a book over time, nothing is lost or doubled, and the order is the site's.

use std::collections::BTreeSet;

use document::Block;
use fastrand::Rng;
use library::NovelId;

use crate::shelf::{Shelf, Site, Titles, page, story};

on_both_databases!(any_series_of_changes_keeps_every_text_once_and_in_order);

async fn any_series_of_changes_keeps_every_text_once_and_in_order(shelf: Shelf) {
    let usual = if shelf.test_db.db.is_postgres() { 100..106 } else { 0..18 };
    let seeds = std::env::var("HISTORY_SEEDS").map_or(usual, |count| 0..count.parse().unwrap());
    for seed in seeds {
        let (positional, titles) =
            (seed % 2 == 1, [Titles::Names, Titles::Numbered, Titles::Positions][seed as usize % 3]);
        let site = Site { address: format!("http://books.test/{seed}"), positional, titles, ..Site::new(8) };
        let mut author = Author { site, dice: Rng::with_seed(seed), made: 8, withdrawn: Vec::new(), log: Vec::new() };
        let mut ever = BTreeSet::new();
        for _ in 0..8 {
            let novel = shelf.sync(&author.site).await.novel;
            ever.extend(author.site.texts());
            check(&shelf, novel, &author, &ever, seed).await;
            author.site.recheck = 0;
            for change in 0..author.dice.usize(1..=3) {
                author.change(change > 0);
            }
        }
    }
}

async fn check(shelf: &Shelf, novel: NovelId, author: &Author, ever: &BTreeSet<String>, seed: u64) {
    let context = format!("seed {seed}, after {:?}", author.log);
    let listed = shelf.book(novel).await.into_iter().filter(|(_, removed)| !removed).map(|(text, _)| text);
    assert!(listed.eq(author.site.texts()), "the site's chapters are not in its order: {context}");
    let mut stored = Vec::new();
    for chapter in shelf.chapters(novel).await.unwrap() {
        for version in shelf.versions(novel, chapter.id).await.unwrap() {
            stored.push(shelf.version_text(novel, chapter.id, version.id).await.unwrap().text());
        }
    }
    stored.sort();
    assert!(stored.iter().eq(ever), "{} texts are stored of {}: {context}", stored.len(), ever.len());
}

struct Author {
    site: Site,
    dice: Rng,
    made: u64,
    withdrawn: Vec<crate::shelf::Page>,
    log: Vec<String>,
}

impl Author {
    /// Only a recheck can find what the list does not show: an edit without a date, or changes that cancel out
    /// where both URLs and titles are positions.
    fn change(&mut self, on_top_of_another: bool) {
        let blind = self.site.positional && self.site.titles == Titles::Positions;
        let (pages, dice) = (&mut self.site.pages, &mut self.dice);
        let (at, other, kind) = (dice.usize(..pages.len()), dice.usize(..pages.len()), dice.usize(..9));
        self.made += 1;
        match kind {
            0 => pages.push(page(self.made)),
            1 => pages.insert(at, page(self.made)),
            2 => pages.insert(at, crate::shelf::Page { name: "Interlude".into(), ..page(self.made) }),
            3 if pages.len() > 3 => self.withdrawn.extend(pages.drain(at..(at + 2).min(pages.len()))),
            4 => pages.splice(at..at, self.withdrawn.pop()).for_each(drop),
            5 => pages[at].served.as_mut().unwrap().body[other % 5] = Block::paragraph(format!("Edit {}.", self.made)),
            6 => pages[at].served = Ok(story(self.made)),
            7 => pages.swap(at, other),
            _ => pages[at].name = format!("Renamed {}", self.made),
        }
        let twins = pages.iter().filter(|page| page.name == "Interlude").count() > 1 || kind == 2;
        let cancels = (blind || (self.site.positional && twins)) && (on_top_of_another || kind == 7);
        if matches!(kind, 5 | 6) || cancels {
            self.site.recheck = usize::MAX;
        }
        self.log.push(format!("{}{kind}@{at},{other}", if on_top_of_another { "+" } else { "" }));
    }
}
