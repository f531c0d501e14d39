//! Memory does not grow with the text. The figure is the process's, so each test needs its own, as under nextest.

use document::Document;
use jobline_sql::testing::TestDb;
use library::ExportOptions;

use crate::shelf::{Shelf, Site};

fn peak_megabytes() -> u64 {
    jobline::Memory::of(std::process::id()).unwrap().peak / 1024
}

/// Stores and exports a book with chapters of 100 KB.
async fn sync_and_export(shelf: &Shelf, chapters: u64) {
    let site = Site { address: format!("http://books.test/{chapters}"), ..Site::new(chapters) };
    let novel = shelf.add(&site).await;
    for chapter in shelf.apply_list(novel, &site.list()).await.unwrap() {
        let document = Document::from_paragraphs(vec![format!("{chapter} {}", "𠮷".repeat(2500)); 10]);
        shelf.store_chapter(&shelf.target(chapter).await.unwrap().unwrap(), document, None).await.unwrap();
    }
    shelf.settle(novel, 0).await.unwrap();
    let epub = shelf.export_download(novel, &ExportOptions::default()).await.unwrap().file;
    let size = zip::ZipArchive::new(epub).unwrap().decompressed_size().unwrap();
    assert!(size > u128::from(chapters) * 100_000);
}

#[tokio::test]
async fn a_huge_book_takes_little_more_memory_than_a_small_one() {
    let shelf = Shelf::on(TestDb::sqlite().await).await;
    sync_and_export(&shelf, 60).await;
    let before = peak_megabytes();
    sync_and_export(&shelf, 600).await;
    let growth = peak_megabytes() - before;
    assert!(growth < 35, "60 MB of text took {growth} MB more");
}
