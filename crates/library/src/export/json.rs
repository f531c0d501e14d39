//! JSON, with one chapter a line.

use std::io::Write;

use document::Document;
use serde::Serialize;
use serde_json::json;

use super::{Book, Source};
use crate::{GapKind, Result};

#[derive(Serialize)]
struct Entry<'a> {
    position: i64,
    title: &'a str,
    volume: Option<&'a str>,
    url: &'a str,
    removed: bool,
    gap: Option<GapKind>,
    text: Option<String>,
    document: Option<&'a Document>,
}

pub(super) fn write(source: &Source, mut out: impl Write) -> Result<()> {
    let novel = &source.book.novel;
    let head = [
        ("identifier", json!(format!("urn:uuid:{}", novel.uid))),
        ("title", json!(novel.title)),
        ("author", json!(novel.author)),
        ("language", json!(novel.language)),
        ("url", json!(novel.url)),
        ("synopsis", json!(novel.synopsis)),
        ("finished", json!(novel.finished)),
    ];
    write!(out, "{{")?;
    head.iter().try_for_each(|(name, value)| write!(out, "\"{name}\":{value},"))?;
    write!(out, "\"chapters\":[")?;
    let mut separator = "";
    source.chapters(chapter, |line| Ok(write!(out, "{}\n{line}", std::mem::replace(&mut separator, ","))?))?;
    Ok(writeln!(out, "\n]}}")?)
}

fn chapter(book: &Book, index: usize, document: Option<&Document>) -> Result<String> {
    let chapter = &book.chapters[index];
    Ok(serde_json::to_string(&Entry {
        position: chapter.position,
        title: &chapter.title,
        volume: chapter.volume.as_deref(),
        url: &chapter.url,
        removed: chapter.removed,
        gap: document.is_none().then(|| chapter.gap.unwrap_or(GapKind::Pending)),
        text: document.map(Document::text),
        document,
    })?)
}
