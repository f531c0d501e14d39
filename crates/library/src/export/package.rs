//! The parts of an EPUB that describe the rest: its metadata and its tables of contents.

use std::fmt::Write;

use super::Book;
use super::xhtml::{self, Xml};
use crate::{Chapter, Result};

pub(super) const CONTAINER: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="EPUB/package.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>
"#;
/// EPUB demands a date, and a true one would give the same content other bytes.
const MODIFIED: &str = "2000-01-01T00:00:00Z";
const PAGE: &str = "application/xhtml+xml";

/// A picture in the EPUB.
pub(super) struct Item {
    pub path: String,
    pub media_type: String,
}

/// The book's language if it is a well-formed tag, else "undetermined".
pub(super) fn language(book: &Book) -> &str {
    let fits = |(index, part): (usize, &str)| match index {
        0 => (2..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphabetic()),
        _ => (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric()),
    };
    Some(book.novel.language.as_str()).filter(|tag| tag.split('-').enumerate().all(fits)).unwrap_or("und")
}

/// The name of a chapter's page. It never changes, since readers keep their place by it.
pub(super) fn chapter_name(chapter: &Chapter) -> String {
    format!("chapter-{:05}", chapter.serial)
}

pub(super) fn package(book: &Book, cover: Option<&Item>, images: &[Item]) -> Result<String> {
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <package xmlns=\"http://www.idpf.org/2007/opf\" version=\"3.0\" unique-identifier=\"uid\" xml:lang=\"{}\">\n",
        language(book)
    );
    metadata(&mut out, book, cover.is_some())?;
    out += "<manifest>\n";
    let mut item = |id: &str, path: &str, media_type: &str, more: &str| {
        writeln!(out, "<item id=\"{id}\" href=\"{path}\" media-type=\"{media_type}\"{more}/>")
    };
    item("nav", "nav.xhtml", PAGE, " properties=\"nav\"")?;
    item("ncx", "toc.ncx", "application/x-dtbncx+xml", "")?;
    item("style", "style.css", "text/css", "")?;
    if let Some(cover) = cover {
        item("cover-image", &cover.path, &cover.media_type, " properties=\"cover-image\"")?;
    }
    let front = cover.map(|_| "cover").into_iter().chain(["title"]).map(String::from);
    let pages = front.chain(book.chapters.iter().map(chapter_name));
    pages.clone().try_for_each(|name| item(&name, &format!("{name}.xhtml"), PAGE, ""))?;
    images
        .iter()
        .zip(1..)
        .try_for_each(|(image, n)| item(&format!("image-{n}"), &image.path, &image.media_type, ""))?;
    let direction = if book.options.vertical { " page-progression-direction=\"rtl\"" } else { "" };
    writeln!(out, "</manifest>\n<spine toc=\"ncx\"{direction}>")?;
    pages.into_iter().try_for_each(|name| writeln!(out, "<itemref idref=\"{name}\"/>"))?;
    Ok(out + "</spine>\n</package>\n")
}

fn metadata(out: &mut String, book: &Book, has_cover: bool) -> Result<()> {
    let novel = &book.novel;
    *out += "<metadata xmlns:dc=\"http://purl.org/dc/elements/1.1/\">\n";
    writeln!(out, "<dc:identifier id=\"uid\">urn:uuid:{}</dc:identifier>", Xml(&novel.uid))?;
    let (author, synopsis) = (novel.author.as_deref(), novel.synopsis.as_deref());
    let always = [("title", novel.title.as_str()), ("language", language(book)), ("source", &novel.url)];
    for (name, value) in always.into_iter().chain(author.map(|name| ("creator", name))) {
        writeln!(out, "<dc:{name}>{}</dc:{name}>", Xml(value))?;
    }
    if let Some(synopsis) = synopsis {
        // Library programs show this field as HTML, so an angle bracket must survive a second reading.
        writeln!(out, "<dc:description>{}</dc:description>", Xml(&synopsis.replace('<', "&lt;")))?;
    }
    writeln!(out, "<meta property=\"dcterms:modified\">{MODIFIED}</meta>")?;
    if has_cover {
        *out += "<meta name=\"cover\" content=\"cover-image\"/>\n";
    }
    if book.options.vertical {
        *out += "<meta name=\"primary-writing-mode\" content=\"vertical-rl\"/>\n";
    }
    *out += "</metadata>\n";
    Ok(())
}

/// Writes the tree of volumes and chapters. `open` begins an entry, given its page's name and its title.
fn outline(
    out: &mut String,
    book: &Book,
    open: fn(&mut String, &str, &str, bool) -> std::fmt::Result,
    closings: [&str; 2],
) -> std::fmt::Result {
    for volume in book.volumes() {
        if let Some(heading) = &volume[0].volume {
            open(out, &chapter_name(&volume[0]), heading, true)?;
        }
        for chapter in volume {
            open(out, &chapter_name(chapter), &chapter.title, false)?;
            *out += closings[0];
        }
        if volume[0].volume.is_some() {
            *out += closings[1];
        }
    }
    Ok(())
}

pub(super) fn navigation(book: &Book) -> Result<String> {
    xhtml::page(book, book.labels.contents, |out| {
        writeln!(out, "<nav epub:type=\"toc\" id=\"toc\"><h1>{}</h1>\n<ol>", book.labels.contents)?;
        let open = |out: &mut String, name: &str, title: &str, is_volume| {
            write!(out, "<li><a href=\"{name}.xhtml\">{}</a>{}", Xml(title), if is_volume { "<ol>\n" } else { "" })
        };
        outline(out, book, open, ["</li>\n", "</ol></li>\n"])?;
        out.write_str("</ol></nav>\n")
    })
}

/// The contents again, for readers that know only EPUB 2.
pub(super) fn ncx(book: &Book) -> Result<String> {
    let mut out = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<ncx xmlns=\"http://www.daisy.org/z3986/2005/ncx/\" version=\"2005-1\">\n\
         <head><meta name=\"dtb:uid\" content=\"urn:uuid:{}\"/></head>\n<docTitle><text>{}</text></docTitle>\n<navMap>\n",
        Xml(&book.novel.uid),
        Xml(&book.novel.title)
    );
    let open = |out: &mut String, name: &str, title: &str, is_volume| {
        let (prefix, title) = (if is_volume { "volume-" } else { "" }, Xml(title));
        write!(
            out,
            "<navPoint id=\"{prefix}{name}\"><navLabel><text>{title}</text></navLabel><content src=\"{name}.xhtml\"/>"
        )
    };
    outline(&mut out, book, open, ["</navPoint>\n"; 2])?;
    Ok(out + "</navMap>\n</ncx>\n")
}
