//! Plain text, which still shows readings, rows and breaks.

use std::io::Write;

use document::{Block, Document, Inline};

use super::labels::Labels;
use super::{Book, Source};
use crate::Result;

pub(super) fn write(source: &Source, mut out: impl Write) -> Result<()> {
    let (novel, labels) = (&source.book.novel, source.book.labels);
    let credit = format!("{}: {}", labels.source, novel.url);
    let front = [Some(&novel.title), novel.author.as_ref(), Some(&credit), novel.synopsis.as_ref()];
    writeln!(out, "{}", front.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n\n"))?;
    source.chapters(chapter, |text| Ok(write!(out, "\n\n{text}\n")?))
}

fn chapter(book: &Book, index: usize, document: Option<&Document>) -> Result<String> {
    let chapter = &book.chapters[index];
    let head = [
        book.volume_at(index).map(str::to_owned),
        Some(chapter.title.clone()),
        book.remark(chapter, document.is_some()),
    ];
    let story = document.map(|document| render(document, book.labels));
    Ok(head.into_iter().chain([story]).flatten().collect::<Vec<_>>().join("\n\n"))
}

/// A document as plain text, with its notes, readings and footnotes, as a TXT export shows it.
pub fn plain_text(document: &Document, language: &str) -> String {
    render(document, Labels::of(language))
}

fn render(document: &Document, labels: &Labels) -> String {
    let blocks = |blocks: &[Block]| blocks.iter().map(|each| block(each, labels)).collect::<Vec<_>>().join("\n\n");
    let notes = |notes: &[Block]| (!notes.is_empty()).then(|| format!("[{}]\n{}\n[/]", labels.note, blocks(notes)));
    let footnotes =
        document.footnotes.iter().zip(1..).map(|(note, number)| format!("[{number}] {}", line(note, labels)));
    let parts = [notes(&document.notes_before), Some(blocks(&document.body)), notes(&document.notes_after)];
    parts.into_iter().flatten().chain(footnotes).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Block, labels: &Labels) -> String {
    match block {
        Block::Paragraph(inlines) | Block::Heading(inlines) => line(inlines, labels),
        Block::Quote(inlines) => format!("> {}", line(inlines, labels).replace('\n', "\n> ")),
        Block::SceneBreak => "* * *".into(),
        Block::Table(rows) => {
            let cells = rows.iter().map(|row| row.iter().map(|cell| line(&cell.content, labels).replace('\n', " ")));
            cells.map(|row| row.collect::<Vec<_>>().join(" | ")).collect::<Vec<_>>().join("\n")
        }
    }
}

fn line(inlines: &[Inline], labels: &Labels) -> String {
    inlines.iter().fold(String::new(), |text, inline| match inline {
        Inline::Ruby { base, reading } => text + base + "（" + reading + "）",
        Inline::Image(image) => text + &labels.picture(&image.alt),
        Inline::FootnoteRef(index) => text + &format!("[{}]", index.saturating_add(1)),
        other => text + other.text(),
    })
}
