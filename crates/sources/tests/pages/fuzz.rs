//! Seeded random pages and rules. `FUZZ_ROUNDS` makes a run longer.

use document::Document;
use fastrand::Rng;
use sources::{Listed, More, Rules};

use crate::{EN, JA, ZH, page, url};

const PIECES: &str = "<div>|</div>|<p>|</p>|<br>|<hr>|<ul><li>|<li>|</ul>|<table><tr><td>|<td>|<tr>|</table>|<dl><dt>|<dd>|<h1>|</h1>|<h3>|\
    <div id=content>|<div class=author-note>|<div class='ad'>|<span hidden>|</span>|<b>|</b>|<ruby>|<rt>|</ruby>|<pre>|\n|　| |<template>|\
    <select onchange=\"location='/b/'+this.value\">|<option value=2>|<option value='/b/7/3' selected>|</select>|<title>|</title>|<img src=a.png>|\
    <a href=1.html>|<a href=2.html>|<a href='5_2.html'>|<a href='?page=2'>|<a href='?page=4294967295'>|<a href=#f>|<p id=f>|<a href=javascript:;>|</a>|</a>|\
    第1章|第九千万万万万万万章|Chapter 2|1|2|下一页|下一章|目录|最新章节|作者：|Author|by |Notes|第一卷|共 9 章|(1/2)|（本章完）|ｗｗｗ.inkwell.com|。|\
    <Fire|<|>|\"|=|<!--|-->|<script>|</script>|<style>.ad{display:none}|</style>|&#0;|\u{8}|\u{e000}|𝐚|2024-01-02|<span class=footnote>|<base href=//x/>";

fn rounds() -> u64 {
    std::env::var("FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap())
}

fn soup(random: &mut Rng) -> String {
    let pieces: Vec<&str> = PIECES.split('|').chain([EN[0], ZH[0], JA[0]]).collect();
    // A page made of few kinds of piece repeats them, and so has lists and texts.
    let kinds = random.usize(4..40);
    let chosen = random.choose_multiple(pieces, kinds);
    (0..random.usize(..120)).map(|_| chosen[random.usize(..chosen.len())]).collect()
}

fn read_every_way(rules: &Rules, html: &str) {
    let address = url("https://inkwell.example/b/7/5.html");
    let book = rules.read_book(page(&address, html));
    assert!(book.list.chapters.iter().all(|chapter| chapter.url.scheme().starts_with("http")), "{html}");
    let is_silent = book.list.chapters.is_empty() && book.list.more == More::No && book.layout == Default::default();
    assert!(!is_silent || book.report.blocker().is_some(), "{html}");

    let chapter = rules.read_chapter(page(&address, html), Listed::default());
    assert!(!chapter.document.is_empty() || chapter.report.blocker().is_some(), "{html}");
    assert!(!chapter.document.text().contains(|c: char| c.is_control() && !c.is_whitespace()), "{html}");
    let stored = serde_json::to_string(&chapter.document).unwrap();
    assert_eq!(serde_json::from_str::<Document>(&stored).unwrap(), chapter.document);
}

#[test]
fn any_page_gives_a_clean_result_or_a_problem() {
    for seed in 0..rounds() {
        let html = soup(&mut Rng::with_seed(seed));
        assert!(std::panic::catch_unwind(|| read_every_way(&Rules::builtin(), &html)).is_ok(), "seed {seed}: {html}");
    }
}

#[test]
fn a_mangled_rule_works_or_is_refused_with_a_line() {
    let rules = [
        include_str!("../../rules/kakuyomu.toml"),
        include_str!("../../rules/madara.toml"),
        include_str!("../../rules/scribblehub.toml"),
    ];
    for seed in 0..rounds() / 2 {
        let mut random = Rng::with_seed(seed);
        let rule = rules[random.usize(..rules.len())]
            .replace("kakuyomu.jp", "inkwell.example")
            .replace("scribblehub.com", "inkwell.example");
        let mut bytes = rule.into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes.splice(at..=at, random.choose_multiple(*b"{}[]()*.@|\"'\n=a\xff", seed as usize % 3));
        }
        let lines = bytes.split(|byte| *byte == b'\n').count();
        let rules = Rules::with_user_files([("a.toml".to_owned(), bytes)]);
        assert!(rules.errors().iter().all(|error| (1..=lines).contains(&error.line)), "seed {seed}");
        rules.book_key(&url("https://inkwell.example/works/1/episodes/2"));
        read_every_way(&rules, &soup(&mut random));
    }
}
