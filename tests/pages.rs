//! The readers' pages, in Chromium.

use testsite::{Book, Language, Reply, Site};

use crate::harness::{Browser, ENTER, Epub, Setup, TOKEN, eventually};

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const ARROW_RIGHT: &str = "\u{e014}";

#[tokio::test]
async fn a_reader_signs_in_adds_a_novel_watches_it_reads_and_downloads() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let novel = site.publish(Book::new(40));
    let (book, server) = (novel.book(), setup.serve(&["--no-workers"]).await);
    let browser = Browser::start(&server).await;

    browser.open("/?order=title").await;
    browser.type_into("[name=token]", &format!("wrong{ENTER}")).await;
    browser.sees("[role=alert]", "not the token").await;
    browser.inspect("sign-in").await;
    browser.type_into("[name=token]", &format!(" {TOKEN} {ENTER}")).await;
    browser.sees("main", "No books yet").await;
    assert_eq!(browser.eval("location.search + document.cookie").await, "?order=title");
    browser.inspect("empty-library").await;

    browser.type_into("[name=url]", &format!("ftp://books.example/{ENTER}")).await;
    browser.sees("#notice", "must start with http").await;
    browser.open("/").await;
    browser.type_into("[name=url]", &format!("{}{ENTER}", novel.url)).await;
    browser.sees("main", "Waiting for a worker").await;
    browser.eval("window.neverReloaded = true").await;
    site.set(&novel.chapter_path(20), Reply::retry_after(3));
    let _worker = setup.worker(&["--concurrency", "1"]);
    browser.sees("#until", "It goes on in").await;
    browser.inspect("task-waiting").await;
    site.unset(&novel.chapter_path(20));
    browser.sees("#download", "EPUB").await;
    assert_eq!(browser.eval("neverReloaded && document.querySelector('progress').value").await, 100);
    browser.inspect("task-done").await;

    browser.click("#download").await;
    let is_epub = |path: &std::path::PathBuf| path.extension().is_some_and(|extension| extension == "epub");
    let files = || std::fs::read_dir(&browser.folder).unwrap().map(|entry| entry.unwrap().path());
    Epub::open(&eventually("the download", async || files().find(is_epub)).await).assert_holds(&book);

    browser.click("#open").await;
    browser.click("#read").await;
    browser.sees(".story", &book.chapters[0].paragraphs[0]).await;
    browser.until("document.readyState == 'complete'").await;
    browser.type_into("body", ARROW_RIGHT).await;
    browser.sees(".story", &book.chapters[1].paragraphs[0]).await;
    browser.inspect("reading").await;

    browser.click("[action='/sign-out'] button").await;
    browser.sees("h1", "Sign in").await;
    browser.open("/").await;
    browser.sees("h1", "Sign in").await;
}

#[tokio::test]
async fn the_reading_view_remembers_the_place() {
    let (setup, site, mut book) = (Setup::embedded(), Site::start().await, Book::new(5));
    book.chapters[2].paragraphs = (0..200).map(|n| format!("The tide came in for the {n}th time.")).collect();
    let server = setup.serve(&[]).await;
    let novel = server.finished(&server.submit(&site.publish(book).url).await).await["novel_id"].take();
    let browser = Browser::signed_in(&server).await;
    browser.click(".shelf a").await;
    browser.click(".chapters a:nth-of-type(3)").await;
    browser.sees(".story", "The tide").await;
    browser.eval("scrollTo(0, 3000)").await;
    eventually("the place to be kept", async || {
        (server.get("/api/novels").await[0]["read_progress"].as_f64()? > 0.1).then_some(())
    })
    .await;

    browser.open(&format!("/novels/{novel}")).await;
    browser.click("#read").await;
    browser.until("Math.abs(scrollY - 3000) < 5").await;
}

#[tokio::test]
async fn a_novels_page_shows_gaps_versions_and_new_chapters_and_markup_as_text() {
    let (setup, site, mut book) = (Setup::embedded(), Site::start().await, Book::new(12));
    book.title = format!("Tags {MARKUP}");
    book.chapters[0].title += MARKUP;
    book.chapters[0].paragraphs.push(format!("She wrote {MARKUP} on the wall."));
    book.chapters[0].date = Some("2026-01-01".into());
    let (novel, server) = (site.publish(book), setup.serve(&[]).await);
    site.set(&novel.chapter_path(5), Reply::status(404));
    server.finished(&server.submit(&novel.url).await).await;
    novel.edit(|book| {
        book.grow(2);
        book.chapters[0].date = Some("2026-02-02".into());
        book.chapters[0].paragraphs.push("A line that came later.".into());
    });
    server.finished(&server.submit(&novel.url).await).await;

    let browser = Browser::signed_in(&server).await;
    browser.sees(".shelf b", MARKUP).await;
    browser.sees(".shelf .badge", "2 new").await;
    browser.click(".shelf a").await;
    browser.sees("h1", MARKUP).await;
    browser.sees(".findings", &novel.book().chapters[4].title).await;
    browser.inspect("novel").await;
    browser.click("[role=switch][aria-checked=true]").await;
    browser.sees("[role=switch][aria-checked=false]", "Follow").await;

    browser.click(".chapters a").await;
    browser.sees(".story p", MARKUP).await;
    browser.click(".versions p:last-child a").await;
    browser.sees("#restore", "Put it in the book").await;
    browser.inspect("version").await;
    browser.click("#restore").await;
    browser.until("!location.search && !document.querySelector('.story').textContent.includes('came later')").await;

    site.unset(&novel.chapter_path(5));
    browser.click(".bar a").await;
    browser.click("#sync").await;
    browser.sees(".badge.completed", "Complete").await;
}

#[tokio::test]
async fn the_library_is_searched_in_chinese_and_in_the_dark() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let (server, chinese) = (setup.serve(&[]).await, Book::written_in(Language::Chinese, 8));
    let title = chinese.title.clone();
    for book in [Book { path: "/chinese/".into(), ..chinese }, Book::new(3)] {
        server.finished(&server.submit(&site.publish(book).url).await).await;
    }
    server.submit(&site.url("/no-book/")).await;

    let browser = Browser::signed_in(&server).await;
    browser.sees(".task", "404").await;
    browser.inspect("library").await;
    browser.click("[data-switch-theme]").await;
    browser.click("#language").await;
    browser.sees("h1", "书库 2").await;
    assert_eq!(browser.eval("getComputedStyle(document.documentElement).colorScheme").await, "dark");
    browser.type_into("[name=search]", &format!("{title}{ENTER}")).await;
    browser.sees("h1", "书库 1").await;
    browser.click(".shelf a").await;
    browser.sees("#read", "开始阅读").await;
    browser.inspect("novel-chinese").await;
    browser.click("#read").await;
    browser.sees("[rel=next]", "下一章").await;
    browser.inspect("reading-chinese").await;
    browser.open("/novels/999").await;
    browser.sees("h1", "找不到").await;
    browser.inspect("not-found").await;
}
