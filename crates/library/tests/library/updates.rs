//! What each kind of change at a site does to the book.

use document::{Block, Document};
use library::{Error, GapKind, Info, LAST_ROUND, Link, List, MAX_CHAPTERS, Settled};

use crate::shelf::{Shelf, Site, Titles, page, story};

on_both_databases!(
    new_chapters_cost_their_pages_and_one_more,
    an_insertion_takes_its_place_however_urls_and_titles_shift,
    a_removal_stays_in_place_however_urls_and_titles_shift,
    an_edit_keeps_the_earlier_version,
    a_notice_never_displaces_text,
    chapters_that_differ_in_one_sentence_stay_apart,
    a_repeat_is_a_gap_until_the_real_text_comes,
    a_very_short_chapter_is_kept_and_looked_at_again,
    lines_in_every_chapter_are_hidden_but_kept,
    gaps_are_named_and_filled_later,
    a_moved_site_keeps_its_book,
    a_bad_list_changes_nothing,
    another_book_is_told_from_a_new_name,
    a_shift_that_cannot_be_verified_heals_later,
);

fn every_kind_of_site(chapters: u64) -> impl Iterator<Item = Site> {
    let kinds = [false, true]
        .into_iter()
        .flat_map(|positional| [Titles::Names, Titles::Numbered, Titles::Positions].map(|titles| (positional, titles)));
    kinds.map(move |(positional, titles)| Site {
        address: format!("http://books.test/{positional}/{titles:?}"),
        positional,
        titles,
        ..Site::new(chapters)
    })
}

async fn new_chapters_cost_their_pages_and_one_more(shelf: Shelf) {
    let mut site = Site::new(250);
    assert_eq!(shelf.sync(&site).await.requests, 250);
    assert_eq!(shelf.sync(&site).await.requests, 0);
    site.pages.extend((251..=253).map(page));
    let synced = shelf.sync(&site).await;
    assert_eq!((synced.requests, synced.summary.added), (4, 3));
    assert_eq!(shelf.texts(synced.novel).await, site.texts());
}

async fn an_insertion_takes_its_place_however_urls_and_titles_shift(shelf: Shelf) {
    for mut site in every_kind_of_site(20) {
        let novel = shelf.sync(&site).await.novel;
        let before = shelf.chapters(novel).await.unwrap();
        site.pages.insert(12, page(99));
        let synced = shelf.sync(&site).await;
        assert_eq!(shelf.texts(novel).await, site.texts(), "{}", site.address);
        assert_eq!((synced.summary.added, synced.summary.edited, synced.summary.removed), (1, 0, 0));
        assert!(
            synced.requests <= 4 || (site.positional && site.titles != Titles::Names),
            "{} took {}",
            site.address,
            synced.requests
        );
        let after = shelf.chapters(novel).await.unwrap();
        assert!(after.iter().all(|chapter| chapter.versions == 1));
        assert!(after.iter().map(|chapter| &chapter.title).eq(site.list().links.iter().map(|link| &link.title)));
        assert_eq!((after[13].id, after[20].id), (before[12].id, before[19].id), "chapters keep their identity");
    }
}

async fn a_removal_stays_in_place_however_urls_and_titles_shift(shelf: Shelf) {
    for mut site in every_kind_of_site(20) {
        let novel = shelf.sync(&site).await.novel;
        site.pages.extend((21..=25).map(page));
        let whole: Vec<_> =
            site.texts().into_iter().zip(0..).map(|(text, index)| (text, (1..4).contains(&index))).collect();
        site.pages.drain(1..4);
        assert_eq!(shelf.sync(&site).await.summary.added, 5, "{}", site.address);
        assert_eq!(shelf.book(novel).await, whole, "{}", site.address);
    }
}

async fn an_edit_keeps_the_earlier_version(shelf: Shelf) {
    let mut site = Site::new(5);
    site.pages[2].stamp = Some("May".into());
    let novel = shelf.sync(&site).await.novel;
    site.pages[2].served.as_mut().unwrap().body[0] = Block::paragraph("A better start.");
    site.pages[2].stamp = Some("June".into());
    site.pages[0].served = Ok(story(77));
    let synced = shelf.sync(&site).await;
    assert_eq!((synced.requests, synced.summary.edited), (1, 1));

    site.recheck = usize::MAX;
    assert_eq!(shelf.sync(&site).await.summary.edited, 1, "a recheck finds the edit that has no date");
    assert_eq!(shelf.texts(novel).await, site.texts());
    let chapter = shelf.chapters(novel).await.unwrap()[2].id;
    let versions = shelf.versions(novel, chapter).await.unwrap();
    assert_eq!(versions.iter().map(|version| version.current).collect::<Vec<_>>(), [false, true]);
    assert_eq!(shelf.version_text(novel, chapter, versions[0].id).await.unwrap(), story(3));

    shelf.restore_version(novel, chapter, versions[0].id).await.unwrap();
    shelf.sync(&site).await;
    assert_eq!(shelf.texts(novel).await[2], story(3).text(), "a restored version outlasts a sync");
}

