//! Backups: whole ones, damaged ones, and what a later release must still read.

use std::io::{Read, Write};
use std::path::Path;

use flate2::Compression;
use jobline_sql::testing::TestDb;
use library::{BackupReport, Error, ExportOptions, NovelId, NovelQuery};

use crate::epub::rich_book;
use crate::shelf::{Shelf, Site, story};

on_both_databases!(
    the_first_format_is_restored,
    only_the_novels_that_the_library_lacks_are_restored,
    a_damaged_backup_is_refused_whole_or_restored_whole
);

const FIRST_FORMAT: &str = r#"{"novelsync_backup":{"format":1}}
{"novel":{"keys":["books.test/9"],"uid":"0b4c1a52-7d0e-8f3a-9c55-1d2e3f4a5b6c","url":"http://books.test/9","title":"Reeds","language":"en","own_title":"My Reeds","read_chapter":2,"read_progress":0.25,"added_at":1000,"updated_at":2000,"synced_at":2000,"next_check_at":9000}}
{"chapter":{"serial":2,"title":"One","listing":{"key":"/1","url":"http://books.test/9/1","title":"One"},"text_id":7,"served_id":8}}
{"chapter":{"serial":1,"title":"Two","listing":{"key":"/2","url":"http://books.test/9/2","title":"Two"},"gap":"locked","due":true}}
{"text":{"id":7,"chapter":2,"stored_at":1000,"document":{"body":["First.",null,[{"fn":0}]],"footnotes":[["Note."]]}}}
{"text":{"id":8,"chapter":2,"stored_at":2000,"document":{"body":["Second."]}}}
{"end":{"novels":1}}
"#;

fn write_gzip(path: &Path, content: &[u8]) {
    let mut out = flate2::write::GzEncoder::new(std::fs::File::create(path).unwrap(), Compression::fast());
    out.write_all(content).unwrap();
    out.finish().unwrap();
}

async fn novels(shelf: &Shelf) -> Vec<library::Novel> {
    shelf.novels(&NovelQuery { order: library::Order::Added, ..NovelQuery::default() }).await.unwrap().novels
}

#[tokio::test]
async fn a_backup_moves_the_library_between_the_databases() {
    let mut shelf = Shelf::on(TestDb::sqlite().await).await;
    let rich = rich_book(&shelf, "en").await;
    let epub = shelf.export(rich, ExportOptions::default()).await;
    let mut site = Site { recheck: usize::MAX, ..Site::new(70) };
    let novel = shelf.sync(&site).await.novel;
    site.pages[0].served = Ok(story(500));
    shelf.sync(&site).await;
    let chapters = shelf.chapters(novel).await.unwrap();
    shelf.rename(novel, Some("Mine"), None).await.unwrap();
    shelf.hide(novel, &[chapters[3].id], true).await.unwrap();
    shelf.set_place(novel, chapters[5].id, 0.5).await.unwrap();
    shelf.set_followed(novel, false).await.unwrap();
    let comparable = |novel| library::Novel { read_chapter_id: None, full_pass_at: None, ..novel };
    let before: Vec<_> = novels(&shelf).await.into_iter().map(comparable).collect();

    let file = tempfile::NamedTempFile::new().unwrap();
    for test_db in [TestDb::postgres().await, TestDb::sqlite().await] {
        assert_eq!(shelf.backup(file.path()).await.unwrap(), BackupReport { novels: 2, texts: 76, images: 4 });
        shelf = Shelf::on(test_db).await;
        assert_eq!(shelf.restore(file.path()).await.unwrap().restored, 2);
        assert_eq!(shelf.restore(file.path()).await.unwrap().skipped, ["The Salt Road", "Mine"]);
        let after = novels(&shelf).await;
        assert_eq!(shelf.chapter(novel, after[0].read_chapter_id.unwrap()).await.unwrap().position, 6);
        assert_eq!(after.into_iter().map(comparable).collect::<Vec<_>>(), before);
        assert!(shelf.export(rich, ExportOptions::default()).await == epub);
        assert_eq!(shelf.chapters(novel).await.unwrap()[0].versions, 2);
        assert_eq!(shelf.search_text("头发", None, 9).await.unwrap().len(), 1);
    }
    assert_eq!(shelf.sync(&Site { recheck: 0, ..site }).await.requests, 0);
}

async fn only_the_novels_that_the_library_lacks_are_restored(shelf: Shelf) {
    let (file, mut ids) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    for number in 1..=5 {
        ids.push(shelf.sync(&Site { address: format!("http://books.test/{number}"), ..Site::new(number) }).await.novel);
    }
    shelf.backup(file.path()).await.unwrap();
    for index in [1, 2, 4] {
        shelf.remove(ids[index]).await.unwrap();
    }
    let report = shelf.restore(file.path()).await.unwrap();
    assert_eq!((report.restored, report.skipped.len()), (3, 2));
    assert_eq!(novels(&shelf).await.iter().map(|novel| novel.chapters).collect::<Vec<_>>(), [5, 3, 2, 4, 1]);
}

