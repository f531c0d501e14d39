//! The built-in rules, on made-up pages in each site's markup.

use serde_json::json;
use sources::{Layout, ListRequest, More, Rules, Status};

use crate::{EN, JA, ZH, assert_all, book, chapter, each, kinds, more, page, paragraphs, titles, url};

fn request(more: &More) -> &ListRequest {
    let More::Instead(request) = more else { panic!("{more:?}") };
    request
}

fn listed(request: &ListRequest, answer: &str) -> Vec<String> {
    let (list, report) = Rules::builtin().read_list(page(&request.url, answer), request);
    assert_eq!((list.more, kinds(&report)), (More::No, vec![]));
    list.chapters.into_iter().map(|chapter| chapter.title).collect()
}

#[test]
fn royal_road_lists_from_its_script() {
    let html = r#"<script>window.volumes = [{"id":3,"title":"Ebb"}];
        window.chapters = [{"id":8,"volumeId":3,"title":"Fog","date":"2024-01-02","url":"/fiction/1/salt/chapter/8/fog"}];</script>"#;
    let chapters = book("https://www.royalroad.com/fiction/1/salt", html).list.chapters;
    assert_eq!(
        json!(chapters),
        json!([{"title": "Fog", "url": "https://www.royalroad.com/fiction/1/salt/chapter/8/fog", "volume": "Ebb", "stamp": "2024-01-02"}])
    );
}