async fn a_notice_never_displaces_text(shelf: Shelf) {
    let mut site = Site { recheck: usize::MAX, ..Site::new(8) };
    let (novel, texts) = (shelf.sync(&site).await.novel, site.texts());
    site.pages[0].served = Ok(Document::from_paragraphs(["This book is now on sale. Thank you for reading!"]));
    site.pages[0].name = "Buy the book".into();
    site.pages[2].served = Err(GapKind::Locked);
    // As long as a chapter, but in two places.
    (site.pages[4].served, site.pages[6].served) = (Ok(story(500)), Ok(story(500)));
    for _ in 0..2 {
        let summary = shelf.sync(&site).await.summary;
        assert_eq!(shelf.texts(novel).await, texts);
        assert_eq!(summary.warnings.iter().map(|chapter| chapter.position).collect::<Vec<_>>(), [1, 3, 5, 7]);
        assert_eq!(
            (summary.gaps.len(), summary.warnings[0].title.as_str(), summary.warnings[0].versions),
            (0, "Name 1", 2)
        );
    }
    site.pages[0] = page(1);
    assert_eq!(shelf.sync(&site).await.summary.warnings[0].position, 3);
}

async fn chapters_that_differ_in_one_sentence_stay_apart(shelf: Shelf) {
    let alike = |id| {
        let mut alike = page(id);
        alike.served =
            Ok(Document::from_paragraphs([format!("{} This is number {id}.", story(0).text().replace('\n', " "))]));
        alike
    };
    let mut site =
        Site { positional: true, titles: Titles::Positions, pages: (1..=6).map(alike).collect(), ..Site::new(0) };
    let novel = shelf.sync(&site).await.novel;
    site.pages.insert(1, alike(7));
    site.pages.push(alike(8));
    let whole = site.texts();
    site.pages.remove(4);
    site.recheck = usize::MAX;
    shelf.sync(&site).await;
    assert_eq!(shelf.texts(novel).await, whole);
}

async fn a_repeat_is_a_gap_until_the_real_text_comes(shelf: Shelf) {
    let mut site = Site::new(10);
    site.pages[8].served = Ok(story(8));
    for _ in 0..2 {
        let gaps = shelf.sync(&site).await.summary.gaps;
        assert_eq!((gaps.len(), gaps[0].position, gaps[0].note.as_deref()), (1, 9, Some("it repeats chapter 8")));
    }
    site.pages[8] = page(9);
    let synced = shelf.sync(&site).await;
    assert_eq!((shelf.texts(synced.novel).await, synced.requests), (site.texts(), 1));
}

async fn a_very_short_chapter_is_kept_and_looked_at_again(shelf: Shelf) {
    let mut site = Site::new(8);
    site.pages[7].served = Ok(Document::from_paragraphs(["Back on Monday."]));
    let synced = shelf.sync(&site).await;
    assert_eq!((synced.summary.warnings[0].position, shelf.texts(synced.novel).await), (8, site.texts()));
    site.pages[7] = page(8);
    assert_eq!(shelf.sync(&site).await.summary.warnings, []);
    assert_eq!(shelf.texts(synced.novel).await, site.texts());
}

async fn lines_in_every_chapter_are_hidden_but_kept(shelf: Shelf) {
    let (mut site, pitch) = (Site::new(8), "Support us on our website for faster updates.");
    let clean = site.texts();
    site.pages.iter_mut().for_each(|page| page.served.as_mut().unwrap().body.insert(2, Block::paragraph(pitch)));
    let novel = shelf.sync(&site).await.novel;
    assert_eq!(shelf.texts(novel).await, clean);
    let chapter = shelf.chapters(novel).await.unwrap().remove(0);
    assert_eq!(shelf.read(novel, chapter.id).await.unwrap().document.unwrap().text(), clean[0]);
    assert!(shelf.version_text(novel, chapter.id, chapter.version.unwrap()).await.unwrap().text().contains(pitch));
}

