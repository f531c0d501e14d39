//! What of a chapter's page reaches the book, on sites that have no rule.

use testsite::{Language, Reply, Site, paragraphs};

use crate::harness::Process;
use crate::harness::made_up::{assert_in_order, chapter_page, impatient, marked_up, serve_book, story};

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

    setup.run(&["export", "1", "--out", "book.txt"]).await.ok();
    let plain = std::fs::read_to_string(setup.path("book.txt")).unwrap();
    assert_in_order(&plain, ["霧（きり）の朝（あさ）だった。", "\n* * *\n", "漕げ、\n漕げ。", "体力 | 12\n魔力 | 7"]);
}

#[tokio::test]
async fn careless_markup_gives_a_valid_epub_in_the_book_s_language() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 1);
    let text = "<p>Salt&nbsp;cod & rope\u{8}<p>It cost <strike>two</strike> <b>three <i>coins<br><p>1 < 2";
    site.page("/salt/1", chapter_page(1, &format!("{}{text}", marked_up(&story(1)))));
    setup.sync(&url).await.ok();
    assert_in_order(&setup.book().text(), ["cod & rope", "It cost two three coins", "1 < 2"]);
    assert!(setup.book().package.contains("<dc:language>en</dc:language>"));
    let check = ["-XX:TieredStopAtLevel=1", "-jar", "/usr/share/java/epubcheck.jar", "--failonwarnings", "book.epub"];
    Process::start(setup.command("java", &check)).wait().await.ok();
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
