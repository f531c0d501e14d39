//! The other formats, parts of books, and the export folder.

use std::fs::read_to_string;
use std::os::unix::fs::MetadataExt;

use library::{ExportOptions, ExportSettings, Format, Script};

use crate::epub::rich_book;
use crate::shelf::{Shelf, Site, page, part};

on_both_databases!(
    text_and_markdown_keep_readings_rows_and_breaks,
    chinese_is_converted_both_ways,
    a_book_is_cut_by_range_volume_or_count,
    the_export_folder_is_kept_current,
    a_kept_book_is_written_again_only_if_it_or_its_file_has_changed,
);

async fn text_and_markdown_keep_readings_rows_and_breaks(shelf: Shelf) {
    let novel = rich_book(&shelf, "en").await;
    for (format, pieces) in [
        (
            Format::Txt,
            &[
                "灯（ひ）\ngone",
                "\n* * *\n",
                "HP\n10 | a|b",
                "Loud[1]",
                "[1] A lamp.",
                "Thanks!",
                "it is locked",
                "\nTwo\n",
            ][..],
        ),
        (
            Format::Markdown,
            &[
                "\\<b\\>Tom \\& ",
                "<rt>ひ</rt>",
                "**Loud**[^1-1]",
                "> 1\\. 头发",
                "| HP | |\n| --- | --- |\n| 10 | a\\|b |",
                "\n## Two\n\n### Name 5",
            ],
        ),
    ] {
        let text =
            String::from_utf8(shelf.export(novel, ExportOptions { format, ..ExportOptions::default() }).await).unwrap();
        pieces.iter().for_each(|piece| assert!(text.contains(piece), "{piece} is not in:\n{text}"));
    }
}

async fn chinese_is_converted_both_ways(shelf: Shelf) {
    let as_script = |script| ExportOptions { script: Some(script), ..ExportOptions::default() };
    let novel = rich_book(&shelf, "zh-Hans").await;
    shelf.rename(novel, Some("鹽道與发现"), None).await.unwrap();
    let epub = shelf.export(novel, as_script(Script::Traditional)).await;
    assert!(part(&epub, "chapter-00001.xhtml").contains("頭髮"));
    assert!(part(&epub, "package.opf").contains("鹽道與發現</dc:title>\n<dc:language>zh-Hant<"));
    assert!(part(&shelf.export(novel, as_script(Script::Simplified)).await, "package.opf").contains("盐道与发现"));
    let japanese = shelf.export_download(rich_book(&shelf, "ja").await, &as_script(Script::Simplified)).await;
    assert!(japanese.unwrap_err().to_string().contains("only Chinese"));
}

async fn a_book_is_cut_by_range_volume_or_count(shelf: Shelf) {
    let (novel, folder) = (rich_book(&shelf, "en").await, tempfile::tempdir().unwrap());
    for (range, split, expected) in [
        (" 2 - 3", None, &[("2-3", 2)][..]),
        ("5-99", None, &[("5-6", 2)]),
        ("", Some("4"), &[("01", 4), ("02", 2)]),
        ("", Some("Volume"), &[("01", 1), ("02 One & only", 2), ("03", 1), ("04 Two", 2)]),
    ] {
        let mut options = ExportOptions::default();
        assert_eq!(options.set_range(range).is_ok(), !range.is_empty());
        let paths =
            shelf.export_into(novel, &options, split.map(|split| split.parse().unwrap()), folder.path()).await.unwrap();
        assert_eq!(paths.len(), expected.len());
        for (path, (label, chapters)) in paths.iter().zip(expected) {
            assert_eq!(*path, folder.path().join(format!("The Salt Road ({label}).epub")));
            assert_eq!(
                part(&std::fs::read(path).unwrap(), "package.opf").matches("idref=\"chapter").count(),
                *chapters
            );
        }
    }
    for range in ["0-3", "3-2", "x", "-", "1-2-3"] {
        assert!(ExportOptions::default().set_range(range).is_err(), "{range}");
    }
    let beyond = shelf.export_download(novel, &ExportOptions { first: Some(7), ..ExportOptions::default() }).await;
    assert!(beyond.unwrap_err().to_string().contains("no chapters in that range"));
}

async fn the_export_folder_is_kept_current(shelf: Shelf) {
    let folder = tempfile::tempdir().unwrap();
    let library = (*shelf)
        .clone()
        .with_export_folder(&ExportSettings { folder: Some(folder.path().into()), format: Format::Txt });
    let [theirs, first, second] =
        ["", " (2)", " (3)"].map(|number| folder.path().join(format!("The Salt Road{number}.txt")));
    std::fs::write(&theirs, "someone else's").unwrap();
    let (mut site, namesake) = (Site::new(2), Site { address: "http://books.test/2".into(), ..Site::new(1) });
    let novel = shelf.sync(&site).await.novel;
    library.refresh_export(novel).await.unwrap();
    shelf.sync(&namesake).await;
    shelf.sync(&site).await;
    assert_eq!((library.refresh_exports().await.unwrap(), library.refresh_exports().await.unwrap()), (1, 0));

    site.pages.push(page(3));
    shelf.sync(&site).await;
    library.refresh_export(novel).await.unwrap();
    assert!(read_to_string(&first).unwrap().contains("Name 3"));
    shelf.rename(novel, Some("Brine"), None).await.unwrap();
    std::fs::remove_file(&second).unwrap();
    assert_eq!(library.refresh_exports().await.unwrap(), 2);
    assert!(read_to_string(&first).unwrap().starts_with("Brine") && second.exists());
    assert_eq!(read_to_string(&theirs).unwrap(), "someone else's");

    shelf.remove(shelf.add(&namesake).await).await.unwrap();
    library.refresh_export(shelf.sync(&namesake).await.novel).await.unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 3, "a novel that is added again takes up its old file");
}

async fn a_kept_book_is_written_again_only_if_it_or_its_file_has_changed(shelf: Shelf) {
    let (mut site, folder) = (Site::new(2), tempfile::tempdir().unwrap());
    let novel = shelf.sync(&site).await.novel;
    let keep = async || {
        let path = shelf.keep_epub(novel, folder.path(), true).await.unwrap();
        (path.metadata().unwrap().ino(), std::fs::read(&path).unwrap(), path)
    };
    let first = keep().await;
    shelf.sync(&site).await;
    assert_eq!(keep().await, first);

    std::fs::write(&first.2, "spoilt").unwrap();
    shelf.keep_epub(novel, &first.2, false).await.unwrap();
    assert_eq!(std::fs::read(&first.2).unwrap(), first.1);

    site.pages.push(page(3));
    shelf.sync(&site).await;
    assert!(part(&keep().await.1, "package.opf").contains("chapter-00003"));
}