#[test]
fn kakuyomu_lists_from_its_cache() {
    let cache = json!({"props": {"pageProps": {"__APOLLO_STATE__": {
        "Work:2": {"title": "別の本"},
        "Work:1": {"title": "塩の道", "serialStatus": "COMPLETED", "author": {"__ref": "User:5"}, "tableOfContentsV2": [{"__ref": "Part:1"}]},
        "User:5": {"activityName": "凪"},
        "Part:1": {"chapter": {"__ref": "Chapter:1"}, "episodeUnions": [{"__ref": "Episode:16816"}, {"__ref": "EmptyEpisode:9"}]},
        "Chapter:1": {"title": "引き潮"},
        "Episode:16816": {"id": "16816", "title": "霧", "publishedAt": "2024-01-02"},
        "EmptyEpisode:9": {"id": "9"},
    }}}});
    let book = book("https://kakuyomu.jp/works/1", &format!(r#"<script id="__NEXT_DATA__">{cache}</script>"#));
    assert_eq!(
        (&*book.info.title, book.info.author.as_deref(), book.info.status),
        ("塩の道", Some("凪"), Status::Finished)
    );
    assert_eq!(
        json!(book.list.chapters),
        json!([{"title": "霧", "url": "https://kakuyomu.jp/works/1/episodes/16816", "volume": "引き潮", "stamp": "2024-01-02"}])
    );
}

#[test]
fn a_syosetu_one_shot_is_its_own_chapter() {
    let html = format!(
        r#"<h1 class="p-novel__title">霧</h1><div class="p-novel__author">作者：凪</div><div class="p-novel__text">{}</div>"#,
        paragraphs(&JA)
    );
    let book = book("https://ncode.syosetu.com/n1234ab/", &html);
    assert_eq!(
        (titles(&book), book.info.author.as_deref(), book.info.status),
        (vec!["霧"], Some("凪"), Status::Finished)
    );
    let site = Rules::builtin().site(&url("https://novel18.syosetu.com/n1234ab/"));
    assert_eq!(site.age_cookie.as_deref(), Some("over18=yes"));
}

#[test]
fn ao3_lists_from_its_index() {
    let html = format!(
        r#"<h2 class="title">Salt Road</h2><dd class="chapters">2/?</dd><a href="/works/1/chapters/9">Next Chapter →</a><div class="userstuff module">{}</div>"#,
        paragraphs(&EN)
    );
    let book = book("https://archiveofourown.org/works/1/chapters/8", &html);
    assert_eq!(
        (&book.layout, more(&book.list.more), book.info.status),
        (&Layout::Listed, vec!["/works/1/navigate"], Status::Ongoing)
    );
    let index = format!(
        r#"<ol class="chapter index">{}</ol>"#,
        each(1..=2, r#"<li><a href="/works/1/chapters/#N">#N. Tide</a></li>"#)
    );
    assert_eq!(listed(request(&book.list.more), &index), ["1. Tide", "2. Tide"]);
}

#[test]
fn scribble_hub_posts_for_its_list() {
    let row = r#"<li><a class="toc_a" href="/read/5-salt/chapter/#N/">Tide #N</a></li>"#;
    let book = book("https://www.scribblehub.com/series/5/salt/", &each([3, 2], row));
    let request = request(&book.list.more);
    assert_eq!(
        json!(request.form),
        json!([["action", "wi_getreleases_pagination"], ["mypostid", "5"], ["pagenum", "-1"]])
    );
    assert_eq!(listed(request, &each([3, 2, 1], row)), ["Tide 1", "Tide 2", "Tide 3"]);
}

#[test]
fn madara_tries_its_older_request_when_the_newer_fails() {
    let book = book(
        "https://a.example/novel/salt/",
        r#"<div class="post-title"><h1><span>HOT</span>Salt Road</h1></div><div id="manga-chapters-holder" data-id="42"></div>"#,
    );
    let newer = request(&book.list.more);
    assert_eq!(
        (&*book.info.title, newer.url.path(), &newer.form),
        ("Salt Road", "/novel/salt/ajax/chapters/", &Some(vec![]))
    );
    let (failed, _) = Rules::builtin().read_list(page(&newer.url, "0"), newer);
    let older = request(&failed.more);
    assert_eq!(json!(older.form), json!([["action", "manga_get_chapters"], ["manga", "42"]]));
    let rows = each([2, 1], r#"<li class="wp-manga-chapter"><a href="/novel/salt/chapter-#N/">Chapter #N</a></li>"#);
    assert_eq!(listed(older, &rows), ["Chapter 1", "Chapter 2"]);
}

#[test]
fn novelbin_asks_for_the_rest_of_its_list() {
    let rows = |last| {
        format!(
            r#"<ul class="list-chapter"><template>{}</template></ul>"#,
            each(1..=last, r#"<li><a href="/n/salt/chapter-#N">Chapter #N</a></li>"#)
        )
    };
    let book = book("https://a.example/n/salt", &format!(r#"<div data-novel-id="salt"></div>{}"#, rows(30)));
    assert_eq!(more(&book.list.more), ["/ajax/chapter-archive?novelId=salt"]);
    let archive = request(&book.list.more);
    assert_eq!(listed(archive, &rows(45)).len(), 45);
    let options =
        format!("<select>{}</select>", each(1..=45, r#"<option value="/n/salt/chapter-#N">Chapter #N</option>"#));
    assert_eq!(listed(archive.fallback.as_ref().unwrap(), &options).len(), 45);
}

#[test]
fn an_aozora_card_leads_to_its_one_file() {
    let html = r#"<table summary="タイトルデータ"><tr><td>作品名：</td><td>霧</td></tr><tr><td>著者名：</td><td><a href="/index_pages/person1.html">凪</a></td></tr></table>
        <a href="./files/9_1.html">いますぐXHTML版で読む</a><table><tr><td><a href="./files/9_ruby.zip">9_ruby.zip</a></td></tr><tr><td><a href="./files/9_1.html">9_1.html</a></td></tr></table>"#;
    let book = book("https://www.aozora.gr.jp/cards/000001/card9.html", html);
    assert_eq!((titles(&book), book.info.author.as_deref()), (vec!["霧"], Some("凪")));
}

#[test]
fn each_site_s_text_is_found_without_its_notes() {
    let (text, note) = (paragraphs(&EN), "<p>Thank you for the kind words.</p>");
    let cases = [
        (
            "https://www.royalroad.com/fiction/1/a/chapter/2/b",
            format!(
                r#"<div class="chapter-inner">{text}</div><div class="author-note-portlet"><div class="author-note">{note}</div></div>"#
            ),
            1,
        ),
        (
            "https://archiveofourown.org/works/1/chapters/2",
            format!(
                r#"<div class="userstuff module"><h3 class="landmark">Chapter Text</h3>{text}</div><div class="end notes"><blockquote class="userstuff">{note}</blockquote></div>"#
            ),
            1,
        ),
        (
            "https://www.scribblehub.com/read/1-a/chapter/2/",
            format!(r#"<div id="chp_raw">{text}<div class="wi_authornotes">{note}</div></div>"#),
            1,
        ),
        (
            "https://kakuyomu.jp/works/1/episodes/2",
            format!(r#"<div class="widget-episodeBody">{text}<p class="blank"><br></p></div>"#),
            0,
        ),
        (
            "https://a.example/novel/salt/chapter-2/",
            format!(
                r#"<div class="reading-content"><div class="text-left">{text}<div class="code-block">Soap.</div></div></div>"#
            ),
            0,
        ),
        ("https://a.example/n/salt/chapter-2", format!(r#"<div id="chr-content">{text}<div>Soap.</div></div>"#), 0),
    ];
    assert_all(cases.map(|(address, html, notes)| {
        let read = chapter(address, &html);
        (
            address,
            (read.document.text(), read.document.notes_after.len(), kinds(&read.report)),
            (EN.join("\n"), notes, vec![]),
        )
    }));
}

#[test]
fn biquge_lists_each_chapter_once_and_finds_the_text_of_each_template() {
    let row = r#"<dd><a href="/7_7/90#N.html">第#N章 雾</a></dd>"#;
    let html = format!(
        r#"<div id="fmimg"><img src="/7.jpg"></div><h1>盐路</h1><div id="intro">一条渡船的故事。</div>
        <div id="list"><dl><dt>《盐路》最新章节</dt>{}<dt>《盐路》正文</dt>{}</dl></div>"#,
        each([4, 3], row),
        each(1..=4, row),
    );
    let book = book("https://a.example/7_7/", &html);
    assert_eq!(titles(&book), ["第1章 雾", "第2章 雾", "第3章 雾", "第4章 雾"]);
    assert_eq!(
        json!([book.report.rule, book.info.cover, book.info.synopsis]),
        json!(["biquge", "https://a.example/7.jpg", "一条渡船的故事。"])
    );
    assert_all(["chaptercontent", "booktxt", "nr1", "content"].map(|id| {
        let text = ZH.join("<br><br>");
        let html = format!(r#"<div class="bookname"><h1>第1章 雾</h1></div><div id="{id}">{text}</div>"#);
        let read = chapter("https://a.example/7_7/901.html", &html);
        (id, json!([read.report.rule, read.title, read.document.text()]), json!(["biquge", "第1章 雾", ZH.join("\n")]))
    }));
}

#[test]
fn wordpress_loses_what_its_plug_ins_add_to_a_post() {
    let added = r#"<div class="wpcnt"><p>Our soap is the finest that a ferry has ever carried.</p></div>
        <div id="jp-post-flair"><p>Two readers found the evening well spent on this one.</p></div>"#;
    assert_all(["entry-content", "wp-block-post-content"].map(|class| {
        let html = format!(r#"<h1>Chapter 2</h1><div class="{class}">{}{added}</div>"#, paragraphs(&EN));
        let read = chapter("https://a.example/2026/01/chapter-2/", &html);
        (class, json!([read.report.rule, read.document.text()]), json!(["wordpress", EN.join("\n")]))
    }));
}
