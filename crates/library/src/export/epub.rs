//! EPUB 3.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{Seek, Write};

use document::Document;
use zip::write::{PreparedZipFile, SimpleFileOptions};
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::package::{self, Item};
use super::xhtml::{self, Xml};
use super::{Book, Source};
use crate::{Picture, Result};

/// Higher levels take twice the time to save a twentieth of the size.
const LEVEL: i64 = 2;

fn entry(path: &str, content: &[u8], deflated: bool) -> Result<PreparedZipFile> {
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    let options = match deflated {
        true => options.compression_method(CompressionMethod::Deflated).compression_level(Some(LEVEL)),
        false => options.compression_method(CompressionMethod::Stored),
    };
    Ok(PreparedZipFile::from_data(path, options, content)?)
}

fn text(name: &str, content: &str) -> Result<PreparedZipFile> {
    entry(&format!("EPUB/{name}"), content.as_bytes(), true)
}

pub(super) fn write(source: &Source, out: impl Write + Seek) -> Result<()> {
    let (book, novel) = (&*source.book, source.book.novel.id);
    let mut zip = ZipWriter::new(out);
    zip.add_prepared_file(entry("mimetype", b"application/epub+zip", false)?)?;
    zip.add_prepared_file(entry("META-INF/container.xml", package::CONTAINER.as_bytes(), true)?)?;
    let vertical = if book.options.vertical { include_str!("vertical.css") } else { "" };
    zip.add_prepared_file(text("style.css", &[include_str!("style.css"), vertical].concat())?)?;
    let cover = source.runtime.block_on(source.library.cover(novel))?;
    let cover = cover.map(|cover| add_picture(&mut zip, "", cover)).transpose()?;
    if let Some(cover) = &cover {
        zip.add_prepared_file(text("cover.xhtml", &cover_page(book, cover)?)?)?;
    }
    zip.add_prepared_file(text("title.xhtml", &title_page(book)?)?)?;
    let mut shown = BTreeSet::new();
    source.chapters(chapter, |(page, urls)| {
        shown.extend(urls);
        Ok(zip.add_prepared_file(page)?)
    })?;
    let mut images = Vec::new();
    for url in shown {
        if let Some(picture) = source.runtime.block_on(source.library.image(novel, &url))? {
            images.push(add_picture(&mut zip, &url, picture)?);
        }
    }
    zip.add_prepared_file(text("nav.xhtml", &package::navigation(book)?)?)?;
    zip.add_prepared_file(text("toc.ncx", &package::ncx(book)?)?)?;
    zip.add_prepared_file(text("package.opf", &package::package(book, cover.as_ref(), &images)?)?)?;
    zip.finish()?;
    Ok(())
}

/// A chapter's page, and the URLs of the pictures that it shows.
fn chapter(book: &Book, index: usize, document: Option<&Document>) -> Result<(PreparedZipFile, Vec<String>)> {
    let name = package::chapter_name(&book.chapters[index]) + ".xhtml";
    let urls = document.into_iter().flat_map(Document::images).map(|image| &image.url);
    let urls = urls.filter(|url| book.images.contains_key(*url)).cloned().collect();
    Ok((text(&name, &xhtml::chapter(book, index, document)?)?, urls))
}

fn add_picture(zip: &mut ZipWriter<impl Write + Seek>, url: &str, picture: Picture) -> Result<Item> {
    let path = xhtml::image_path(url, &picture.media_type);
    zip.add_prepared_file(entry(&format!("EPUB/{path}"), &picture.bytes, false)?)?;
    Ok(Item { path, media_type: picture.media_type })
}

fn cover_page(book: &Book, cover: &Item) -> Result<String> {
    let title = &book.novel.title;
    xhtml::page(book, title, |out| {
        writeln!(out, "<p class=\"picture\"><img src=\"{}\" alt=\"{}\"/></p>", cover.path, Xml(title))
    })
}

fn title_page(book: &Book) -> Result<String> {
    let novel = &book.novel;
    xhtml::page(book, &novel.title, |out| {
        writeln!(out, "<h1>{}</h1>", Xml(&novel.title))?;
        let source = format!("{}: {}", book.labels.source, novel.url);
        novel
            .author
            .iter()
            .chain([&source])
            .try_for_each(|line| writeln!(out, "<p class=\"credit\">{}</p>", Xml(line)))?;
        novel
            .synopsis
            .iter()
            .flat_map(|synopsis| synopsis.lines())
            .try_for_each(|line| writeln!(out, "<p>{}</p>", Xml(line)))
    })
}
