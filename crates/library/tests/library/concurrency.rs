//! Jobs that run twice, at once, or in several processes.

use jobline_sql::Db;
use library::{FollowSettings, LAST_ROUND, Library, NovelQuery, SavedPage};

use crate::shelf::{Shelf, Site, page, story};

on_both_databases!(
    two_processes_syncing_one_book_store_it_once,
    a_text_fetched_from_an_old_address_is_not_stored,
    list_pages_keep_their_order_whichever_comes_first,
);

async fn two_processes_syncing_one_book_store_it_once(shelf: Shelf) {
    let other = Library::open(Db::connect(&shelf.test_db.url).await.unwrap(), FollowSettings::default()).await.unwrap();
    let site = Site::new(330);
    let sync = async |library: &Library| {
        let novel = library.save_novel(&[&site.address], &site.address, &site.info).await.unwrap().id;
        // The one that is overtaken gives way.
        let Ok(due) = library.apply_list(novel, &site.list()).await else { return novel };
        for chapter in due.into_iter().take(40) {
            let target = library.target(chapter).await.unwrap().unwrap();
            let store = || library.store_chapter(&target, story(target.position as u64), None);
            tokio::try_join!(store(), store()).unwrap();
        }
        library.settle(novel, LAST_ROUND).await.unwrap();
        novel
    };
    let (novel, same) = tokio::join!(sync(&shelf), sync(&other));
    assert_eq!((novel, shelf.novels(&NovelQuery::default()).await.unwrap().total), (same, 1));
    assert!((250..=290).contains(&shelf.sync(&site).await.requests));
    assert_eq!(shelf.texts(novel).await, site.texts());
    assert!(shelf.chapters(novel).await.unwrap().iter().all(|chapter| chapter.versions == 1));
}

async fn a_text_fetched_from_an_old_address_is_not_stored(shelf: Shelf) {
    let mut site = Site { positional: true, ..Site::new(2) };
    let novel = shelf.add(&site).await;
    let due = shelf.apply_list(novel, &site.list()).await.unwrap();
    let target = shelf.target(due[0]).await.unwrap().unwrap();
    site.pages.insert(0, page(9));
    shelf.apply_list(novel, &site.list()).await.unwrap();
    shelf.store_chapter(&target, story(9), None).await.unwrap();
    assert_eq!(shelf.chapter(novel, target.id).await.unwrap().versions, 0);

    shelf.remove(novel).await.unwrap();
    shelf.store_chapter(&target, story(9), None).await.unwrap();
    assert_eq!(shelf.target(target.id).await.unwrap(), None);
}

async fn list_pages_keep_their_order_whichever_comes_first(shelf: Shelf) {
    let novel = shelf.add(&Site::new(1)).await;
    let page = |number, content: &str| SavedPage { number, fetched_at: library::Time(number), content: content.into() };
    for saved in [page(2, "c"), page(0, "a"), page(3, "d"), page(1, "stale"), page(1, "b")] {
        shelf.save_list_page(novel, &saved).await.unwrap();
    }
    shelf.truncate_list(novel, 3).await.unwrap();
    assert_eq!(shelf.list_pages(novel).await.unwrap(), [page(0, "a"), page(1, "b"), page(2, "c")]);
}
