//! Pages saved from real sites, served by a loopback proxy under their own host names. They are not ours to ship:
//! set `SAVED_PAGES` to their folder and run the ignored tests.

use std::path::PathBuf;

use serde_json::Value;
use testsite::{Reply, Site};

use crate::harness::Setup;

/// A page's entry in the manifest, and the page as its site served it.
fn saved(id: &str) -> (Value, Reply) {
    let folder = PathBuf::from(std::env::var("SAVED_PAGES").expect("SAVED_PAGES"));
    let manifest = std::fs::read_to_string(folder.join("manifest.jsonl")).unwrap();
    let mut entries = manifest.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let entry = entries.find(|entry| entry["id"] == id).unwrap();
    let bytes = std::fs::read(folder.join(text(&entry["file"]))).unwrap();
    let reply = Reply::bytes(text(&entry["content_type"]), bytes);
    (entry, reply)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn path_of(url: &Value) -> String {
    format!("/{}", text(url).splitn(4, '/').nth(3).unwrap())
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Serves the lists, and the chapter as the first one listed. Everything else answers 404.
async fn syncs_as_far_as_it_can(lists: &[&str], chapter: &str, gaps: &[&str]) {
    let (mut setup, proxy) = (Setup::embedded(), Site::start().await);
    // With everything allowed, the names are left to the proxy and never looked up.
    setup.configure(&format!("[fetch]\nproxy = {:?}\nallow_private = [\"0.0.0.0/0\", \"::/0\"]", proxy.url("")));
    for (entry, reply) in lists.iter().map(|id| saved(id)) {
        proxy.set(&path_of(&entry["url"]), reply);
    }
    let ((book, _), (chapter, reply)) = (saved(lists[0]), saved(chapter));
    proxy.set(&path_of(&book["expect"]["first_url"]), reply);

    let report = setup.sync(&text(&book["url"]).replace("https:", "http:")).await.fails("incomplete");
    assert!(gaps.iter().all(|gap| report.contains(gap)), "{report}");
    let (epub, expected) = (setup.book(), &chapter["expect"]);
    assert!(epub.package.contains(text(&book["expect"]["title"])));
    let story = squeezed(&epub.text());
    for end in [&expected["starts_with"], &expected["ends_with"]] {
        assert!(story.contains(&squeezed(text(end))), "{end} is missing");
    }
    for furniture in expected["must_not_contain"].as_array().unwrap().iter().filter(|words| !text(words).is_ascii()) {
        assert!(!story.contains(&squeezed(text(furniture))), "{furniture} is in the book");
    }
}

#[tokio::test]
#[ignore = "needs the saved pages"]
async fn royal_road() {
    syncs_as_far_as_it_can(&["royalroad-com-toc-1"], "royalroad-com-chapter-1", &["Bitter Truth", "404"]).await;
}

#[tokio::test]
#[ignore = "needs the saved pages"]
async fn syosetu() {
    let lists = ["syosetu-com-toc-1", "syosetu-com-toc-2", "syosetu-com-toc-3"];
    syncs_as_far_as_it_can(&lists, "syosetu-com-chapter-1", &["page 3", "page 4", "404"]).await;
}

#[tokio::test]
#[ignore = "needs the saved pages"]
async fn piaotia() {
    syncs_as_far_as_it_can(&["piaotia-com-toc-1"], "piaotia-com-chapter-1", &["第二章", "404"]).await;
}
