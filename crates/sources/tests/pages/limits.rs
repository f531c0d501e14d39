use sources::{MAX_DEPTH, MAX_PAGE_BYTES, MAX_RULE_BYTES, ProblemKind, Rules};

use crate::{EN, assert_all, book, chapter, each, paragraphs};

/// Without its limit, the parser would spend minutes or gigabytes on most of these.
#[test]
fn a_page_past_a_limit_is_refused_with_the_limit_s_name() {
    let cases = [
        ("blocks", "<div>".repeat(1_000_000), "limit of 512"),
        ("formatting", each(0..200_000, "<b id=#N>"), "limit of 512"),
        ("templates", "<template>".repeat(200_000), "limit of 512"),
        ("tables", "<table><td>".repeat(200_000), "limit of 512"),
        ("attributes", format!("<p {}>", each(0..500_000, "a#N='>' ")), "limit of 256 attributes"),
        (
            "formatting that reopens",
            format!("<p>{}{}", each(0..400, "<b id=#N>"), "<p>x".repeat(100_000)),
            "limit of 500000",
        ),
        ("size", " ".repeat(MAX_PAGE_BYTES + 1), "limit of 16 MiB"),
    ];
    assert_all(cases.map(|(name, html, limit)| {
        let report = chapter("https://a.example/1", &html).report;
        (
            name,
            report.blocker().map(|problem| (problem.kind, problem.message.contains(limit))),
            Some((ProblemKind::PastLimit, true)),
        )
    }));
}

#[test]
fn a_page_just_within_the_depth_is_read() {
    let html = format!("{}{}", "<div>".repeat(MAX_DEPTH - 5), paragraphs(&EN));
    assert_eq!(chapter("https://a.example/1", &html).document.text(), EN.join("\n"));
}

#[test]
fn twenty_thousand_chapters_are_all_listed() {
    let list = book("https://a.example/b/77/", &each(1..=20_000, r#"<dd><a href='#N.html'>第#N章</a></dd>"#)).list;
    assert_eq!((list.chapters.len(), &*list.chapters[19_999].title), (20_000, "第20000章"));
}

#[test]
fn a_rule_past_a_limit_is_refused() {
    let nested = format!("fingerprint = '{}p{}'", ":not(".repeat(5000), ")".repeat(5000));
    for (text, limit) in [("#".repeat(MAX_RULE_BYTES + 1), "64 KiB"), (nested, "32 brackets")] {
        let rules = Rules::with_user_files([("a.toml".to_owned(), text.into_bytes())]);
        assert!(rules.errors()[0].message.contains(limit), "{:?}", rules.errors());
    }
}
