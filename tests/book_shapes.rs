//! Ways in which sites without a rule lay out a book.

use testsite::{Reply, Site};

use crate::harness::made_up::{assert_in_order, chapter_page, impatient, marked_up, serve_book, story};

#[tokio::test]
async fn chapters_that_share_a_title_all_arrive_under_their_volumes() {
    let (site, setup) = (Site::start().await, impatient());
    let volume = |name, one, other| {
        format!(
            r#"<tr><td colspan="2">{name}</td></tr><tr><td><a href="{one}.htm">Chapter 1</a></td><td><a href="{other}.htm">Afterword</a></td></tr>"#
        )
    };
    site.page(
        "/n/31/",
        format!("<h1>Salt Road</h1><table>{}{}</table>", volume("Ebb", 40, 41), volume("Flood", 20, 21)),
    );
    for id in [40, 41, 20, 21] {
        site.page(
            &format!("/n/31/{id}.htm"),
            format!("<table><tr><td>{}</td></tr></table>", story(id).join("<br><br>")),
        );
    }
    setup.sync(&site.url("/n/31/")).await.ok();
    let book = setup.book();
    assert_in_order(&book.text(), [40, 41, 20, 21].map(story).concat());
    let contents = book.files.iter().find(|(path, _)| path.contains("nav")).unwrap().1;
    assert_in_order(
        str::from_utf8(contents).unwrap(),
        ["Ebb", "Chapter 1", "Afterword", "Flood", "Chapter 1", "Afterword"],
    );
}

#[tokio::test]
async fn a_book_with_only_next_links_is_followed_to_its_end_and_grows() {
    let (site, setup) = (Site::start().await, impatient());
    let publish = |last: u64| {
        for n in 1..=last {
            let next =
                if n < last { format!(r#"<p><a href="/post-{}">Next Chapter</a></p>"#, n + 1) } else { String::new() };
            site.page(&format!("/post-{n}"), format!("<title>Chapter {n} | Salt Road</title><article><h1>Chapter {n}</h1><div class='entry-content'>{}{next}</div></article>", marked_up(&story(n))));
        }
    };
    for last in [3, 5] {
        publish(last);
        setup.sync(&site.url("/post-1")).await.ok();
        assert_in_order(&setup.book().text(), (1..=last).flat_map(story));
    }
    assert!(setup.book().package.contains(">Salt Road<"));
}

#[tokio::test]
async fn a_work_on_one_page_and_a_list_on_its_own_page_are_books() {
    let (site, setup) = (Site::start().await, impatient());
    let work: Vec<String> = (1..5).flat_map(story).collect();
    site.page("/files/9.html", format!("<title>Fog</title><h1>Fog</h1>{}", marked_up(&work)));
    setup.sync(&site.url("/files/9.html")).await.ok();
    assert_in_order(&setup.book().text(), work);

    serve_book(&site, 3);
    site.page("/about-salt", r#"<h1>Salt Road</h1><h2>Latest chapters</h2><a href="/salt/3">Chapter 3</a><p><a href="/salt/">All chapters</a></p>"#);
    setup.sync(&site.url("/about-salt")).await.ok();
    assert_in_order(&setup.book().text(), (1..=3).flat_map(story));
}

#[tokio::test]
async fn every_address_of_a_book_gives_that_one_book() {
    let (site, mut setup) = (Site::start().await, impatient());
    // Through a proxy, the site answers under any host name.
    setup.configure(&format!("[fetch]\nproxy = \"{}\"", site.url("")));
    site.intercept(|seen| {
        let number = |key| seen.path.split(key).nth(1)?.split('&').next()?.parse::<u64>().ok();
        let book = number("novelid=")?;
        let row = |n| format!(r#"<p><a href="/read.php?novelid={book}&chapterid={n}">Chapter {n}</a></p>"#);
        Some(Reply::html(match number("chapterid=") {
            Some(n) => format!(r#"<h1>Chapter {n}</h1><div id="text">{}</div><a href="/book.php?novelid={book}">Contents</a><a href="?novelid={book}&chapterid=2">Next chapter</a>"#, marked_up(&story(book + n))),
            None => format!("<h1>Tale {book}</h1>{}{}", row(1), row(2)),
        }))
    });
    let books = async || setup.run(&["list", "--json"]).await.ok().matches("\"title\":").count();
    for url in [
        "www.ink.test/book.php?novelid=10",
        "m.ink.test/book.php?novelid=10",
        "www.ink.test/book.php?utm_source=x&novelid=10",
        "www.ink.test/read.php?novelid=10&chapterid=1",
    ] {
        setup.sync(&format!("http://{url}")).await.ok();
    }
    assert_eq!(books().await, 1);
    setup.sync("http://www.ink.test/book.php?novelid=20").await.ok();
    assert_eq!(books().await, 2);

    // The chapter's task went on as the book's, and leaves no hole in the list of tasks.
    let server = setup.serve(&["--no-workers"]).await;
    let all = server.get("/api/tasks").await;
    assert_eq!((all.as_array().unwrap().len(), &server.get("/api/tasks?limit=3").await[2]), (5, &all[2]));
}

#[tokio::test]
async fn a_list_that_a_script_completes_is_followed_by_next_links_or_ends_as_a_gap() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 8);
    let rows: String = (1..=2).map(|n| format!(r#"<li><a href="/salt/{n}">Chapter {n}</a></li>"#)).collect();
    site.page("/salt/", format!("<h1>Salt Road</h1><p>8 chapters</p><ol>{rows}</ol>"));
    let link_up_to = |last: u64| {
        for n in 1..last {
            let next = format!(r#"<a href="/salt/{}">Next chapter</a>"#, n + 1);
            site.page(&format!("/salt/{n}"), chapter_page(n, &marked_up(&story(n))) + &next);
        }
    };
    link_up_to(4);
    setup.sync(&url).await.fails("only 4 of 8");
    assert_eq!([1, 2, 3, 4].map(|n| site.hits(&format!("/salt/{n}"))), [1; 4]);
    link_up_to(8);
    setup.sync(&url).await.ok();
    assert_in_order(&setup.book().text(), (1..=8).flat_map(story));
}
