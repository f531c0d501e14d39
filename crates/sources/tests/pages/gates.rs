use sources::ProblemKind::*;
use sources::{Listed, Page, Rules};

use crate::{EN, ZH, assert_all, book, chapter, kinds, paragraphs, url};

fn in_place(text: &str, after: &str) -> String {
    format!(
        r#"<header><form><input type="password"></form></header><h1>Chapter 7</h1><div id="content">{text}</div>{after}<a href="8">Next chapter</a><footer>A site for readers.</footer>"#
    )
}

#[test]
fn a_page_that_is_not_a_chapter_is_named_for_what_it_is() {
    let teaser = paragraphs(&EN[..2]);
    let cipher: String = EN
        .join(" ")
        .chars()
        .map(|c| if c.is_ascii_lowercase() { char::from(b'a' + (c as u8 - b'a' + 13) % 26) } else { c })
        .collect();
    let cases = [
        ("throttle in place", in_place("访问太频繁，请30秒后再试。", ""), Throttled),
        ("throttle alone", "<h1>Too Many Requests</h1>".to_owned(), Throttled),
        (
            "challenge",
            "<title>Just a moment...</title><div id='content'>This may take a few seconds.</div>".to_owned(),
            Challenge,
        ),
        ("challenge form", "<p>One more step.</p><div class='cf-turnstile'></div>".to_owned(), Challenge),
        (
            "login form",
            "<h1>Welcome back</h1><form><input name='user'><input type='password'></form>".to_owned(),
            Login,
        ),
        (
            "login form in place",
            in_place("<form><p>Your name and password, please.</p><input type='password'></form>", ""),
            Login,
        ),
        ("login notice", in_place("この作品を閲覧するにはログインが必要です。", ""), Login),
        ("age", "<p>This work could have adult content. If you continue, you agree to see it.</p>".to_owned(), AgeGate),
        (
            "error",
            "<nav><a href='/'>Home</a></nav><div><div class='number'>404</div><p>We looked everywhere.</p></div>"
                .to_owned(),
            ErrorPage,
        ),
        ("error in place", in_place("章节不存在或已删除！", ""), ErrorPage),
        (
            "paywall after a teaser",
            in_place(&teaser, "<div><button>Unlock this chapter for 5 coins</button></div>"),
            Locked,
        ),
        ("paywall by name", in_place(&teaser, "<div class='paywall'><a href='/join'>Join</a></div>"), Locked),
        (
            "paywall after a long teaser",
            in_place(&paragraphs(&ZH).repeat(4), "<div>本章为VIP章节，订阅后继续阅读</div>"),
            Locked,
        ),
        ("empty", in_place("", ""), Placeholder),
        ("coming soon", in_place("<p>Coming soon!</p>", ""), Placeholder),
        (
            "being typed",
            in_place("正在手打中，请稍等片刻，内容更新后，请重新刷新页面，即可获取最新更新！", ""),
            Placeholder,
        ),
        ("only a script's shell", "<div id='app'></div><script src='/app.js'></script>".to_owned(), Placeholder),
        ("private characters", in_place(&ZH.concat().replace(['的', '了', '她'], "\u{e123}"), ""), Scrambled),
        (
            "swapped letters",
            in_place(&cipher, "<style>@font-face{font-family:x;src:url(/x.woff)}#content{font-family:x}</style>"),
            Scrambled,
        ),
        ("written by a script", in_place(&format!("<script>show('{}')</script>", "QUJD".repeat(900)), ""), Scrambled),
    ];
    assert_all(cases.map(|(name, html, kind)| {
        (name, chapter("https://a.example/n/77/7", &html).report.blocker().map(|problem| problem.kind), Some(kind))
    }));
}

#[test]
fn a_short_chapter_that_uses_the_same_words_is_a_chapter() {
    let cases = [
        ("one line", in_place("<p>He died.</p>", "")),
        ("winter", in_place("<p>Winter was coming soon.</p>", "")),
        ("speech", in_place("<p>“Too many requests,” the clerk sighed.</p><p>「访问太频繁了。」</p>", "")),
        (
            "narration",
            in_place(
                "<p>Just a moment later, something went wrong.</p><p>The king had too many requests to hear that day.</p>",
                "",
            ),
        ),
        ("login to comment", in_place("<p>He died.</p>", "<p>Please log in to comment.</p>")),
        ("a long chapter", in_place(&format!("{}<p>Access denied.</p>", paragraphs(&EN).repeat(3)), "")),
        (
            "an ordinary web font",
            in_place(&paragraphs(&EN), "<style>@font-face{font-family:x;src:url(/x.woff)}</style>"),
        ),
    ];
    assert_all(cases.map(|(name, html)| (name, kinds(&chapter("https://a.example/n/77/7", &html).report), vec![])));
}

#[test]
fn a_book_s_page_may_be_a_gate_too() {
    assert_eq!(kinds(&book("https://a.example/n/77", "<title>Just a moment...</title>").report), [Challenge]);
}

#[test]
fn charsets_are_read_as_declared_and_never_guessed() {
    let text = format!("{}镕。", ZH.concat());
    let read = |rules: &Rules, content_type, head: &str| {
        let body = encoding_rs::GBK.encode(&format!("{head}<div id='content'>{text}</div>")).0.into_owned();
        rules.read_chapter(Page { url: &url("https://a.example/1.html"), content_type, body: &body }, Listed::default())
    };
    let ruled = Rules::with_user_files([("a.toml".to_owned(), b"hosts = 'a.example'\ncharset = 'gbk'".to_vec())]);
    for read in [
        read(&Rules::none(), "text/html; Charset=\"GB2312\"", ""),
        read(&Rules::none(), "text/html", "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>"),
        read(&ruled, "text/html; charset=iso-8859-1", ""),
    ] {
        assert_eq!(read.document.text(), text);
    }
    let report = read(&Rules::none(), "text/html", "").report;
    assert_eq!(kinds(&report), [Charset]);
    assert!(report.problems[0].message.contains("charset = \"gbk\""));
}
