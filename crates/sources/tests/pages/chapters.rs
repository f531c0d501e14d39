use sources::{Listed, Rules};

use crate::{EN, JA, ZH, assert_all, chapter, each, kinds, page, paragraphs, url};

const NAV: &str = r#"<div><a href="4.html">Previous</a> | <a href="./">Contents</a> | <a href="6.html">Next</a></div>"#;

#[test]
fn the_story_and_nothing_else_is_found_in_any_markup() {
    let (en, zh, ja) = (paragraphs(&EN), ZH.join("<br><br>&nbsp;&nbsp;"), paragraphs(&JA));
    let (start, end) = (paragraphs(&EN[..2]), paragraphs(&EN[2..]));
    let comments = each(
        1..30,
        "<li><p>What a chapter, number #N! I did not see that coming at all, and I want more of it.</p></li>",
    );
    let wrapped = |template: &str, lines: [&str; 4]| lines.map(|line| template.replace("#L", line)).concat();
    let cases = [
        ("longer comments", EN, format!(r#"<article>{en}</article>{NAV}<div id="comments"><ol>{comments}</ol></div>"#)),
        (
            "comments inside the article",
            EN,
            format!(r#"<article>{en}<section class="comments-area"><ol>{comments}</ol></section></article>"#),
        ),
        (
            "bare text in the body",
            ZH,
            format!(
                "<div>背景颜色 字体大小</div><h1>第五章 雾</h1>{NAV}{zh}{NAV}<div>所有内容均由网友上传，与平台立场无关。</div>"
            ),
        ),
        (
            "layout tables",
            ZH,
            format!(
                "<table><tr><td><a href='/'>首页</a></td></tr><tr><td><font size=4>{zh}</font></td></tr><tr><td>{NAV}</td></tr></table>"
            ),
        ),
        (
            "a box for each paragraph",
            EN,
            format!(
                "<div>{}</div>{NAV}",
                wrapped(r#"<div class="para"><div><p>#L</p><span class="comment-count">12</span></div></div>"#, EN)
            ),
        ),
        (
            "parts between adverts",
            EN,
            format!(
                r#"<div><div class="part">{start}</div><div class="ad-slot">Try our fine soap, today.</div><div class="part">{end}</div></div>{NAV}"#
            ),
        ),
        (
            "an opening line outside the pasted box",
            EN,
            format!(r#"<div class="entry-content"><p>{}</p><div>{}</div></div>"#, EN[0], paragraphs(&EN[1..])),
        ),
        ("boxes that never close", EN, format!(r#"<div id="text">{}"#, wrapped("<div>#L", EN))),
        (
            "an unknown tag",
            EN,
            format!(
                "<div id='text'>{start}<story-part>{}</story-part><sect>{}</sect></div>",
                paragraphs(&EN[2..3]),
                paragraphs(&EN[3..])
            ),
        ),
        ("line ends only", JA, format!("<div class='body'>{}</div>{NAV}", JA.join("\n"))),
        (
            "preface and afterword",
            JA,
            format!(
                r#"<div><div id="maegaki">{}</div><div id="honbun">{ja}</div><div id="atogaki">{}</div></div>"#,
                "今回は少し長めです。".repeat(30),
                "お読みいただき感謝です。"
            ),
        ),
        (
            "typed navigation and sharing",
            EN,
            format!(
                r#"<div class="entry-content"><p><a href="/4">Previous Chapter</a> | <a href="/6">Next Chapter</a></p><hr>{en}<hr><p>Previous | <a href="/toc">ToC</a> | Next</p><div class="sharedaddy"><h3>Share this:</h3></div></div>"#
            ),
        ),
        (
            "a wrapper named for its sidebar",
            EN,
            format!(
                r#"<div class="content-sidebar-wrap"><main>{en}</main><aside><p>About me, and my three cats.</p></aside></div>"#
            ),
        ),
        (
            "hidden by a random class",
            EN,
            format!(
                r#"<style>@media print{{.a{{display:none}}}} .zq81{{ display: none; speak: never }}</style><div id="text">{start}<p class="zq81">Taken from elsewhere.</p><div class="a">{end}</div></div>"#
            ),
        ),
        (
            "hidden in other ways",
            EN,
            format!(
                r#"<div id="text">{start}<p hidden>One.</p><p style="font-size:0">Two.</p><p style="position:absolute;left:-9999px">Three.</p><p style="height:1px;overflow:hidden">Four.</p><noscript>Five.</noscript>{end}</div>"#
            ),
        ),
        (
            "a folded spoiler",
            EN,
            format!(
                r#"<div id="text">{start}<div class="spoiler"><button>Show</button><div style="display:none">{}</div></div><details>{}</details></div>"#,
                EN[2], EN[3]
            ),
        ),
        ("shown by a script", EN, format!(r#"<p>Loading</p><div id="content" style="display:none">{en}</div>{NAV}"#)),
        (
            "stock watermarks",
            ZH,
            format!(
                "<div id='content'>天才一秒记住本站地址：www.b.example。<br>{zh}（本章完）<br>请收藏本站：https://www.b.cc。手机版：https://m.b.cc</div>"
            ),
        ),
        (
            "the site's own address",
            EN,
            format!("<div id='text'>{start}<p>Read the latest chapters at ink//well[.]example</p>{end}</div>"),
        ),
        (
            "facts under the title",
            ZH,
            format!(
                "<div class='txtnav'><h1>第五章 雾</h1><div class='txtinfo'><span>2024-01-02</span> <span>作者： 江棠</span></div>第五章 雾<br>{zh}</div>"
            ),
        ),
        (
            "a long disclaimer",
            ZH,
            format!(
                "<div id='nr'>{zh}</div>{NAV}<div>{}</div>",
                "<p>如有侵犯您的合法权益，请与我们联系，我们将在二十四小时之内处理。</p>".repeat(6)
            ),
        ),
        (
            "settings before the text",
            EN,
            format!(
                r#"<div class="reader"><div class="options"><span>Font size</span><select><option>Large</select><button>Night mode</button></div>{en}<div class="author-note"><p>Thank you all for your patience.</p></div></div>"#
            ),
        ),
    ];
    assert_all(cases.map(|(name, story, html)| {
        let read = chapter("https://inkwell.example/n/77/5.html", &html);
        (name, (read.document.text(), kinds(&read.report)), (story.join("\n"), vec![]))
    }));
}

#[test]
fn cleaning_leaves_the_story_s_own_words() {
    let lines = [
        "He cast <Fireball> and then <Time Stop>, and the hall went quiet.",
        "<Level Up>",
        "She had read every chapter of the manual twice.",
        "The address on the card was lantern.com, in green ink.",
        "“Read the next chapter on our site,” the poster said.",
        "他记住了这个网址，关掉手机，继续阅读那封信。",
        "求收藏，本书明天上架！",
        "Next",
    ];
    let read = chapter(
        "https://a.example/n/77/5.html",
        &format!("<div id='text'>{}{}</div>", paragraphs(&EN), paragraphs(&lines)),
    );
    assert_eq!(read.document.text(), [&EN[..], &lines].concat().join("\n"));
}

#[test]
fn without_a_heading_the_title_is_the_part_of_the_page_title_that_names_a_chapter() {
    assert_all([" | ", "_", " - ", " – "].map(|between| {
        let title = ["Salt Road", "Chapter 5", "Inkwell"].join(between);
        let page = format!("<title>{title}</title><div id='text'>{}</div>", paragraphs(&EN));
        (between, chapter("https://a.example/n/77/5.html", &page).title, "Chapter 5".to_owned())
    }));
}

#[test]
fn the_title_is_not_repeated_in_the_text() {
    let cases = [
        ("spaced differently", "第五章 雾", "第五章　雾", false),
        ("numbered differently", "第五章 雾", "第5章 雾", false),
        ("punctuated differently", "Chapter 5: Fog", "CHAPTER 5 – FOG", false),
        ("without its number", "Chapter 5: Fog", "Fog", false),
        ("a sentence that starts with it", "Fog", "Fog lay on the river.", true),
        ("a sentence of the same word", "Fog", "Fog.", true),
        ("a sentence that starts with its number", "第五章 雾", "第五章 雾是他最不愿意重读的一章。", true),
    ];
    assert_all(cases.map(|(name, title, first, stays)| {
        let read = chapter(
            "https://a.example/n/77/5.html",
            &format!("<title>{title}</title><h1>{title}</h1><div id='text'><p>{first}</p>{}</div>", paragraphs(&EN)),
        );
        (name, (read.title, read.document.body.len()), (title.to_owned(), 4 + usize::from(stays)))
    }));
}

#[test]
fn the_next_page_is_told_from_the_next_chapter() {
    let cases = [
        ("suffix", "/b/7/50.html", false, r#"<a href="50_2.html">下一页</a>"#, true),
        ("suffix under the wrong label", "/b/7/50.html", false, r#"<a href="50_2.html">下一章</a>"#, true),
        ("third page", "/b/7/50_2.html", true, r#"<a href="50_3.html">下一章</a>"#, true),
        ("query", "/b/7/50", false, r#"<a href="?page=2">次のページ</a><a href="51">次の話</a>"#, true),
        ("page numbers of a blog", "/fog/", false, r#"Pages: 1 <a href="/fog/2/">2</a>"#, true),
        (
            "in a script",
            "/b/7/50.html",
            false,
            r#"<a onclick="go()">下一页</a><script>var next='/b/7/50_2.html'</script>"#,
            true,
        ),
        ("marker in the title", "/b/7/50.html", false, r#"<title>雾(1/2)</title><a href="x9.html">下一页</a>"#, true),
        ("last page", "/b/7/50_3.html", true, r#"<a href="50_2.html">上一页</a><a href="51.html">下一页</a>"#, false),
        ("next chapter under the wrong label", "/b/7/50.html", false, r#"<a href="51.html">下一页</a>"#, false),
        ("positions", "/n77/1/", false, r#"<a href="/n77/2/">次へ</a>"#, false),
        ("book and chapter in one name", "/b/77_1.html", false, r#"<a href="77_2.html">下一章</a>"#, false),
        ("slugs", "/salt/chapter-5", false, r#"<a href="chapter-6">Next page</a>"#, false),
        ("a chapter in two posts", "/salt/chapter-5", false, r#"<a href="chapter-5-2">Next chapter</a>"#, false),
        ("posts by id", "/?p=41", false, r#"<a href="/?p=42">Next</a>"#, false),
    ];
    assert_all(cases.map(|(name, path, is_later_page, links, continues)| {
        let (address, html) =
            (url(&format!("https://a.example{path}")), format!("<div id='text'>{}</div>{links}", paragraphs(&ZH)));
        let read = Rules::none().read_chapter(page(&address, &html), Listed { is_later_page, ..Listed::default() });
        (name, (read.next_page.is_some(), continues || read.next_chapter.is_some()), (continues, true))
    }));
}

#[test]
fn prose_that_may_belong_to_the_story_is_not_left_out_in_silence() {
    let html = format!(
        r#"<div><div class="first">{}</div></div><div class="rest">{}</div>{NAV}"#,
        paragraphs(&EN).repeat(8),
        paragraphs(&EN).repeat(2)
    );
    assert_eq!(kinds(&chapter("https://a.example/n/77/5.html", &html).report), [sources::ProblemKind::Unsure]);
}

#[test]
fn the_last_chapter_has_no_next() {
    let html =
        format!(r#"<div id="text">{}</div><a href="./">目录</a><a href="index.html">下一章</a>"#, paragraphs(&ZH));
    assert_eq!(chapter("https://a.example/b/7/50.html", &html).next_chapter, None);
}
