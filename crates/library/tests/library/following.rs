//! Checks and news.

use std::time::Duration;

use library::{EventKind, Info};

use crate::shelf::{Shelf, Site, page};

on_both_databases!(
    unfinished_novels_are_followed_unless_the_reader_says_otherwise,
    a_busy_novel_is_checked_more_often,
    news_is_told_once,
);

const HOUR: Duration = Duration::from_secs(3600);

async fn unfinished_novels_are_followed_unless_the_reader_says_otherwise(shelf: Shelf) {
    let ongoing = Site::new(2);
    let finished = Site {
        address: "http://books.test/2".into(),
        info: Info { finished: true, ..ongoing.info.clone() },
        ..Site::new(2)
    };
    let (first, second) = (shelf.sync(&ongoing).await.novel, shelf.sync(&finished).await.novel);
    let claim = async || shelf.claim_due_checks(10).await.unwrap().iter().map(|novel| novel.id).collect::<Vec<_>>();
    assert_eq!(claim().await, []);
    shelf.advance_clock(HOUR * 200);
    assert_eq!((claim().await, claim().await), (vec![first], vec![]));
    shelf.record_check(first, false).await.unwrap();
    let checked = shelf.novel(first).await.unwrap();
    assert!(checked.checked_at > checked.synced_at && checked.full_pass_at <= checked.synced_at);

    shelf.set_followed(first, false).await.unwrap();
    shelf.set_followed(second, true).await.unwrap();
    shelf.sync(&ongoing).await;
    shelf.sync(&finished).await;
    shelf.advance_clock(HOUR * 100);
    assert_eq!(claim().await, [], "a finished novel waits longest");
    shelf.advance_clock(HOUR * 100);
    assert_eq!(claim().await, [second]);
}

async fn a_busy_novel_is_checked_more_often(shelf: Shelf) {
    let mut site = Site::new(0);
    let mut wait_after = async |hours: u32| {
        for _ in 0..8 {
            shelf.advance_clock(HOUR * hours);
            site.pages.push(page(site.pages.len() as u64));
            shelf.sync(&site).await;
        }
        shelf.find_novel(&site.address).await.unwrap().unwrap().next_check_at.unwrap().since(shelf.now())
    };
    assert!(wait_after(4).await < HOUR * 2);
    assert!(wait_after(7 * 24).await > HOUR * 18);
}

async fn news_is_told_once(shelf: Shelf) {
    let mut site = Site::new(2);
    let novel = shelf.sync(&site).await.novel;
    site.pages.extend([page(3), page(4)]);
    shelf.sync(&site).await;
    shelf.sync(&site).await;
    shelf.set_attention(novel, Some("the list is empty")).await.unwrap();
    shelf.set_attention(novel, Some("it still is")).await.unwrap();

    let (tx, events) = shelf.take_events(10).await.unwrap().unwrap();
    tx.commit().await.unwrap();
    let told: Vec<_> = events.iter().map(|event| (event.kind, event.message.as_str())).collect();
    assert_eq!(
        told,
        [(EventKind::NewChapters, "2 new chapters: Name 3; Name 4"), (EventKind::Attention, "the list is empty")]
    );
    assert!(shelf.take_events(10).await.unwrap().is_none());
    assert_eq!(shelf.events(10).await.unwrap().len(), 2);
}
