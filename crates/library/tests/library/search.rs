//! Finding novels and text.

use document::{Block, Document};
use library::{Info, NovelQuery, Order};

use crate::shelf::{Shelf, Site, story};

on_both_databases!(
    titles_and_authors_are_found_by_any_part,
    text_is_found_in_every_script,
    a_long_book_is_searched_whole
);

async fn titles_and_authors_are_found_by_any_part(shelf: Shelf) {
    for (title, author) in [("The Salt Road", "Grey Heron"), ("盐道行", "苍鹭"), ("１００% Élan", "青鷺")] {
        let info = Info { title: title.into(), author: Some(author.into()), ..Info::default() };
        shelf.save_novel(&[title], "http://books.test/", &info).await.unwrap();
    }
    let titles = async |wanted: NovelQuery| {
        let page = shelf.novels(&NovelQuery { order: Order::Title, ..wanted }).await.unwrap();
        (page.total, page.novels.into_iter().map(|novel| novel.title).collect::<Vec<_>>().join("|"))
    };
    for (search, found) in [
        (" SALT  hero ", "The Salt Road"),
        ("盐道", "盐道行"),
        ("鷺", "１００% Élan"),
        ("100% élan", "１００% Élan"),
        ("s_lt", ""),
    ] {
        assert_eq!(titles(NovelQuery { search: search.into(), ..NovelQuery::default() }).await.1, found);
    }
    assert_eq!(
        titles(NovelQuery { offset: 1, limit: Some(1), ..NovelQuery::default() }).await,
        (3, "The Salt Road".into())
    );
    let refusal = shelf.novels(&NovelQuery { search: "a ".repeat(101), ..NovelQuery::default() }).await.unwrap_err();
    assert!(refusal.to_string().contains("at most 200 characters"));
}

async fn text_is_found_in_every_script(shelf: Shelf) {
    let mut site = Site::new(4);
    let texts = [
        "老船夫提起了灯笼。他走了。",
        "渡し守はランタンを掲げた。",
        "Mr. Heron didn’t see the lantern.",
        "The heron saw a LANTERN.",
    ];
    site.pages.iter_mut().zip(texts).for_each(|(page, text)| page.served = Ok(Document::from_paragraphs([text])));
    let novel = shelf.sync(&site).await.novel;
    let found = async |search: &str| {
        let mut found: Vec<_> =
            shelf.search_text(search, None, 10).await.unwrap().iter().map(|hit| hit.position).collect();
        found.sort();
        found
    };
    for (search, positions) in [
        ("灯笼", &[1][..]),
        ("笼", &[1]),
        ("笼灯", &[]),
        ("ランタン 渡し", &[2]),
        ("lantern heron", &[3, 4]),
        ("\"mr. heron didn't\"", &[3]),
        ("\"lantern heron\"", &[]),
        ("\"%\0", &[]),
    ] {
        assert_eq!(found(search).await, positions, "{search}");
    }
    assert_eq!(shelf.search_text("船夫", Some(novel), 10).await.unwrap()[0].excerpt, texts[0]);
    shelf.hide(novel, &[shelf.chapters(novel).await.unwrap()[0].id], true).await.unwrap();
    assert_eq!(found("灯笼").await, [0; 0]);
}

async fn a_long_book_is_searched_whole(shelf: Shelf) {
    let mut site = Site::new(1150);
    for page in &mut site.pages {
        let mut document = story(page.id);
        document.body.push(Block::paragraph(format!("Mark m{} of g{}.", page.id, page.id % 50)));
        page.served = Ok(document);
    }
    let novel = shelf.sync(&site).await.novel;
    let sealed = jobline_sql::query("SELECT COUNT(*) FROM search_segments").one(&shelf.test_db.db).await.unwrap();
    assert_eq!((1i64,), sealed, "both forms of the index are in use");
    for position in [1, 500, 1000, 1001, 1150] {
        let hits = shelf.search_text(&format!("m{position}"), None, 10).await.unwrap();
        assert_eq!(hits.iter().map(|hit| hit.position).collect::<Vec<_>>(), [position]);
    }
    assert_eq!(shelf.search_text("g7", None, 100).await.unwrap().len(), 23);
    assert_eq!(shelf.search_text("mark", None, 5).await.unwrap().len(), 5);
    shelf.remove(novel).await.unwrap();
    assert_eq!(shelf.search_text("mark", None, 5).await.unwrap(), []);
}
