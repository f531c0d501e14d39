//! A plain made-up book, whose pages a test replaces with markup of its own.

use testsite::{Language, Site, paragraphs};

use super::Setup;

/// The paragraphs of a made-up chapter.
pub fn story(chapter: u64) -> Vec<String> {
    paragraphs(Language::English, chapter, 6)
}

pub fn marked_up(lines: &[String]) -> String {
    lines.iter().map(|line| format!("<p>{line}</p>")).collect()
}

/// A chapter's page around this text.
pub fn chapter_page(number: u64, text: &str) -> String {
    format!(
        r#"<title>Chapter {number}</title><h1>Chapter {number}</h1><div id="text">{text}</div><a href="/salt/">Contents</a>"#
    )
}

/// Serves a book at `/salt/` whose chapters are `/salt/1` and so on, and returns its URL.
pub fn serve_book(site: &Site, chapters: u64) -> String {
    let rows: String = (1..=chapters).map(|n| format!(r#"<li><a href="/salt/{n}">Chapter {n}</a></li>"#)).collect();
    site.page("/salt/", format!("<title>Salt Road</title><h1>Salt Road</h1><p>by Oda Marsh</p><ol>{rows}</ol>"));
    (1..=chapters).for_each(|n| site.page(&format!("/salt/{n}"), chapter_page(n, &marked_up(&story(n)))));
    site.url("/salt/")
}

/// An installation that gives up on a page at its first failure.
pub fn impatient() -> Setup {
    let mut setup = Setup::embedded();
    setup.configure("[sync]\nretries = []");
    setup
}

#[track_caller]
pub fn assert_in_order(text: &str, pieces: impl IntoIterator<Item = impl AsRef<str>>) {
    let mut rest = text;
    for piece in pieces {
        let piece = piece.as_ref();
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is missing or out of order in {text}")).1;
    }
}
