//! Sites that send too much, or never end. Each sync runs under a cap on memory and processor time.

use std::time::Duration;

use testsite::{Book, Language, Reply, Site};

use crate::harness::made_up::{assert_in_order, chapter_page, impatient, marked_up, serve_book, story};
use crate::harness::{Setup, until};

fn capped() -> Setup {
    impatient().capped(300)
}

#[tokio::test]
async fn a_page_that_inflates_nests_or_loops_is_a_gap_that_names_its_limit() {
    let (setup, site) = (capped(), Site::start().await);
    let url = serve_book(&site, 4);
    site.set("/salt/1", inflating(&setup, "text/html"));
    site.page("/salt/2", "<div>".repeat(100_000));
    site.set("/salt/3", Reply::redirect(302, "/salt/3"));
    let report = setup.sync(&url).await.fails("3 gaps");
    assert_in_order(&report, ["limit of 16 MB", "limit of 512", "limit of 10 times"]);
    assert_in_order(&setup.book().text(), story(4));
}

#[tokio::test]
async fn a_page_that_drips_is_a_gap_once_its_time_is_up() {
    let (mut setup, site) = (capped(), Site::start().await);
    setup.configure("fetch.timeout = 3");
    let url = serve_book(&site, 2);
    site.set("/salt/1", Reply::html("a").endless(Duration::from_millis(200)));
    setup.sync(&url).await.fails("fetch.timeout");
    assert_in_order(&setup.book().text(), story(2));
}

/// 400 MB of zeros, in under 2 MB.
fn inflating(setup: &Setup, content_type: &str) -> Reply {
    let packed = setup.command("sh", &["-c", "head -c 400M /dev/zero | gzip -1"]).output().unwrap().stdout;
    Reply::bytes(content_type, packed).header("content-encoding", "gzip")
}

#[tokio::test]
async fn a_picture_that_inflates_or_claims_too_many_pixels_is_a_warning_that_names_its_limit() {
    let (setup, site) = (capped(), Site::start().await);
    let url = serve_book(&site, 1);
    site.set("/packed.png", inflating(&setup, "image/png"));
    // One pixel on a canvas of 65,535 by 65,535.
    let vast = b"GIF89a\xff\xff\xff\xff\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    site.set("/vast.gif", Reply::bytes("image/gif", vast));
    let pictures = r#"<p><img src="/packed.png"></p><p><img src="/vast.gif"></p>"#;
    site.page("/salt/1", chapter_page(1, &(marked_up(&story(1)) + pictures)));
    let output = setup.sync(&url).await;
    assert!(
        ["limit of 16 MB", "limit of 50 megapixels"].iter().all(|limit| output.stderr.contains(limit)),
        "{output:?}"
    );
    output.ok();
}

#[tokio::test]
async fn next_links_that_run_in_a_circle_end_the_book_and_endless_ones_stop_at_the_limit() {
    let (mut setup, site) = (capped(), Site::start().await);
    setup.configure("sync.max_chapters = 12");
    site.intercept(|seen| {
        let (book, number) = seen.path.strip_prefix('/')?.split_once("/post-")?;
        let number: u64 = number.parse().ok()?;
        let next = if book == "circle" { number % 4 + 1 } else { number + 1 };
        let text = format!(r#"{}<p><a href="/{book}/post-{next}">Next Chapter</a></p>"#, marked_up(&story(number)));
        Some(Reply::html(format!("<title>Chapter {number} | {book}</title><h1>Chapter {number}</h1><div>{text}</div>")))
    });
    setup.sync(&site.url("/circle/post-1")).await.ok();
    assert_in_order(&setup.book().text(), (1..=4).flat_map(story));
    assert!(site.take_paths().len() <= 5);

    setup.sync(&site.url("/endless/post-1")).await.fails("limit of 12 chapters");
    assert!(site.take_paths().len() <= 13);
}

#[tokio::test]
async fn a_list_that_never_ends_delays_no_other_site() {
    let (setup, endless, other) = (capped(), Site::start().await, Site::start().await);
    endless.intercept(|seen| {
        let page: usize = seen.path.strip_prefix("/salt/")?.trim_start_matches("?page=").parse().unwrap_or(1);
        let row = |n| format!(r#"<li><a href="/salt/{n}.html">Chapter {n}</a></li>"#);
        let rows: String = (5 * page - 4..=5 * page).map(row).collect();
        let next = format!(r#"<a href="/salt/?page={}">Next page</a>"#, page + 1);
        Some(Reply::html(format!("<h1>Salt Road</h1><ul>{rows}</ul><div class='pager'>{next}</div>")))
    });
    let server = setup.serve(&[]).await;
    let stuck = server.submit(&endless.url("/salt/")).await;
    until("the list to be under way", || endless.hits("/salt/?page=5") > 0).await;
    let task = server.finished(&server.submit(&other.publish(Book::new(10)).url).await).await;
    let stuck = server.get(&format!("/api/tasks/{stuck}")).await;
    assert_eq!([&task["status"], &stuck["status"]], ["completed", "processing"]);
}

#[tokio::test]
async fn a_list_that_never_ends_stops_at_the_limit() {
    let (mut setup, site) = (capped(), Site::start().await);
    setup.configure("[sync]\nmax_list_pages = 6");
    let novel = site.publish(Book { per_page: 5, ..Book::new(500) });
    setup.sync(&novel.url).await.fails("max_list_pages");
    setup.book().assert_holds(&Book::new(30));
    assert_eq!(site.hits(&novel.book().list_path(7)), 0);
}

#[tokio::test]
async fn a_list_of_too_many_chapters_is_refused() {
    let (mut setup, site) = (capped(), Site::start().await);
    setup.configure("[sync]\nmax_chapters = 15");
    let novel = site.publish(Book { per_page: 10, ..Book::new(500) });
    setup.sync(&novel.url).await.fails("max_chapters");
    assert!(site.requests().len() < 30);
}

#[tokio::test]
async fn a_chapter_whose_pages_never_end_is_a_gap() {
    let (setup, site) = (capped(), Site::start().await);
    let book = Book::written_in(Language::Chinese, 4);
    let stem = book.chapter_path(2).replace(".html", "");
    site.intercept(move |seen| {
        let rest = seen.path.strip_prefix(&stem)?.strip_suffix(".html")?;
        let page = rest.trim_start_matches('_').parse().unwrap_or(1);
        let text = testsite::paragraphs(Language::Chinese, 1000 + page, 8).join("<br>");
        let next = format!("<a href=\"{stem}_{}.html\">下一页</a>", page + 1);
        Some(Reply::html(format!("<h1>第2章 来信</h1><div id=\"content\">{text}</div><p>{next}</p>")))
    });
    assert!(setup.sync(&site.publish(book).url).await.fails("limit of 200 pages").contains("第2章"));
}
