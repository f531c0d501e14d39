use sources::{More, ProblemKind};

use crate::{EN, assert_all, book, each, kinds, paragraphs, titles};

const SITE: &str = r#"<header><a href="/">Home</a><a href="/top/1.html">Top</a><a href="/login">Log in</a></header>"#;

/// Each page lists the chapters that `title` gives for 1 to 12, and nothing else of the book.
#[test]
fn the_list_is_found_whole_and_in_order_in_any_markup() {
    let others = each(100..160, r#"<li><a href="/book/#N0/">别的书#N</a></li>"#);
    let dd = r#"<dd><a href="/book/77/90#N.html">第#N章 渡口</a></dd>"#;
    let li = r#"<li><a href="/novel/salt-road/chapter-#N">Chapter #N</a></li>"#;
    let (zh, en) = ("https://a.example/book/77/", "https://a.example/novel/salt-road");
    let cases = [
        (
            "latest block first",
            zh,
            "第#N章 渡口",
            format!(
                "<dl><dt>《盐路》最新章节</dt>{}<dt>《盐路》正文</dt>{}</dl><ul>{others}</ul>",
                each([12, 11, 10], dd),
                each(1..=12, dd)
            ),
        ),
        (
            "latest block as long as the list",
            zh,
            "第#N章 渡口",
            format!("<dl><dt>最新章节</dt>{}<dt>正文</dt>{}</dl>", each((1..=12).rev(), dd), each(1..=12, dd)),
        ),
        (
            "latest block without a heading",
            zh,
            "第#N章 渡口",
            format!("<dl>{}{}</dl>", each([12, 11, 10], dd), each(1..=12, dd)),
        ),
        (
            "latest block last",
            zh,
            "第#N章 渡口",
            format!("<dl>{}</dl><div><dl>{}</dl></div>", each(1..=12, dd), each([12, 11, 10], dd)),
        ),
        (
            "latest block over a short last volume",
            zh,
            "第#N章 渡口",
            format!(
                "<dl>{}</dl><dl><dt>第一卷</dt>{}<dt>第二卷</dt>{}</dl>",
                each((7..=12).rev(), dd),
                each(1..=10, dd),
                each(11..=12, dd)
            ),
        ),
        (
            "whole list headed as latest",
            zh,
            "第#N章 渡口",
            format!(
                "<h2>盐路最新章节列表</h2><dl>{}</dl><h3>第二卷</h3><dl>{}</dl>",
                each(1..=6, dd),
                each(7..=12, dd)
            ),
        ),
        ("newest first", en, "Chapter #N", format!("<ul>{}</ul>", each((1..=12).rev(), li))),
        (
            "newest first, with the latest in a sidebar",
            en,
            "Chapter #N",
            format!(
                "<div><ul>{}</ul></div><div><div><ul>{}</ul></div></div>",
                each((1..=12).rev(), li),
                each([12, 11], li)
            ),
        ),
        (
            "buttons and another book's updates",
            en,
            "Chapter #N",
            format!(
                r#"<a href="{en}/chapter-1">Read first</a><p>Latest: <a href="{en}/chapter-12">Chapter 12</a></p><ul>{}</ul><ul>{}</ul>"#,
                each(1..=12, li),
                each(1..=30, r#"<li><a href="/novel/other-#N/chapter-#N">Other Chapter #N</a></li>"#)
            ),
        ),
        (
            "folded half",
            en,
            "Chapter #N",
            format!(
                r#"<div><ul>{}</ul><div style="display:none"><ul>{}</ul></div><a href="javascript:;">Show more</a></div>"#,
                each(1..=4, li),
                each(5..=12, li)
            ),
        ),
        (
            "list in a menu element",
            en,
            "Chapter #N",
            format!("<nav><ol>{}</ol></nav><main>{}</main>", each(1..=12, li), paragraphs(&EN)),
        ),
        (
            "query strings",
            "https://a.example/onebook.php?novelid=4411",
            "渡口#N",
            format!(
                "<table>{}</table>",
                each(
                    1..=12,
                    r#"<tr><td>#N</td><td><a href="/onebook.php?novelid=4411&chapterid=#N">渡口#N</a></td><td>她走了</td><td><a href="/comment.php?novelid=4411&chapterid=#N">评论</a></td></tr>"#
                )
            ),
        ),
        (
            "cards with dates and counts inside the link",
            "https://a.example/novel/1234/5678",
            "朝の#N",
            each(
                1..=12,
                r#"<div class="episode"><a href="/novel/1234/5678/episode/90#N"><span class="title">朝の#N</span><span class="open-date">2024.01.#N 10:00</span><span class="counter">2,100文字</span></a></div>"#,
            ),
        ),
        (
            "relative links in a table",
            "https://a.example/novel/3301/",
            "霧の#N",
            format!(
                "<table>{}</table>",
                each(
                    1..=12,
                    r#"<tr><td><span id='#N'>　</span><a href="./#N.html">霧の#N</a></td><td><nobr>2021年03月#N日(月) 18:00</nobr></td></tr>"#
                )
            ),
        ),
        (
            "ids that do not name the book",
            "https://a.example/story/998877-salt-road",
            "Tide #N",
            format!(
                r#"<div class="table-of-contents"><ul>{}</ul></div><div><ul>{}</ul></div>"#,
                each(1..=12, r#"<li><a href="/1200#N-salt-road-tide-#N"><div>Tide #N</div></a></li>"#),
                each(1..=20, r#"<li><a href="/story/55#N-other">Another story</a></li>"#)
            ),
        ),
        (
            "a blog's own page of links",
            "https://a.example/table-of-contents/",
            "1.#N",
            format!(
                r#"<article><div class="entry-content"><p>{}</p><p><a href="https://patreon.example/x">Support me</a></p></div></article><aside><h3>Recent Posts</h3>{}</aside>"#,
                each(1..=12, r#"<a href="/2020/03/#N/tide-1-#N/">1.#N</a><br>"#),
                each([12, 11], r#"<li><a href="/2020/03/#N/tide-1-#N/">Tide 1.#N</a></li>"#)
            ),
        ),
        (
            "permalinks that changed midway",
            "https://a.example/salt-road/",
            "Chapter #N",
            format!(
                r#"<div class="entry-content">{}{}</div>"#,
                each(1..=4, r#"<p><a href="/2019/01/0#N/sr-#N/">Chapter #N</a></p>"#),
                each(5..=12, r#"<p><a href="/salt-road/sr-#N/">Chapter #N</a></p>"#)
            ),
        ),
        (
            "a menu worked by a script",
            "https://a.example/s/5150/1/Salt-Road",
            "#N. Tide",
            format!(
                r#"<select onchange="self.location = '/s/5150/'+ this.options[this.selectedIndex].value + '/Salt-Road';">{}</select><div id="storytext">{}</div>"#,
                each(1..=12, "<option value=#N>#N. Tide"),
                paragraphs(&EN).repeat(9)
            ),
        ),
        (
            "rows worked by a script",
            zh,
            "第#N章 渡口",
            format!("<ul>{}</ul>", each(1..=12, r#"<li onclick="location.href='/book/77/#N.html'">第#N章 渡口</li>"#)),
        ),
        (
            "a forum's marked posts",
            "https://a.example/threads/salt-road.4242/threadmarks",
            "Tide #N",
            each(
                1..=12,
                r#"<div class="item"><div><a href="/threads/salt-road.4242/post-70#N">Tide #N</a></div><div><a href="/members/oda.7/">Oda</a></div></div>"#,
            ),
        ),
        ("bare numbers", zh, "#N", format!("<div>{}</div>", each(1..=12, r#"<a href="/book/77/#N.html">#N</a> "#))),
        (
            "chapters on another subdomain",
            "https://book.a.example/info/1010868/",
            "第#N章 渡口",
            format!(
                "<ul>{}</ul><ul>{others}</ul>",
                each(1..=12, r#"<li><a href="//read.a.example/chapter/xYz/Qq#N">第#N章 渡口</a></li>"#)
            ),
        ),
        (
            "a first chapter that a button also names",
            en,
            "Chapter #N",
            format!(
                r#"<div><a href="{en}/chapter-1"><b>First Chapter</b> Chapter 1</a><a href="{en}/chapter-12"><b>New Chapter</b> Chapter 12</a></div><ul>{}</ul>"#,
                each(
                    (1..=12).rev(),
                    r#"<li><a href="/novel/salt-road/chapter-#N"><div class="epl-title">Chapter #N</div><div class="epl-date">May #N, 2022</div></a><a href="/novel/salt-road/chapter-#N/pdf">PDF</a></li>"#
                )
            ),
        ),
    ];
    assert_all(cases.map(|(name, address, title, html)| {
        let book = book(address, &format!("{SITE}{html}"));
        let got = (titles(&book).join("|"), book.list.more.clone(), kinds(&book.report));
        (name, got, (each(1..=12, &format!("|{title}"))[1..].to_owned(), More::No, vec![]))
    }));
}

#[test]
fn chapters_that_share_a_title_stay_under_their_volumes() {
    let rows = |ids: [u8; 2]| {
        format!(
            r#"<li><a href="/n/salt/{}">Chapter 1</a></li><li><a href="/n/salt/{}">Afterword</a></li>"#,
            ids[0], ids[1]
        )
    };
    let (first, second) = (rows([7, 8]), rows([3, 4]));
    let cases = [
        ("headings", format!("<h2>Contents</h2><h3>Ebb</h3><ul>{first}</ul><h3>Flood</h3><ul>{second}</ul>")),
        (
            "rows of the list",
            format!(r#"<ul><li class="group">Ebb</li>{first}<li class="group">Flood</li>{second}</ul>"#),
        ),
        (
            "folding boxes",
            format!(
                "<details><summary>Ebb</summary><ul>{first}</ul></details><details><summary>Flood</summary><ul>{second}</ul></details>"
            ),
        ),
    ];
    assert_all(cases.map(|(name, html)| {
        let chapters = book("https://a.example/n/salt", &html).list.chapters;
        let got: Vec<_> =
            chapters.iter().map(|row| format!("{} {}", row.volume.as_deref().unwrap_or("-"), row.url.path())).collect();
        (name, got.join(", "), "Ebb /n/salt/7, Ebb /n/salt/8, Flood /n/salt/3, Flood /n/salt/4".to_owned())
    }));
}

#[test]
fn a_chapter_titled_like_a_button_is_kept() {
    let html = ["Chapter 1", "Home", "Next", "Chapter 4", "Back"]
        .iter()
        .zip(1..)
        .map(|(title, id)| format!(r#"<li><a href="/n/salt/{id}">{title}</a></li>"#));
    let book = book("https://a.example/n/salt", &format!("<ul>{}</ul>", html.collect::<String>()));
    assert_eq!(titles(&book), ["Chapter 1", "Home", "Next", "Chapter 4", "Back"]);
}

#[test]
fn a_row_without_a_link_is_reported() {
    let row = r#"<li><a href="/n/salt/#N">Chapter #N</a></li>"#;
    let dead = [
        r#"<a href="javascript:open(3)">Chapter 3</a>"#,
        r##"<a href="#">Chapter 3</a>"##,
        "<a>Chapter 3</a>",
        "<span>Chapter 3</span>",
    ];
    assert_all(dead.map(|dead| {
        let book = book(
            "https://a.example/n/salt",
            &format!("<ul>{}<li>{dead}</li>{}</ul>", each(1..3, row), each(4..7, row)),
        );
        let named = book.report.problems.iter().any(|problem| problem.message.contains("Chapter 3"));
        (dead, (book.list.chapters.len(), kinds(&book.report), named), (5, vec![ProblemKind::RowsWithoutLink], true))
    }));
}

#[test]
fn rows_carry_their_locks_and_absolute_dates() {
    let html = r#"<ul><li><a href="/n/salt/1">Chapter 1</a> 2024/05/03 07:08<span title="2024/06/01 10:00 改稿">（改）</span></li>
        <li><a href="/n/salt/2">Chapter 2</a><i class="fa fa-lock"></i> 2 days ago</li>
        <li class="unlocked block"><a href="/n/salt/3">Chapter 3</a><time datetime="2024-07-01T08:00:00Z">today</time></li></ul>"#;
    let rows = book("https://a.example/n/salt", html).list.chapters;
    let got: Vec<_> = rows.iter().map(|row| (row.stamp.as_deref(), row.locked)).collect();
    assert_eq!(
        got,
        [(Some("2024/05/03 07:08; 2024/06/01 10:00"), false), (None, true), (Some("2024-07-01T08:00:00"), false)]
    );
}