async fn the_first_format_is_restored(shelf: Shelf) {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_gzip(file.path(), FIRST_FORMAT.as_bytes());
    shelf.restore(file.path()).await.unwrap();
    let novel = shelf.find_novel("books.test/9").await.unwrap().unwrap();
    assert_eq!((novel.title.as_str(), novel.followed, novel.chapters, novel.gaps), ("My Reeds", true, 1, 1));
    let reading = shelf.read(novel.id, novel.read_chapter_id.unwrap()).await.unwrap();
    assert_eq!((reading.document.unwrap().text().as_str(), reading.chapter.versions), ("First.", 2));
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    let (shelf, file) = (Shelf::on(TestDb::sqlite().await).await, tempfile::NamedTempFile::new().unwrap());
    let header = FIRST_FORMAT.lines().next().unwrap();
    for (content, why) in [
        ("some other file".into(), "not a backup"),
        (FIRST_FORMAT.replace("\"format\":1", "\"format\":2"), "needs a later novelsync"),
        (FIRST_FORMAT.replace("{\"end\":{\"novels\":1}}\n", ""), "line 7: it ends too soon"),
        (FIRST_FORMAT.replace("http://books.test/9/1", "javascript:alert(1)"), "line 3: a URL is neither"),
        (format!("{header}\n{}", " ".repeat(65 << 20)), "limit of 64 MB"),
        (FIRST_FORMAT.replace("\"Second.\"", &"[".repeat(100_000)), "line 6"),
    ] {
        write_gzip(file.path(), content.as_bytes());
        let refusal = shelf.restore(file.path()).await.unwrap_err().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
    write_gzip(file.path(), FIRST_FORMAT.as_bytes());
    let mut bytes = std::fs::read(&file).unwrap();
    let checksum = bytes.len() - 8;
    bytes[checksum] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert!(shelf.restore(file.path()).await.unwrap_err().to_string().contains("checksum"));
    assert_eq!(novels(&shelf).await, []);
}

/// Moves, drops or repeats a line, cuts the file, or puts an awkward value in the place of another.
fn damage(backup: &str, dice: &mut fastrand::Rng) -> String {
    let mut lines: Vec<_> = backup.lines().map(str::to_owned).collect();
    let (at, other) = (dice.usize(..lines.len()), dice.usize(..lines.len()));
    match dice.usize(..12) {
        0 => lines.swap(at, other),
        1 => drop(lines.remove(at)),
        2 => lines.insert(at, lines[other].clone()),
        3 => return backup[..backup.floor_char_boundary(dice.usize(..backup.len()))].into(),
        _ => {
            let Ok(mut record) = serde_json::from_str::<serde_json::Value>(&lines[at]) else { return backup.into() };
            let mut value = &mut record;
            while value.as_object().is_some_and(|fields| !fields.is_empty())
                || value.as_array().is_some_and(|all| !all.is_empty())
            {
                let fields: Vec<_> = match value {
                    serde_json::Value::Object(fields) => fields.values_mut().collect(),
                    other => other.as_array_mut().unwrap().iter_mut().collect(),
                };
                value = dice.choice(fields).unwrap();
            }
            let awkward =
                ["null", "true", "false", "0", "2", "-1", "9223372036854775807", "\"\"", "\"\\u0000\"", "\"<&\"", "[]"];
            *value = serde_json::from_str(dice.choice(awkward).unwrap()).unwrap();
            lines[at] = record.to_string();
        }
    }
    lines.join("\n")
}

async fn a_damaged_backup_is_refused_whole_or_restored_whole(shelf: Shelf) {
    let (file, mut backup) = (tempfile::NamedTempFile::new().unwrap(), String::new());
    let novel = rich_book(&shelf, "en").await;
    shelf.backup(file.path()).await.unwrap();
    shelf.remove(novel).await.unwrap();
    flate2::read::GzDecoder::new(std::fs::File::open(&file).unwrap()).read_to_string(&mut backup).unwrap();
    let (mut dice, mut restored) = (fastrand::Rng::with_seed(shelf.test_db.db.is_postgres().into()), 0);
    for _ in 0..std::env::var("BACKUP_CASES").map_or(200, |cases| cases.parse().unwrap()) {
        let damaged = damage([&backup, FIRST_FORMAT][dice.usize(..2)], &mut dice);
        write_gzip(file.path(), damaged.as_bytes());
        match shelf.restore(file.path()).await {
            Ok(_) => restored += 1,
            Err(Error::Invalid(_)) => assert_eq!(novels(&shelf).await, [], "{damaged}"),
            Err(other) => panic!("{other}\n{damaged}"),
        }
        for novel in novels(&shelf).await {
            use_and_remove(&shelf, novel.id).await.unwrap_or_else(|error| panic!("{error}\n{damaged}"));
        }
    }
    assert!(restored > 10, "only {restored} cases got past the checks");
}

async fn use_and_remove(shelf: &Shelf, novel: NovelId) -> library::Result<()> {
    shelf.settle(novel, library::LAST_ROUND).await?;
    shelf.apply_list(novel, &Site::new(2).list()).await?;
    shelf.export_download(novel, &ExportOptions::default()).await?;
    shelf.remove(novel).await
}
