use sources::{Layout, More, ProblemKind, Rules, merge_pages};

use crate::{assert_all, book, each, kinds, more, page, url};

const ROW: &str = r#"<li><a href="/book/77/90#N.html">第#N章 渡口</a></li>"#;

#[test]
fn every_kind_of_pager_is_followed() {
    let cases: [(_, _, &[&str]); 10] = [
        ("next link", r#"<a href="index_2.html">下一页</a>"#, &["/book/77/index_2.html"]),
        ("icon", r#"<a rel="next" href="?page=2"><svg></svg></a>"#, &["/book/77/?page=2"]),
        ("cursor", r#"<a href="?after=abc">Next</a>"#, &["/book/77/?after=abc"]),
        (
            "numbers with a gap",
            r#"<b>1</b><a href="?p=2">2</a>…<a href="?p=4">4</a>"#,
            &["/book/77/?p=2", "/book/77/?p=3", "/book/77/?p=4"],
        ),
        (
            "numbers in the path",
            r#"<div class="pages"><a href="/book/77_2/">2</a><a href="/book/77_3/">3</a></div>"#,
            &["/book/77_2/", "/book/77_3/"],
        ),
        (
            "next and last",
            r#"<a href="/book/77/page/2">次へ</a><a href="/book/77/page/3">最後へ</a>"#,
            &["/book/77/page/2", "/book/77/page/3"],
        ),
        (
            "menu",
            r#"<select><option value="/book/77/1/" selected>1 - 5章<option value="/book/77/2/">6 - 10章<option value="/book/77/3/">11 - 12章</select>"#,
            &["/book/77/2/", "/book/77/3/"],
        ),
        (
            "pages of another path",
            r#"<ul class="pagination"><li>1<li><a href="/list/77/2">2</a></ul>"#,
            &["/list/77/2"],
        ),
        ("pager of comments", r#"<div id="comments"><a href="?page=2">Next</a></div>"#, &[]),
        ("next that is switched off", r#"<ul class="pager"><li class="disabled"><a href="?page=2">Next</a></ul>"#, &[]),
    ];
    assert_all(cases.map(|(name, pager, pages)| {
        let book = book("https://a.example/book/77/", &format!("<ul>{}</ul>{pager}", each(1..=5, ROW)));
        (name, (book.list.chapters.len(), more(&book.list.more).join(" ")), (5, pages.join(" ")))
    }));
}

#[test]
fn latest_chapters_on_a_paged_list_wait_for_their_own_page() {
    let (latest, rows) = (each([250, 249, 248], ROW), each(1..=20, ROW));
    let cases = [
        ("headed", format!("<h2>最新章节</h2><ul>{latest}</ul><h2>正文</h2><ul>{rows}</ul>")),
        ("unmarked", format!("<ul>{latest}{rows}</ul>")),
    ];
    assert_all(cases.map(|(name, html)| {
        let book = book("https://a.example/book/77/", &format!(r#"{html}<a href="index_2.html">下一页</a>"#));
        (name, (book.list.chapters.len(), book.list.chapters[0].title.clone()), (20, "第1章 渡口".to_owned()))
    }));
}

#[test]
fn pages_of_a_newest_first_list_merge_into_reading_order() {
    let first = book(
        "https://a.example/book/77/",
        &format!(r#"<ul>{}</ul><a href="?page=2">下一页</a>"#, each([4, 3, 2], ROW)),
    )
    .list;
    let More::Pages(requests) = &first.more else { panic!("{:?}", first.more) };
    let last = format!(r#"<ul>{}</ul><a href="?page=1">上一页</a>"#, each([1], ROW));
    let (second, report) = Rules::none().read_list(page(&requests[0].url, &last), &requests[0]);
    assert_eq!((&second.more, kinds(&report)), (&More::No, vec![]));
    let titles: String = merge_pages(vec![first.clone(), second]).iter().map(|chapter| chapter.title.clone()).collect();
    assert_eq!(titles, each(1..=4, "第#N章 渡口"));
}

#[test]
fn a_later_page_of_the_list_leads_to_the_first() {
    let html = format!(r#"<ul>{}</ul><a href="?page=1">1</a><a href="?page=2">2</a><b>3</b>"#, each(41..=60, ROW));
    assert_eq!(
        book("https://a.example/book/77/?page=3", &html).layout,
        Layout::SeeBook(url("https://a.example/book/77/?page=1"))
    );
}

#[test]
fn a_list_on_another_page_is_preferred_to_a_taste_of_it() {
    let cases = [
        ("no rows", r#"<a href="/book/77/all.html">章节目录</a>"#.to_owned()),
        (
            "latest only",
            format!(r#"<h2>最新章节</h2><ul>{}</ul><a href="/book/77/all.html">完整目录</a>"#, each([90, 89, 88], ROW)),
        ),
        ("first few", format!(r#"<ul>{}</ul><a href="/book/77/all.html">查看更多章节&gt;&gt;</a>"#, each(1..=50, ROW))),
        (
            "one button",
            r#"<a href="/book/77/901.html">Read now</a><a href="/book/77/all.html">Table of Contents</a>"#.to_owned(),
        ),
    ];
    assert_all(cases.map(|(name, html)| {
        let book = book("https://a.example/book/77/", &html);
        let is_instead = matches!(book.list.more, More::Instead(_));
        (
            name,
            (more(&book.list.more).join(" "), is_instead, kinds(&book.report)),
            ("/book/77/all.html".to_owned(), true, vec![]),
        )
    }));
}

#[test]
fn a_list_whose_rest_needs_a_script_goes_on_by_next_links_or_is_reported() {
    let list = |numbers| format!("<ul>{}</ul>", each(numbers, ROW));
    let cases = [
        ("stated count", format!("<p>共 300 章</p>{}", list(1..=20))),
        ("late start", list(281..=300)),
        ("button", format!("{}<button>Load more</button>", list(1..=20))),
        (
            "pager without addresses",
            format!(
                r#"{}<div class="pagination"><span>1</span><a href="javascript:go(2)">2</a><a href="javascript:go(2)">Next</a></div>"#,
                list(1..=20)
            ),
        ),
        ("latest chapter", format!(r#"<p>最新章节：<a href="/book/77/90300.html">第300章 归</a></p>{}"#, list(1..=20))),
        ("both ends", format!("<ul>{}{}</ul>", each(1..=10, ROW), each(291..=300, ROW))),
    ];
    assert_all(cases.map(|(name, html)| {
        let book = book("https://a.example/book/77/", &html);
        let goes_on =
            book.list.detour.is_some_and(|detour| detour.first.path() == "/book/77/901.html" && detour.at_least > 20);
        let wanted = if name == "late start" { (false, vec![ProblemKind::ListIncomplete]) } else { (true, vec![]) };
        (name, (book.list.more, (goes_on, kinds(&book.report))), (More::Unreachable, wanted))
    }));
}
