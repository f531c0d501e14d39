use std::time::Duration;

use sources::{Listed, More, ProblemKind, Rules};

use crate::{EN, assert_all, each, kinds, more, page, paragraphs, titles, url};

fn with(text: &str) -> Rules {
    Rules::with_user_files([("rules/mine.toml".to_owned(), text.as_bytes().to_vec())])
}

#[test]
fn a_broken_rule_is_named_with_its_line_and_stops_no_other() {
    let cases = [
        ("syntax", "hosts = 'a.example'\n\ndelay = = 1", 3, ""),
        ("unknown key", "hosts = 'a.example'\n[chapter]\ntxet = 'p'", 3, "txet"),
        ("selector", "hosts = 'a.example'\n[chapter]\ntext = ['p',\n 'div[']", 3, "not a CSS selector"),
        ("pattern", "hosts = 'a.example'\n[urls]\npattern = '('", 3, "not a regular expression"),
        ("charset", "hosts = 'a.example'\ncharset = 'chinese-ish'", 2, "not a known charset"),
        ("delay", "hosts = 'a.example'\ndelay = -1", 2, "0 to 3600"),
        ("variable", "hosts = 'a.example'\n[[list.request]]\nurl = '/x/{id}'", 3, "{id}"),
        ("no match", "delay = 1", 1, "hosts"),
    ];
    assert_all(cases.map(|(name, text, line, cause)| {
        let rules = with(text);
        let error = rules.errors()[0].to_string();
        assert_eq!(rules.summaries(), Rules::builtin().summaries());
        let is_right = error.starts_with(&format!("rules/mine.toml:{line}: ")) && error.contains(cause);
        (name, if is_right { String::new() } else { error }, String::new())
    }));
}

#[test]
fn a_rule_reads_the_same_however_it_was_saved() {
    for text in [
        "hosts = ['a.example']\ndelay = 2",
        "\u{feff}\r\n  hosts = ' https://WWW.A.example/book/1 '  \r\n\r\ndelay = 2.0\r\n",
    ] {
        assert_eq!(with(text).site(&url("https://m.a.example/x")).delay, Some(Duration::from_secs(2)), "{text}");
    }
    assert_eq!(with("hosts = 'a.example'").site(&url("https://nota.example/")).rule, None);
}

#[test]
fn a_user_s_rule_overrides_ours() {
    let site = with("hosts = 'royalroad.com'\ndelay = 9").site(&url("https://www.royalroad.com/fiction/1"));
    assert_eq!((site.rule.as_deref(), site.delay), (Some("mine"), Some(Duration::from_secs(9))));
}

#[test]
fn a_rule_picks_and_cleans_the_text_and_says_when_it_no_longer_can() {
    let rules = with("hosts = 'a.example'\nremove = '.x'\n[chapter]\ntext = '#small'\nremove_text = 'SOAP!? ?'");
    let read = |html: &str| rules.read_chapter(page(&url("https://a.example/1"), html), Listed::default());
    let ruled =
        read(&format!("<div id='small'>It SOAP! rained.<b class='x'>Buy.</b></div><div>{}</div>", paragraphs(&EN)));
    assert_eq!((&*ruled.document.text(), kinds(&ruled.report)), ("It rained.", vec![]));
    assert!(ruled.report.decisions.iter().any(|decision| decision.by == "rule: chapter.text"));

    let fallen = read(&format!("<article>{}</article>", paragraphs(&EN)));
    assert_eq!((fallen.document.text(), kinds(&fallen.report)), (EN.join("\n"), vec![ProblemKind::RuleFellBack]));
    assert!(fallen.report.problems[0].message.contains("chapter.text in the rule \"mine\""));
}

#[test]
fn a_list_may_come_from_a_request_that_answers_in_json() {
    let rules = with(
        "hosts = 'a.example'\n[vars]\nid = 'main@data-id'\n[json]\nanswer = {}\n[[list.request]]\nurl = '/api/{id}/list'\n\
         [list.json]\nrows = 'answer.items.*'\ntitle = 'name'\nurl = '/read/{id}/{.id}'",
    );
    let book = rules.read_book(page(&url("https://a.example/salt"), "<main data-id='7'></main>"));
    assert_eq!(more(&book.list.more), ["/api/7/list"]);
    let More::Instead(request) = &book.list.more else { panic!() };
    let (list, report) = rules.read_list(page(&request.url, r#"{"items": [{"id": 5, "name": "<Fog>"}]}"#), request);
    assert_eq!((&*list.chapters[0].title, list.chapters[0].url.path(), kinds(&report)), ("<Fog>", "/read/7/5", vec![]));
}

#[test]
fn a_list_rule_that_no_longer_matches_falls_back_or_is_named() {
    let rules = with("hosts = 'a.example'\n[list]\nlinks = '#old a'");
    let read = |html: &str| rules.read_book(page(&url("https://a.example/salt"), html));
    let fallen = read(&each(1..=2, r#"<p><a href="/salt/#N">Chapter #N</a></p>"#));
    assert_eq!(
        (titles(&fallen), kinds(&fallen.report)),
        (vec!["Chapter 1", "Chapter 2"], vec![ProblemKind::RuleFellBack])
    );
    assert!(read("<h1>Salt Road</h1>").report.blocker().unwrap().message.contains("the rule \"mine\""));
}
