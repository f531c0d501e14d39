//! Extraction on made-up pages, marked up in the many ways that real sites are.

mod addresses;
mod books;
mod chapters;
mod documents;
mod fuzz;
mod gates;
mod limits;
mod lists;
mod paging;
mod rules;
mod sites;
mod whole_book;

use sources::{BookPage, ChapterPage, Listed, More, Page, ProblemKind, Report, Rules};
use url::Url;

const EN: [&str; 4] = [
    "The ferry left before dawn, and Oda was the only one aboard who did not know where it was going.",
    "“You can still swim back,” said the pilot, without turning from the wheel or slowing the engine.",
    "She counted the lamps along the shore until the fog took them, one after another, and then the shore.",
    "By noon the water had turned the colour of slate, and nobody had spoken for the better part of an hour.",
];
const ZH: [&str; 4] = [
    "天还没亮，渡船就离了岸，船上只有阿棠不知道它要开去哪里，也没有人打算告诉她。",
    "“现在游回去还来得及。”舵手头也不回地说，手里的烟斗明明灭灭。",
    "她数着岸边的灯，一盏接着一盏，直到雾气把它们连同河岸一起吞没。",
    "到了正午，河水变成了青灰色，已经有大半个时辰没有人开口说话了。",
];
const JA: [&str; 4] = [
    "夜明け前に渡し船は岸を離れ、行き先を知らないのは澪ひとりだけだった。",
    "「今ならまだ泳いで戻れるぞ」と、舵取りは振り向きもせずに言った。",
    "岸の灯をひとつずつ数えているうちに、霧がすべてを呑み込んでしまった。",
    "昼になると水は鉛色に変わり、もう長いこと誰も口をきいていなかった。",
];

fn url(text: &str) -> Url {
    text.parse().unwrap()
}

fn page<'a>(url: &'a Url, html: &'a str) -> Page<'a> {
    Page { url, content_type: "text/html; charset=utf-8", body: html.as_bytes() }
}

fn book(address: &str, html: &str) -> BookPage {
    Rules::builtin().read_book(page(&url(address), html))
}

fn chapter(address: &str, html: &str) -> ChapterPage {
    Rules::builtin().read_chapter(page(&url(address), html), Listed::default())
}

/// The template once for each number, which stands in for `#N`.
fn each(numbers: impl IntoIterator<Item = usize>, template: &str) -> String {
    numbers.into_iter().map(|number| template.replace("#N", &number.to_string())).collect()
}

fn paragraphs(lines: &[&str]) -> String {
    lines.iter().map(|line| format!("<p>{line}</p>")).collect()
}

fn titles(book: &BookPage) -> Vec<&str> {
    book.list.chapters.iter().map(|chapter| &*chapter.title).collect()
}

fn kinds(report: &Report) -> Vec<ProblemKind> {
    report.problems.iter().map(|problem| problem.kind).collect()
}

/// Where the list goes on, as paths with their queries.
fn more(more: &More) -> Vec<&str> {
    let requests = match more {
        More::Pages(requests) => &requests[..],
        More::Instead(request) => std::slice::from_ref(request),
        More::No | More::Unreachable => &[],
    };
    requests.iter().map(|request| &request.url[url::Position::BeforePath..]).collect()
}

/// Runs every case before it fails, and names each that went wrong.
#[track_caller]
fn assert_all<T: PartialEq + std::fmt::Debug>(cases: impl IntoIterator<Item = (&'static str, T, T)>) {
    let wrong = cases.into_iter().filter(|(_, got, wanted)| got != wanted);
    let wrong: Vec<_> =
        wrong.map(|(name, got, wanted)| format!("{name}:\n   got {got:?}\nwanted {wanted:?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
