//! Markdown, with GitHub's tables and footnotes, and HTML for what it lacks.

use std::fmt::{self, Write as _};
use std::io::Write;

use document::{Block, Cell, Document, Inline, Style};

use super::{Book, Source, xhtml};
use crate::Result;

pub(super) fn write(source: &Source, mut out: impl Write) -> Result<()> {
    let (novel, labels) = (&source.book.novel, source.book.labels);
    writeln!(out, "# {}\n", escape(&novel.title))?;
    novel.author.iter().try_for_each(|author| writeln!(out, "{}\n", escape(author)))?;
    writeln!(out, "{}: [{}]({})\n", labels.source, escape(&novel.url), destination(&novel.url))?;
    novel
        .synopsis
        .iter()
        .flat_map(|text| text.lines())
        .try_for_each(|line| writeln!(out, "{}\n", escape(line.trim())))?;
    source.chapters(chapter, |text| Ok(out.write_all(text.as_bytes())?))
}

fn chapter(book: &Book, index: usize, document: Option<&Document>) -> Result<String> {
    let (chapter, mut out) = (&book.chapters[index], String::new());
    if let Some(volume) = book.volume_at(index) {
        writeln!(out, "## {}\n", escape(volume))?;
    }
    writeln!(out, "{} {}\n", if chapter.volume.is_some() { "###" } else { "##" }, escape(&chapter.title))?;
    if let Some(remark) = book.remark(chapter, document.is_some()) {
        writeln!(out, "{}\n", escape(&remark))?;
    }
    let Some(document) = document else { return Ok(out) };
    let story = Story { serial: chapter.serial };
    let notes = |notes: &[Block]| {
        let text = (!notes.is_empty()).then(|| story.blocks(notes)).transpose()?;
        Ok::<_, fmt::Error>(
            text.map(|text| format!("> **{}**\n>\n> {}\n\n", book.labels.note, text.trim_end().replace('\n', "\n> "))),
        )
    };
    out.extend(
        [notes(&document.notes_before)?, Some(story.blocks(&document.body)?), notes(&document.notes_after)?]
            .into_iter()
            .flatten(),
    );
    for (note, number) in document.footnotes.iter().zip(1..) {
        writeln!(out, "[^{}-{number}]: {}\n", chapter.serial, story.line(note)?)?;
    }
    Ok(out)
}

/// Footnotes are named after their chapter, since the book is one file.
struct Story {
    serial: i64,
}

impl Story {
    fn blocks(&self, blocks: &[Block]) -> std::result::Result<String, fmt::Error> {
        let mut out = String::new();
        for block in blocks {
            match block {
                Block::Paragraph(line) => writeln!(out, "{}\n", self.line(line)?.trim_start()),
                Block::SceneBreak => writeln!(out, "* * *\n"),
                Block::Heading(line) => writeln!(out, "#### {}\n", self.line(line)?),
                Block::Quote(line) => writeln!(out, "> {}\n", self.line(line)?.trim_start()),
                Block::Table(rows) => self.table(&mut out, rows),
            }?;
        }
        Ok(out)
    }

    /// Markdown takes the first row as the head, and drops cells that it has no column for.
    fn table(&self, out: &mut String, rows: &[Vec<Cell>]) -> fmt::Result {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        for (index, row) in rows.iter().enumerate() {
            row.iter().try_for_each(|cell| write!(out, "| {} ", self.line(&cell.content)?))?;
            match index {
                0 => writeln!(out, "{}|\n{}|", "| ".repeat(width - row.len()), "| --- ".repeat(width)),
                _ => writeln!(out, "|"),
            }?;
        }
        writeln!(out)
    }

    fn line(&self, inlines: &[Inline]) -> std::result::Result<String, fmt::Error> {
        let mut out = String::new();
        for (index, inline) in inlines.iter().enumerate() {
            match inline {
                Inline::Text(text) => out.write_str(&escape(text)),
                Inline::LineBreak => out.write_str("<br>"),
                Inline::Styled(text, style) => match stars(&out, text, *style, inlines.get(index + 1)) {
                    Some(stars) => write!(out, "{stars}{}{stars}", escape(text)),
                    None => xhtml::styled(&mut out, escape(text), *style),
                },
                Inline::Ruby { base, reading } => xhtml::ruby(&mut out, escape(base), escape(reading)),
                Inline::Image(image) => write!(out, "![{}]({})", escape(&image.alt), destination(&image.url)),
                Inline::FootnoteRef(note) => write!(out, "[^{}-{}]", self.serial, note.saturating_add(1)),
            }?;
        }
        Ok(out)
    }
}

/// Markdown's own marks for a style, where they are sure to work: next to letters, and not next to other marks.
fn stars(before: &str, text: &str, style: Style, next: Option<&Inline>) -> Option<&'static str> {
    let clear = !before.ends_with('*') && !matches!(next, Some(Inline::Styled(..)));
    let lettered = text.starts_with(char::is_alphanumeric) && text.ends_with(char::is_alphanumeric);
    let marks = [(Style::ITALIC, "*"), (Style::BOLD, "**"), (Style::ITALIC | Style::BOLD, "***")];
    marks.into_iter().find(|(kind, _)| *kind == style && clear && lettered).map(|(_, stars)| stars)
}

fn destination(url: &str) -> String {
    format!(
        "<{}>",
        url.replace('<', "%3C")
            .replace('>', "%3E")
            .replace('\\', "%5C")
            .replace('|', "%7C")
            .replace(char::is_control, "")
    )
}

/// Text that Markdown shows as it is, also at the start of a line.
fn escape(text: &str) -> String {
    let list_mark = text.find(|character: char| !character.is_ascii_digit() && character != ' ');
    let mut out = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '#' | '|' | '~' => out.extend(['\\', character]),
            '-' | '+' | '=' | '.' | ')' | '(' | ':' if Some(at) == list_mark => out.extend(['\\', character]),
            _ if character.is_control() => out.push(' '),
            _ => out.push(character),
        }
    }
    out
}