async fn gaps_are_named_and_filled_later(shelf: Shelf) {
    let mut site = Site::new(6);
    (site.pages[1].served, site.pages[3].served) = (Err(GapKind::Failed), Err(GapKind::Locked));
    let synced = shelf.sync(&site).await;
    let gaps: Vec<_> = synced.summary.gaps.iter().map(|chapter| (chapter.position, chapter.gap.unwrap())).collect();
    assert_eq!(gaps, [(2, GapKind::Failed), (4, GapKind::Locked)]);
    let novel = shelf.novel(synced.novel).await.unwrap();
    assert_eq!((novel.chapters, novel.gaps, novel.attention.as_deref()), (4, 2, Some("1 missing chapter: Name 2")));
    assert_eq!(shelf.sync(&site).await.requests, 1, "what the list calls locked is not asked for again");

    let site = Site::new(6);
    assert_eq!(shelf.sync(&site).await.requests, 2);
    assert_eq!(shelf.texts(novel.id).await, site.texts());
    assert_eq!(shelf.novel(novel.id).await.unwrap().attention, None);
}

async fn a_moved_site_keeps_its_book(shelf: Shelf) {
    let mut site = Site::new(40);
    (site.pages[9].name, site.pages[19].name) = ("Afterword".into(), "Afterword".into());
    let before = shelf.novel(shelf.sync(&site).await.novel).await.unwrap();
    let old = std::mem::replace(&mut site.address, "http://new.test/salt".into());
    shelf.save_novel(&[&old, &site.address], &site.address, &site.info).await.unwrap();
    site.pages.push(page(41));
    let synced = shelf.sync(&site).await;
    assert_eq!((synced.novel, synced.requests), (before.id, 3));
    assert_eq!(shelf.texts(before.id).await, site.texts());
    let after = shelf.find_novel(&old).await.unwrap().unwrap();
    assert_eq!((after.uid, after.url), (before.uid, site.address));
}

async fn a_bad_list_changes_nothing(shelf: Shelf) {
    let site = Site::new(6);
    let novel = shelf.sync(&site).await.novel;
    let before = shelf.chapters(novel).await.unwrap();
    let empty = shelf.apply_list(novel, &List { complete: true, ..List::default() }).await;
    assert!(matches!(empty, Err(Error::EmptyList { stored: 6 })));
    let endless = List { links: vec![Link::default(); MAX_CHAPTERS + 1], ..List::default() };
    assert!(shelf.apply_list(novel, &endless).await.unwrap_err().to_string().contains("limit of 100000 chapters"));
    let first_page = List { links: site.list().links[..3].to_vec(), ..List::default() };
    assert_eq!(shelf.apply_list(novel, &first_page).await.unwrap(), []);
    assert_eq!(shelf.chapters(novel).await.unwrap(), before);
}

async fn another_book_is_told_from_a_new_name(shelf: Shelf) {
    let site = Site::new(3);
    let novel = shelf.novel(shelf.sync(&site).await.novel).await.unwrap();
    assert!(novel.looks_like(&Info { title: "the salt road!".into(), ..Info::default() }));
    assert!(!novel.looks_like(&Info { title: "Reeds".into(), ..site.info.clone() }));
    assert!(!novel.looks_like(&Info { author: Some("Egret".into()), ..site.info.clone() }));
    let mut edited = story(2);
    edited.body.pop();
    assert!(shelf.recognises(novel.id, &edited).await.unwrap());
    assert!(!shelf.recognises(novel.id, &story(4)).await.unwrap());
}

async fn a_shift_that_cannot_be_verified_heals_later(shelf: Shelf) {
    let mut site = Site { positional: true, titles: Titles::Positions, ..Site::new(8) };
    let novel = shelf.sync(&site).await.novel;
    let stored = site.texts();
    site.pages.insert(2, page(99));
    let due = shelf.apply_list(novel, &site.list()).await.unwrap();
    shelf.fetch(&site, &due).await;
    assert!(matches!(shelf.settle(novel, LAST_ROUND).await.unwrap(), Settled::Done(_)));
    let texts = shelf.texts(novel).await;
    assert!(texts.iter().filter(|text| !text.is_empty()).eq(&stored), "nothing is doubled or displaced meanwhile");
    shelf.sync(&site).await;
    assert_eq!(shelf.texts(novel).await, site.texts());
}
