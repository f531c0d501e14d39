//! Documents as XHTML. All text goes through [`Xml`], so none of it can become markup.

use std::fmt::{self, Display, Write};

use document::{Block, Document, Inline, Style};
use xxhash_rust::xxh3::xxh3_64;

use super::Book;
use super::labels::Labels;
use crate::Result;

const STYLES: [(Style, &str, &str); 7] = [
    (Style::BOLD, "<strong>", "</strong>"),
    (Style::ITALIC, "<em>", "</em>"),
    (Style::UNDERLINE, "<u>", "</u>"),
    (Style::STRIKE, "<s>", "</s>"),
    (Style::SUPERSCRIPT, "<sup>", "</sup>"),
    (Style::SUBSCRIPT, "<sub>", "</sub>"),
    (Style::DOTS, "<span class=\"dots\">", "</span>"),
];

/// Shows text as the content of an XML element or attribute, without the characters that XML forbids.
pub struct Xml<'a>(pub &'a str);

impl Display for Xml<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (text, mut done) = (self.0, 0);
        let suspect = |byte: u8| matches!(byte, 0..0x20 | b'<' | b'>' | b'&' | b'"' | 0xef);
        // Most text needs nothing, and this check is the faster for not stopping early.
        if !text.bytes().fold(false, |found, byte| found | suspect(byte)) {
            return out.write_str(text);
        }
        for (at, _) in text.bytes().enumerate().filter(|(_, byte)| suspect(*byte)) {
            let (length, replacement) = match text.as_bytes()[at..] {
                [b'<', ..] => (1, "&lt;"),
                [b'>', ..] => (1, "&gt;"),
                [b'&', ..] => (1, "&amp;"),
                [b'"', ..] => (1, "&quot;"),
                [0xef, 0xbf, 0xbe | 0xbf, ..] => (3, ""),
                [0xef | b'\t' | b'\n', ..] => continue,
                _ => (1, ""),
            };
            out.write_str(&text[done..at])?;
            out.write_str(replacement)?;
            done = at + length;
        }
        out.write_str(&text[done..])
    }
}

/// A whole page around `body`.
pub(super) fn page(book: &Book, title: &str, body: impl FnOnce(&mut String) -> fmt::Result) -> Result<String> {
    let (mut out, language) = (String::new(), super::package::language(book));
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE html>\n<html xmlns=\"http://www.w3.org/1999/xhtml\" \
         xmlns:epub=\"http://www.idpf.org/2007/ops\" lang=\"{language}\" xml:lang=\"{language}\">\n\
         <head><title>{}</title><link rel=\"stylesheet\" type=\"text/css\" href=\"style.css\"/></head>\n<body>",
        Xml(title)
    )?;
    body(&mut out)?;
    Ok(out + "</body>\n</html>\n")
}

/// The page of the chapter at `index`.
pub(super) fn chapter(book: &Book, index: usize, document: Option<&Document>) -> Result<String> {
    let chapter = &book.chapters[index];
    page(book, &chapter.title, |out| {
        if let Some(volume) = book.volume_at(index) {
            writeln!(out, "<p class=\"volume\">{}</p>", Xml(volume))?;
        }
        writeln!(out, "<h1>{}</h1>", Xml(&chapter.title))?;
        if let Some(remark) = book.remark(chapter, document.is_some()) {
            writeln!(out, "<p class=\"remark\">{}</p>", Xml(&remark))?;
        }
        let locate = &|url: &str| book.images.get(url).map(|media_type| image_path(url, media_type));
        document.map_or(Ok(()), |document| Story { labels: book.labels, locate, document, out }.write())
    })
}

/// A document as markup for a web page, as an EPUB shows it. `locate` gives the address of a picture by its URL;
/// one that has none is named in words. The classes are `note`, `label`, `footnote`, `picture` and `dots`.
pub fn html(document: &Document, language: &str, locate: &dyn Fn(&str) -> Option<String>) -> String {
    let mut out = String::new();
    // Writing to a string cannot fail.
    let _ = Story { labels: Labels::of(language), locate, document, out: &mut out }.write();
    out
}

