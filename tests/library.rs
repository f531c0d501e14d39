//! The commands that read and change the library.

use serde_json::json;
use testsite::{Book, Language, Site};

use crate::following::contents;
use crate::harness::{Epub, Process, Setup};

on_both_setups!(a_reader_lists_searches_corrects_and_removes);

async fn a_reader_lists_searches_corrects_and_removes(setup: Setup) {
    let site = Site::start().await;
    let (english, chinese) = (
        site.publish(Book::new(4)),
        site.publish(Book { path: "/book/2/".into(), ..Book::written_in(Language::Chinese, 4) }),
    );
    chinese.edit(|book| book.chapters[2].paragraphs.push("他终于看见了琉璃宝塔的尖顶。".into()));
    assert!(setup.run(&["list"]).await.ok().contains("empty"));
    let added = setup.run(&["add", &english.url, &chinese.url, "--json"]).await.json();
    assert_eq!((&added[0]["status"], &added[1]["added"]), (&json!("completed"), &json!(4)));

    let found = setup.run(&["search", "宝塔", "--json"]).await.json();
    assert_eq!(
        (&found["chapters"][0]["novel_title"], &found["chapters"][0]["position"]),
        (&json!("盐道行"), &json!(3))
    );
    assert!(setup.run(&["search", "GREY", "heron"]).await.ok().contains("The Salt Road"));
    assert!(setup.run(&["search", "walrus"]).await.ok().contains("Nothing was found"));
    setup.run(&["show", "walrus"]).await.fails("no novel `walrus`");

    setup.run(&["edit", "1", "--title", "1984"]).await.ok();
    setup.run(&["show", "19"]).await.fails("no novel 19");
    setup.run(&["edit", "1984", "--title", ""]).await.ok();

    setup.run(&["unfollow", &chinese.url]).await.ok();
    setup.run(&["edit", "salt", "--title", "Brine", "--author", "G. Heron"]).await.ok();
    setup.run(&["hide", "brine", "2-3"]).await.ok();
    setup.run(&["unhide", "brine", "3"]).await.ok();
    [&english, &chinese].iter().for_each(|book| book.edit(|book| book.grow(1)));
    assert_eq!(setup.run(&["update"]).await.ok(), "Brine (id 1): 1 new\n");
    assert!(setup.run(&["update", "--all"]).await.ok().contains("盐道行 (id 2): 1 new"));
    assert_eq!(setup.run(&["export", "1"]).await.ok(), "Wrote Brine.epub\n");
    let epub = Epub::open(&setup.path("Brine.epub"));
    assert!(
        epub.package.contains("G. Heron") && epub.text().contains("Chapter 3") && !epub.text().contains("Chapter 2")
    );

    let answer = async |answer: &str| {
        setup.write("answer", answer);
        let script = format!("{} remove brine < answer", env!("CARGO_BIN_EXE_novelsync"));
        Process::start(setup.command("sh", &["-c", &script])).wait().await
    };
    answer("").await.fails("nothing was removed");
    setup.run(&["remove", "盐", "--yes"]).await.fails("give its id");
    assert_eq!(contents(&setup).await.len(), 5);
    answer("Y\r\n").await.ok();
    assert_eq!(setup.run(&["list", "--json"]).await.json().as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_file_of_urls_reads_the_same_however_it_was_saved() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let [first, second] = ["/a/", "/b/"].map(|path| site.publish(Book { path: path.into(), ..Book::new(3) }).url);
    setup.write("broken.txt", format!("{first}\n\nftp://books.test/\n"));
    setup.run(&["add", "--file", "broken.txt"]).await.fails("broken.txt, line 3");
    assert_eq!(site.requests().len(), 0);
    for text in
        [format!("{first}\n{second}"), format!("\u{feff}  {first} \r\n\r\n# Later\r\n\t{second} # good\r\n{first}\r\n")]
    {
        setup.write("urls.txt", text);
        let added = setup.run(&["add", "--file", "urls.txt", "--json"]).await.json();
        assert!(added.as_array().unwrap().iter().map(|task| &task["url"]).eq([&first, &second]), "{added}");
    }
    std::fs::File::create(setup.path("vast.txt")).unwrap().set_len(1 << 30).unwrap();
    setup.run(&["add", "--file", "vast.txt"]).await.fails("limit of 32 MB");
}

#[tokio::test]
async fn an_export_takes_its_format_from_its_name_and_replaces_only_its_own_files() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    setup.run(&["add", &site.publish(Book::written_in(Language::Chinese, 5)).url]).await.ok();
    setup.run(&["export", "1", "--out", "new/part.TXT", "--chapters", "-2", "--script", "traditional"]).await.ok();
    let text = std::fs::read_to_string(setup.path("new/part.TXT")).unwrap();
    assert!(text.starts_with("鹽道行 (1-2)") && text.contains("第2章") && !text.contains("第3章"), "{text}");

    setup.write("parts/盐道行 (02).md", "my own notes");
    for _ in 0..2 {
        let written =
            setup.run(&["export", "1", "--split", "3", "--format", "md", "--out", "parts", "--json"]).await.json();
        assert_eq!(written["files"], json!(["parts/盐道行 (01).md", "parts/盐道行 (02) (2).md"]));
    }
    setup.run(&["export", "1", "--chapters", "9-"]).await.fails("no chapters in that range");
}

#[tokio::test]
async fn a_backup_moves_a_library_to_a_cluster() {
    let (here, there, site) = (Setup::embedded(), Setup::cluster().await, Site::start().await);
    let book = site.publish(Book::new(8));
    here.sync(&book.url).await.ok();
    here.run(&["backup", "library.jsonl.gz"]).await.ok();
    there.run(&["backup", here.path("library.jsonl.gz").to_str().unwrap()]).await.fails("the library is empty");
    there.run(&["restore", here.path("book.epub").to_str().unwrap()]).await.fails("not a backup");
    assert_eq!(
        there.run(&["restore", here.path("library.jsonl.gz").to_str().unwrap()]).await.ok(),
        "Restored 1 novel\n"
    );
    site.take_paths();
    there.sync(&book.url).await.ok();
    assert_eq!(site.take_paths(), ["/book/1/"]);
    assert!(std::fs::read(here.path("book.epub")).unwrap() == std::fs::read(there.path("book.epub")).unwrap());
}
