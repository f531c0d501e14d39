//! Books on sites that have no rule, each marked up in a way of its own.

use testsite::{Language, Reply, Site, paragraphs};

use crate::harness::Setup;

/// The paragraphs of a made-up chapter.
pub fn story(chapter: u64) -> Vec<String> {
    paragraphs(Language::English, chapter, 6)
}

pub fn marked_up(lines: &[String]) -> String {
    lines.iter().map(|line| format!("<p>{line}</p>")).collect()
}

/// A chapter's page around this text.
pub fn chapter_page(number: u64, text: &str) -> String {
    format!(
        r#"<title>Chapter {number}</title><h1>Chapter {number}</h1><div id="text">{text}</div><a href="/salt/">Contents</a>"#
    )
}

/// Serves a book at `/salt/` whose chapters are `/salt/1` and so on, and returns its URL.
pub fn serve_book(site: &Site, chapters: u64) -> String {
    let rows: String = (1..=chapters).map(|n| format!(r#"<li><a href="/salt/{n}">Chapter {n}</a></li>"#)).collect();
    site.page("/salt/", format!("<title>Salt Road</title><h1>Salt Road</h1><p>by Oda Marsh</p><ol>{rows}</ol>"));
    (1..=chapters).for_each(|n| site.page(&format!("/salt/{n}"), chapter_page(n, &marked_up(&story(n)))));
    site.url("/salt/")
}

/// An installation that gives up on a page at its first failure.
pub fn impatient() -> Setup {
    let mut setup = Setup::embedded();
    setup.configure("[sync]\nretries = []");
    setup
}

#[track_caller]
pub fn assert_in_order(text: &str, pieces: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut rest = text;
    for piece in pieces {
        let piece = piece.as_ref();
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is missing or out of order in {text}")).1;
    }
}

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
async fn a_split_chapter_is_joined_whole_or_not_at_all() {
    let (site, setup) = (Site::start().await, impatient());
    let text = |seed| paragraphs(Language::Chinese, seed, 5).join("<br><br>");
    let page = |path: &str, title: &str, text: String, next: &str| {
        site.page(
            path,
            format!(r#"<h1>{title}</h1><div id="nr">{text}</div><a href="./">目录</a><a href="{next}">下一页</a>"#),
        );
    };
    site.page(
        "/b/7/",
        r#"<h1>盐路</h1><dl><dd><a href="5.html">第1章 雾</a></dd><dd><a href="6.html">第2章 岸</a></dd></dl>"#,
    );
    page(
        "/b/7/5.html",
        "第1章 雾(1/3)",
        format!("{}<br><br>她推开了<br>本章未完，请点击下一页继续阅读", text(1)),
        "5_2.html",
    );
    page("/b/7/5_2.html", "第1章 雾(2/3)", format!("那扇门。<br><br>{}", text(2)), "5_3.html");
    page("/b/7/5_3.html", "第1章 雾(3/3)", text(3), "6.html");
    page("/b/7/6.html", "第2章 岸", text(4), "./");
    let first_line = |seed| paragraphs(Language::Chinese, seed, 5).remove(0);

    site.script("/b/7/5_2.html", [Reply::status(500)]);
    setup.sync(&site.url("/b/7/")).await.fails("第1章 雾");
    assert!(!setup.book().text().contains(&first_line(1)));

    setup.sync(&site.url("/b/7/")).await.ok();
    let text = setup.book().text();
    assert_in_order(
        &text,
        [&*first_line(1), "她推开了那扇门。", &first_line(2), &first_line(3), "第2章 岸", &first_line(4)],
    );
    assert_eq!((text.matches(&first_line(4)).count(), text.contains("本章未完")), (1, false));
}

#[tokio::test]
async fn a_throttle_page_is_waited_out_and_a_challenge_or_login_is_reported() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 4);
    site.script("/salt/2", [Reply::html(chapter_page(2, "访问太频繁，请稍后再试"))]);
    site.page("/salt/3", "<title>Just a moment...</title><h2>Checking your browser</h2>");
    site.page("/salt/4", "<h2>Members' door</h2><form><input name=user><input type=password></form>");
    let report = setup.sync(&url).await.fails("bot check");
    assert!(report.contains("login"), "{report}");
    let text = setup.book().text();
    assert_in_order(&text, [story(1), story(2)].concat());
    assert!(!text.contains("Members' door") && !text.contains("访问太频繁"), "{text}");
    assert_eq!(["/salt/2", "/salt/3", "/salt/4"].map(|path| site.hits(path)), [2, 1, 1]);
}

#[tokio::test]
async fn a_locked_chapter_is_a_gap_until_it_is_free() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 6);
    let teaser = format!("{}<div class='gate'><button>Unlock this chapter</button></div>", marked_up(&story(4)[..1]));
    site.script("/salt/4", [Reply::html(chapter_page(4, &teaser))]);
    setup.sync(&url).await.fails("locked");
    assert!(!setup.book().text().contains(&story(4)[0]));
    assert_in_order(&setup.book().text(), [3, 5, 6].map(story).concat());

    setup.sync(&url).await.ok();
    assert_in_order(&setup.book().text(), (1..=6).flat_map(story));
}

#[tokio::test]
async fn placeholders_and_repeats_are_flagged_and_later_replaced() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 6);
    for (number, text) in [(2, String::new()), (3, "<p>Coming soon!</p>".to_owned()), (5, marked_up(&story(4)))] {
        site.page(&format!("/salt/{number}"), chapter_page(number, &text));
    }
    let report = setup.sync(&url).await.fails("Chapter 2");
    assert!(report.contains("Chapter 3") && report.contains("Chapter 5"), "{report}");

    serve_book(&site, 6);
    setup.sync(&url).await.ok();
    let text = setup.book().text();
    assert_in_order(&text, (1..=6).flat_map(story));
    assert_eq!((text.matches(&story(4)[0]).count(), text.contains("Coming soon")), (1, false));
}

