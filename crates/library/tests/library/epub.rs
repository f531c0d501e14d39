//! EPUBs, as EPUBCheck and a reading app see them.

use std::process::Command;

use document::{Block, Cell, Document, Image, Inline, Style};
use image::ImageFormat;
use jobline_sql::testing::TestDb;
use library::{ExportOptions, GapKind, NovelId};

use crate::shelf::{Shelf, Site, page, part, picture};

on_both_databases!(new_chapters_leave_the_old_pages_as_they_were);

const AWKWARD: &str = "<b>Tom & \"Jerry\"</b>\u{a0}\u{8}\u{ffff}]]>";

/// A book with every kind of content, and of text that could be taken for markup.
pub async fn rich_book(shelf: &Shelf, language: &str) -> NovelId {
    let text = |text: &str| Inline::Text(text.into());
    let image =
        |name: &str| Inline::Image(Image { url: format!("http://books.test/{name}"), alt: format!("a \"{name}\"") });
    let cell = |content: &str, header| Cell { content: vec![text(content)], header };
    let ruby = Inline::Ruby { base: "灯".into(), reading: "ひ".into() };
    let body = vec![
        Block::paragraph(AWKWARD),
        Block::Paragraph(vec![ruby, Inline::LineBreak, Inline::Styled("gone".into(), Style::STRIKE | Style::DOTS)]),
        Block::Paragraph(vec![
            Inline::Styled("Loud".into(), Style::BOLD),
            Inline::FootnoteRef(0),
            Inline::FootnoteRef(7),
        ]),
        Block::SceneBreak,
        Block::Heading(vec![text("Later")]),
        Block::Quote(vec![text("1. 头发")]),
        Block::Table(vec![vec![cell("HP", true)], vec![cell("10", false), cell("a|b", false)]]),
        Block::Paragraph(vec![image("map")]),
        Block::Paragraph(vec![image("lost"), image("map"), image("moving")]),
    ];
    let mut site = Site::new(6);
    let (notes_after, footnotes) = (vec![Block::paragraph("Thanks!")], vec![vec![text("A lamp.")]]);
    site.pages[0].served = Ok(Document { body, notes_after, footnotes, ..Document::default() });
    (site.pages[0].name, site.pages[1].name, site.pages[2].served) = (AWKWARD.into(), " ".into(), Err(GapKind::Locked));
    for (index, volume) in [(1, "One & only"), (2, "One & only"), (4, "Two"), (5, "Two")] {
        site.pages[index].volume = Some(volume.into());
    }
    (site.info.language, site.info.synopsis) = (language.into(), Some(format!("{AWKWARD}\nMore.")));
    (site.address, site.info.cover_url) =
        (format!("http://books.test/?a=1&b={language}"), Some("http://books.test/cover".into()));
    let novel = shelf.sync(&site).await.novel;
    for (name, format) in [
        ("cover", ImageFormat::Jpeg),
        ("map", ImageFormat::WebP),
        ("moving", ImageFormat::Gif),
        ("unused", ImageFormat::Png),
    ] {
        shelf.store_image(novel, &format!("http://books.test/{name}"), picture(format, 1)).await.unwrap();
    }
    site.pages.remove(4);
    shelf.sync(&site).await;
    novel
}

fn assert_passes_epubcheck(epub: &[u8]) {
    let file = tempfile::Builder::new().suffix(".epub").tempfile().unwrap();
    std::fs::write(&file, epub).unwrap();
    let mut check = Command::new("java");
    check.args(["-XX:TieredStopAtLevel=1", "-jar", "/usr/share/java/epubcheck.jar", "--failonwarnings"]);
    let output = check.arg(file.path()).output().expect("Debian's epubcheck is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn a_book_with_everything_passes_epubcheck() {
    let shelf = Shelf::on(TestDb::sqlite().await).await;
    let epub = shelf.export(rich_book(&shelf, "en").await, ExportOptions::default()).await;
    assert_passes_epubcheck(&epub);
    for (name, pieces) in [
        (
            "package.opf",
            &[
                "<dc:language>en<",
                "<dc:creator>Grey Heron<",
                "<dc:source>http://books.test/?a=1&amp;b",
                "\"cover-image\"",
                "image/png",
            ][..],
        ),
        ("nav.xhtml", &["One &amp; only</a><ol>\n<li><a href=\"chapter-00002.xhtml\">2</a></li>"]),
        (
            "chapter-00001.xhtml",
            &[
                "<p>&lt;b&gt;Tom &amp; ",
                "<rt>ひ</rt>",
                "<br/>",
                "<hr/>",
                "<th>HP</th>",
                "Thanks!",
                "<img ",
                "[Picture: a &quot;lost",
            ],
        ),
        ("chapter-00003.xhtml", &["This chapter is missing: it is locked"]),
        ("chapter-00005.xhtml", &["Removed at the source"]),
    ] {
        let text = part(&epub, name);
        pieces.iter().for_each(|piece| assert!(text.contains(piece), "{name} lacks {piece}:\n{text}"));
    }
}

#[tokio::test]
async fn a_vertical_part_without_notes_passes_epubcheck() {
    let shelf = Shelf::on(TestDb::sqlite().await).await;
    let options = ExportOptions { vertical: true, without_notes: true, last: Some(3), ..ExportOptions::default() };
    let epub = shelf.export(rich_book(&shelf, "ja").await, options).await;
    assert_passes_epubcheck(&epub);
    assert!(part(&epub, "package.opf").contains("page-progression-direction=\"rtl\""));
    assert!(
        part(&epub, "style.css").contains("writing-mode: vertical-rl") && part(&epub, "nav.xhtml").contains("目次")
    );
    assert!(!part(&epub, "chapter-00001.xhtml").contains("Thanks!"));
}

#[tokio::test]
async fn the_same_content_gives_the_same_bytes_in_any_library() {
    let mut epubs = Vec::new();
    for test_db in TestDb::both().await {
        let shelf = Shelf::on(test_db).await;
        if epubs.is_empty() {
            shelf.sync(&Site::new(3)).await;
            shelf.advance_clock(std::time::Duration::from_secs(1_000_000));
        }
        epubs.push(shelf.export(rich_book(&shelf, "en").await, ExportOptions::default()).await);
    }
    assert!(epubs[0] == epubs[1]);
}

async fn new_chapters_leave_the_old_pages_as_they_were(shelf: Shelf) {
    let mut site = Site::new(4);
    let before = shelf.export(shelf.sync(&site).await.novel, ExportOptions::default()).await;
    site.pages.extend((5..=9).map(page));
    let after = shelf.export(shelf.sync(&site).await.novel, ExportOptions::default()).await;
    let kept = |epub| {
        let package = part(epub, "package.opf");
        package.lines().filter(|line| line.contains("<itemref") || line.contains("<dc:identifier")).collect::<String>()
    };
    assert!(kept(&after).starts_with(&kept(&before)) && kept(&after).ends_with("chapter-00009\"/>"));
    assert_eq!(part(&before, "chapter-00004.xhtml"), part(&after, "chapter-00004.xhtml"));
}
