use sources::{Layout, ProblemKind, Status};

use crate::{EN, JA, ZH, assert_all, book, each, kinds, paragraphs, titles, url};

#[test]
fn title_and_author_are_found_in_any_markup() {
    let cases = [
        (
            "labels",
            "<title>盐路最新章节_盐路无弹窗_某书屋</title><h1>盐路</h1><p>作&nbsp;&nbsp;者：江棠</p>",
            "盐路",
            "江棠",
        ),
        (
            "fields on one line",
            "<title>盐路(江棠)_某书屋</title><h1>《盐路》最新章节</h1><p>类别：仙侠 作者：江棠 状态：连载中</p>",
            "盐路",
            "江棠",
        ),
        (
            "byline in the heading",
            "<title>盐路 - 某书屋</title><h1>盐路<small>作者：<a href='/a/1'>江棠</a></small></h1>",
            "盐路",
            "江棠",
        ),
        (
            "name before its mark",
            "<title>盐路_某书屋</title><h1><em>盐路</em><span><a class='writer' href='/a/1'>江棠</a> 著</span></h1>",
            "盐路",
            "江棠",
        ),
        (
            "logo in the first heading",
            "<title>某书屋 - 盐路</title><h1><a href='/'>某书屋</a></h1><h2>盐路</h2><span>作者：</span><span>江棠</span><span>12万字</span>",
            "盐路",
            "江棠",
        ),
        (
            "a table of facts",
            "<title>塩の道 - 投稿広場</title><span itemprop='name'>塩の道</span><table><tr><th>作者</th><td>凪 みお</td></tr></table>",
            "塩の道",
            "凪 みお",
        ),
        ("name in brackets", "<title>塩の道（凪みお） - 投稿広場</title><h1>塩の道</h1>", "塩の道", "凪みお"),
        (
            "by",
            "<title>Salt Road | Inkwell</title><a href='/authors'>Authors</a><h1>Salt Road</h1><div>by <a href='/p/7'>Oda Marsh</a></div><p>By noon it was over.</p>",
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "label in its own box",
            "<title>Read Salt Road Novel Online Free - Inkwell</title><h3 class='tit'>Salt Road</h3><div><h5>Author(s)</h5></div><div><a href='/x/oda'>Oda Marsh</a></div>",
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "label and translator",
            "<title>Salt Road - Inkwell</title><h1>Salt Road <span class='badge'>HOT</span></h1><p>Translator: Wren</p><p><b>Author</b>: Oda Marsh</p>",
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "label as a tooltip",
            "<title>Salt Road - Inkwell</title><h1>Salt Road</h1><div><span class='icon' title='Author'></span><a href='/author/oda'>Oda Marsh</a></div>",
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "linked data",
            r#"<title>Inkwell</title><script type="application/ld+json">{"@type":"Book","name":"Salt Road","author":{"name":"Oda Marsh"}}</script>"#,
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "a blog's contents page",
            "<title>Table of Contents | Salt Road</title><meta name='author' content='Oda Marsh'><h1 class='entry-title'>Table of Contents</h1>",
            "Salt Road",
            "Oda Marsh",
        ),
        (
            "escaped twice",
            "<meta property='og:novel:book_name' content='Salt &amp;amp; Road'><meta property='og:novel:author' content='O&amp;#39;Da'>",
            "Salt & Road",
            "O'Da",
        ),
        (
            "sales talk declared as the name",
            "<title>Read Salt Road here - INK</title><meta property='og:novel:book_name' content='Read Salt Road here - INK'><h3>Salt Road</h3>Author: Oda",
            "Salt Road",
            "Oda",
        ),
        (
            "a chapter's page",
            "<title>Chapter 1 | Salt Road</title><h1>Chapter 1</h1><p>Author: Oda</p>",
            "Salt Road",
            "Oda",
        ),
        ("page title alone", "<title>Salt Road by Oda Marsh | Inkwell</title>", "Salt Road", "Oda Marsh"),
        (
            "a title with a dash",
            "<title>Salt Road - The Return - Inkwell</title><h1>Salt Road - The Return</h1><h2>Salt Road</h2><a rel='author' href='/x'>Oda Marsh</a>",
            "Salt Road - The Return",
            "Oda Marsh",
        ),
    ];
    assert_all(cases.map(|(name, html, title, author)| {
        let rows = each(1..=3, r#"<li><a href="/n/77/#N">Chapter #N</a></li>"#);
        let info =
            book("https://a.example/n/77/", &format!("{html}<ul>{rows}</ul><footer>Author: nobody</footer>")).info;
        (name, (info.title, info.author), (title.to_owned(), Some(author.to_owned())))
    }));
}

#[test]
fn cover_synopsis_status_and_language_are_found() {
    let html = format!(
        r#"<html lang="en"><title>盐路</title><nav><a href="/full/">完本</a></nav><div class="cover"><img data-src="/c/77.jpg" src="data:,"></div>
        <h1>盐路</h1><p>状态：连载中</p><div id="intro">简介：{}<br>{}</div>"#,
        ZH[0], ZH[2],
    );
    let info = book("https://a.example/n/77/", &html).info;
    assert_eq!(info.cover, Some(url("https://a.example/c/77.jpg")));
    assert_eq!(info.synopsis, Some(format!("{}\n{}", ZH[0], ZH[2])));
    assert_eq!((info.status, &*info.language), (Status::Ongoing, "zh-Hans"));
    let of = |html: &str| book("https://a.example/n/77/", html).info;
    assert_eq!(
        [&paragraphs(&JA), &paragraphs(&EN), "<p>這本書還沒有開始。</p>"].map(|html| of(html).language),
        ["ja", "en", "zh-Hant"]
    );
    assert_eq!(of("<dl><dt>Status</dt><dd>Completed</dd></dl>").status, Status::Finished);
}

#[test]
fn a_chapter_leads_to_its_book() {
    let (text, list) = (paragraphs(&EN), Layout::SeeBook(url("https://a.example/n/salt/")));
    let recent = each(20..25, r#"<li><a href="/n/salt/#N">Chapter #N</a></li>"#);
    let cases = [
        (
            "link to the list",
            format!(r#"<h1>Chapter 2</h1><div>{text}</div><a href="/n/salt/">Contents</a><a href="3">Next</a>"#),
            list.clone(),
        ),
        (
            "beside recent chapters",
            format!(
                r#"<h1>Chapter 2</h1><div>{text}</div><a href="/n/salt/">Index</a><a href="3">Next chapter</a><ul>{recent}</ul>"#
            ),
            list.clone(),
        ),
        (
            "breadcrumb",
            format!(
                r#"<a href="/">Home</a> › <a href="/n/salt/">Salt Road</a><h1>Chapter 2</h1><div>{text}</div><a href="1">Previous chapter</a><a href="3">Next chapter</a>"#
            ),
            list,
        ),
        (
            "only a next link",
            format!(r#"<h1>Chapter 1</h1><div>{text}</div><a href="3">Next chapter</a>"#),
            Layout::NextLinks(url("https://a.example/n/salt/2")),
        ),
        (
            "only a start button",
            format!(r#"<h1>Salt Road</h1><p>{}</p><a href="/read/1">Start reading</a>"#, EN[0]),
            Layout::NextLinks(url("https://a.example/read/1")),
        ),
    ];
    assert_all(cases.map(|(name, html, layout)| {
        let book = book("https://a.example/n/salt/2", &html);
        (name, (book.layout, kinds(&book.report)), (layout, vec![]))
    }));
}

#[test]
fn a_work_on_one_page_is_its_own_chapter() {
    let contents = each(1..=5, r##"<li><a href="#c#N">Chapter #N</a></li>"##);
    let book = book(
        "https://a.example/files/9/9.html",
        &format!("<h1>Salt Road</h1><ul>{contents}</ul>{}", paragraphs(&EN).repeat(5)),
    );
    assert_eq!((titles(&book), kinds(&book.report)), (vec!["Salt Road"], vec![]));
    assert_eq!(book.list.chapters[0].url, url("https://a.example/files/9/9.html"));
}

#[test]
fn a_page_whose_list_is_gone_is_not_taken_for_a_work() {
    let long = paragraphs(&EN).repeat(5);
    let cases = [
        ("synopsis", format!(r#"<h1>Salt Road</h1><div class="summary">{long}</div><div id="app"></div>"#)),
        ("count", format!("<h1>Salt Road</h1><p>120 chapters</p><div>{long}</div>")),
        ("tabs", r#"<h1>Salt Road</h1><a href="/n/salt/stats">Statistics</a><a href="/n/salt/art">Art</a><a href="/n/salt/wiki">Glossary</a>"#.to_owned()),
    ];
    assert_all(cases.map(|(name, html)| {
        (name, kinds(&book("https://a.example/n/salt", &html).report), vec![ProblemKind::NoChapters])
    }));
}