#[tokio::test]
async fn text_in_a_remapping_font_is_reported_and_not_exported() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 2);
    let font = "<style>@font-face{font-family:k;src:url(/k.woff2)} #text{font-family:k}</style>";
    site.page("/salt/2", format!("{font}{}", chapter_page(2, &marked_up(&story(2)).replace('e', "\u{e0a1}"))));
    setup.sync(&url).await.fails("protected");
    assert!(!setup.book().text().contains('\u{e0a1}'));
    assert_eq!(site.hits("/k.woff2"), 0);
}

#[tokio::test]
async fn cleaning_takes_the_site_s_words_and_leaves_the_author_s() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 2);
    let text = format!(
        r#"<style>.k3Jq{{display:none}}</style><p>CHAPTER  1</p>{}<p class="k3Jq">Pilfered prose.</p><div class="ad-box">Buy soap.</div>
        <p>She cast <Fireball> at the door.</p><div class="ad-box">Buy rope.</div><tale-part><p>The door held.</p></tale-part>
        <div class="spoiler"><div style="display:none">It was a wall.</div></div>"#,
        marked_up(&story(1)),
    );
    site.page("/salt/1", chapter_page(1, &text));
    site.page(
        "/salt/2",
        chapter_page(2, &format!("<p>Chapter 2 of the manual was no help.</p>{}", marked_up(&story(2)))),
    );
    setup.sync(&url).await.ok();
    let text = setup.book().text().replace("&#60;", "<").replace("&#62;", ">");
    assert_in_order(
        &text,
        [
            "She cast <Fireball> at the door.",
            "The door held.",
            "It was a wall.",
            "Chapter 2 of the manual was no help.",
        ],
    );
    assert_eq!(["Pilfered", "soap", "rope.", "CHAPTER"].map(|junk| text.contains(junk)), [false; 4], "{text}");
}

#[tokio::test]
async fn ruby_tables_and_breaks_reach_the_exports() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 1);
    let text = "<p><ruby>霧<rp>(</rp><rt>きり</rt><rp>)</rp></ruby>の朝（あさ）だった。</p><hr><p>漕げ、<br>漕げ。</p>\
        <table><tr><th>体力</th><td>12</td></tr><tr><th>魔力</th><td>7</td></tr></table>";
    site.page("/salt/1", chapter_page(1, &format!("{}{text}", marked_up(&paragraphs(Language::Japanese, 1, 5)))));
    setup.sync(&url).await.ok();
    let markup = setup.book().markup();
    assert_in_order(
        &markup,
        ["<ruby>霧", "きり</rt>", "の朝（あさ）だった。", "<hr", "漕げ、<br/>", "<table", "体力</th>", "7</td>"],
    );
    assert_eq!(markup.matches("<ruby>").count(), 1);
}

#[tokio::test]
async fn late_loading_and_webp_pictures_are_embedded_and_a_missing_one_is_a_warning() {
    use base64::Engine;
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 1);
    let pixel = |kind, data| Reply::bytes(kind, base64::prelude::BASE64_STANDARD.decode(data).unwrap());
    site.set(
        "/a.png",
        pixel(
            "image/png",
            "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
        ),
    );
    site.set("/b.webp", pixel("image/webp", "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA=="));
    let pictures =
        r#"<p><img src="/wait.gif" data-src="/a.png"></p><p><img src="/b.webp"></p><p><img src="/gone.png"></p>"#;
    site.page("/salt/1", chapter_page(1, &format!("{}{pictures}", marked_up(&story(1)))));
    let output = setup.sync(&url).await;
    assert!(format!("{}{}", output.stdout, output.stderr).contains("gone.png"));
    output.ok();
    let (book, markup) = (setup.book(), setup.book().markup());
    let sources: Vec<&str> = markup
        .split("<img ")
        .skip(1)
        .filter_map(|tag| tag.split("src=\"").nth(1)?.split('"').next())
        .filter(|source| !source.contains("cover"))
        .collect();
    assert_eq!(sources.len(), 2, "{markup}");
    for source in sources {
        let bytes = book.files.iter().find(|(path, _)| path.ends_with(source.trim_start_matches("../"))).unwrap().1;
        assert!(bytes.starts_with(b"\x89PNG") || bytes.starts_with(b"\xff\xd8"), "{source}");
    }
}

#[tokio::test]
async fn a_line_that_the_site_adds_to_every_chapter_is_left_out_but_a_refrain_and_a_short_chapter_are_not() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 8);
    for number in 1..=7 {
        let mut lines = story(number);
        lines.insert(3, "And the river kept its counsel.".into());
        lines.insert(number as usize, "Lantern House thanks its loyal readers.".into());
        site.page(&format!("/salt/{number}"), chapter_page(number, &marked_up(&lines)));
    }
    site.page("/salt/8", chapter_page(8, "<p>She never came back.</p>"));
    setup.sync(&url).await.ok();
    let text = setup.book().text();
    assert_eq!(
        ["Lantern House", "kept its counsel", "She never came back."].map(|line| text.matches(line).count()),
        [0, 7, 1]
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
    link_up_to(8);
    setup.sync(&url).await.ok();
    assert_in_order(&setup.book().text(), (1..=8).flat_map(story));
}