/// Where a stored picture is in the EPUB.
pub(super) fn image_path(url: &str, media_type: &str) -> String {
    format!("images/{:016x}.{}", xxh3_64(url.as_bytes()), if media_type == "image/png" { "png" } else { "jpg" })
}

struct Story<'a> {
    labels: &'a Labels,
    locate: &'a dyn Fn(&str) -> Option<String>,
    document: &'a Document,
    out: &'a mut String,
}

impl Story<'_> {
    fn write(&mut self) -> fmt::Result {
        let document = self.document;
        self.notes(&document.notes_before)?;
        document.body.iter().try_for_each(|block| self.block(block))?;
        self.notes(&document.notes_after)?;
        for (note, number) in document.footnotes.iter().zip(1..) {
            let opening = format!("<aside epub:type=\"footnote\" class=\"footnote\" id=\"n{number}\"><p>{number}. ");
            self.line(&opening, note, "</p></aside>\n")?;
        }
        Ok(())
    }

    fn notes(&mut self, notes: &[Block]) -> fmt::Result {
        if !notes.is_empty() {
            writeln!(self.out, "<div class=\"note\"><p class=\"label\">{}</p>", self.labels.note)?;
            notes.iter().try_for_each(|block| self.block(block))?;
            self.out.push_str("</div>\n");
        }
        Ok(())
    }

    fn block(&mut self, block: &Block) -> fmt::Result {
        match block {
            Block::Paragraph(line) if matches!(line[..], [Inline::Image(_)]) => {
                self.line("<p class=\"picture\">", line, "</p>\n")
            }
            Block::Paragraph(line) => self.line("<p>", line, "</p>\n"),
            Block::SceneBreak => self.out.write_str("<hr/>\n"),
            Block::Heading(line) => self.line("<h2>", line, "</h2>\n"),
            Block::Quote(line) => self.line("<blockquote><p>", line, "</p></blockquote>\n"),
            Block::Table(rows) => {
                self.out.push_str("<table>\n");
                for row in rows {
                    self.out.push_str("<tr>");
                    for cell in row {
                        let (opening, closing) = if cell.header { ("<th>", "</th>") } else { ("<td>", "</td>") };
                        self.line(opening, &cell.content, closing)?;
                    }
                    self.out.push_str("</tr>\n");
                }
                self.out.write_str("</table>\n")
            }
        }
    }

    fn line(&mut self, opening: &str, line: &[Inline], closing: &str) -> fmt::Result {
        self.out.push_str(opening);
        line.iter().try_for_each(|inline| self.inline(inline))?;
        self.out.write_str(closing)
    }

    fn inline(&mut self, inline: &Inline) -> fmt::Result {
        let out = &mut *self.out;
        match inline {
            Inline::Text(text) => write!(out, "{}", Xml(text)),
            Inline::LineBreak => out.write_str("<br/>"),
            Inline::Styled(text, style) => styled(out, Xml(text), *style),
            Inline::Ruby { base, reading } => ruby(out, Xml(base), Xml(reading)),
            Inline::Image(image) => match (self.locate)(&image.url) {
                Some(address) => write!(out, "<img src=\"{}\" alt=\"{}\"/>", Xml(&address), Xml(&image.alt)),
                None => write!(out, "{}", Xml(&self.labels.picture(&image.alt))),
            },
            Inline::FootnoteRef(index) if *index < self.document.footnotes.len() => {
                write!(out, "<sup><a epub:type=\"noteref\" href=\"#n{0}\">{0}</a></sup>", index + 1)
            }
            Inline::FootnoteRef(_) => Ok(()),
        }
    }
}

/// Puts escaped text in the tags of a style.
pub(super) fn styled(out: &mut String, text: impl Display, style: Style) -> fmt::Result {
    let tags = || STYLES.iter().filter(|(kind, ..)| style.contains(*kind));
    out.extend(tags().map(|(_, opening, _)| *opening));
    write!(out, "{text}")?;
    out.extend(tags().rev().map(|(.., closing)| *closing));
    Ok(())
}

/// Puts an escaped reading over escaped text.
pub(super) fn ruby(out: &mut String, base: impl Display, reading: impl Display) -> fmt::Result {
    write!(out, "<ruby>{base}<rp>(</rp><rt>{reading}</rt><rp>)</rp></ruby>")
}
