//! Joins the pages of a list.

use std::collections::HashSet;

use crate::{ChapterLink, ListPage, address};

/// The chapters of all pages, which are given in the site's order: in reading order, once each. Chapters at the top
/// of a page stay in the volume that the page before ended in.
pub fn merge_pages(pages: Vec<ListPage>) -> Vec<ChapterLink> {
    let newest_first = pages.first().is_some_and(|page| page.newest_first);
    let (mut chapters, mut seen) = (Vec::<ChapterLink>::new(), HashSet::new());
    for mut page in pages {
        // Back to the order on the page: one page alone may be too short to tell its direction.
        if page.newest_first {
            page.chapters.reverse();
        }
        let carried = chapters.last().and_then(|chapter| chapter.volume.clone());
        for chapter in page.chapters.iter_mut().take_while(|chapter| chapter.volume.is_none()) {
            chapter.volume.clone_from(&carried);
        }
        chapters.extend(page.chapters.into_iter().filter(|chapter| seen.insert(address::page_key(&chapter.url))));
    }
    if newest_first {
        chapters.reverse();
    }
    chapters
}
