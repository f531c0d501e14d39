//! The library over HTTP, and its catalogue and news as an independent feed parser reads them.

use reqwest::Method;
use serde_json::{Value, json};
use testsite::{Book, Site};

use crate::harness::{Epub, Process, Server, Setup, TOKEN};

on_both_setups!(every_library_command_has_a_route);

/// A GIF of one pixel.
const PICTURE: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
const AWKWARD: &str = "<b>Tom & \"Jerry\"</b> 盐道";

async fn send(server: &Server, method: Method, path: &str, body: impl Into<reqwest::Body>) -> (u16, Value) {
    let response = server.request(method, path).body(body).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

async fn finish(server: &Server, (status, tasks): (u16, Value)) -> usize {
    assert_eq!(status, 202, "{tasks}");
    for task in tasks.as_array().unwrap() {
        assert_eq!(server.finished(task["id"].as_str().unwrap()).await["status"], "completed");
    }
    tasks.as_array().unwrap().len()
}

async fn every_library_command_has_a_route(setup: Setup) {
    let (site, server) = (Site::start().await, setup.serve(&[]).await);
    let (book, other) = (
        site.publish(Book::new(4)),
        site.publish(Book { path: "/book/2/".into(), title: "Reeds".into(), ..Book::new(2) }),
    );
    let (status, problem) = server.post("/api/novels", json!({ "urls": [book.url, "ftp://books.test/"] })).await;
    assert!(status == 422 && problem["detail"].as_str().unwrap().starts_with("urls[1]"), "{problem}");
    assert_eq!(finish(&server, server.post("/api/novels", json!({ "urls": [book.url, other.url] })).await).await, 2);
    let id = |novels: Value| format!("/api/novels/{}", novels[0]["id"]);
    let (novel, second) =
        (id(server.get("/api/novels?search=salt").await), id(server.get("/api/novels?order=title&limit=1").await));

    assert_eq!(send(&server, Method::DELETE, &format!("{second}/follow"), "").await.1["followed"], false);
    book.edit(|book| book.chapters[0].paragraphs[0] = "The walrus came ashore at last, and nobody minded.".into());
    assert_eq!(finish(&server, server.post("/api/novels/update?recheck=true", json!({})).await).await, 1);
    let hit = server.get("/api/search?q=Walrus").await["chapters"][0].clone();
    let chapter = format!("{novel}/chapters/{}", hit["chapter_id"]);
    let earlier = format!("{chapter}/versions/{}", server.get(&format!("{chapter}/versions")).await[0]["id"]);
    assert_eq!(server.post(&format!("{earlier}/restore"), json!({})).await.0, 200);
    assert_eq!(server.get(&chapter).await["document"], server.get(&earlier).await);

    assert_eq!(send(&server, Method::PUT, &format!("{chapter}/hidden"), "").await.1["hidden"], true);
    assert_eq!(send(&server, Method::PATCH, &novel, json!({ "title": AWKWARD }).to_string()).await.1["title"], AWKWARD);
    assert_eq!(send(&server, Method::PUT, &format!("{novel}/cover"), "no picture").await.0, 422);
    let text = server.request(Method::GET, &format!("{novel}/export.txt?chapters=1-2")).send().await.unwrap();
    assert!(text.headers()["content-disposition"].to_str().unwrap().ends_with("%E7%9B%90%E9%81%93%20%282-2%29.txt"));
    assert!(text.text().await.unwrap().contains(&book.book().chapters[1].paragraphs[0]));
    assert_eq!(send(&server, Method::GET, &format!("{novel}/export.pdf"), "").await.0, 404);

    setup.write(
        "library.jsonl.gz",
        server.request(Method::GET, "/api/backup").send().await.unwrap().bytes().await.unwrap(),
    );
    assert_eq!(send(&server, Method::DELETE, &novel, "").await.0, 204);
    assert_eq!(send(&server, Method::GET, &format!("{novel}/chapters"), "").await.0, 404);
    assert!(setup.run(&["restore", "library.jsonl.gz"]).await.ok().ends_with("Restored 1 novel\n"));
}

/// A path of the server, fetched as a reading app does.
async fn download(server: &Server, path: &str) -> Vec<u8> {
    let request = reqwest::Client::builder().no_proxy().build().unwrap().get(format!("{}{path}", server.url));
    request
        .basic_auth("reader", Some(TOKEN))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .bytes()
        .await
        .unwrap()
        .into()
}

/// A feed as Debian's python3-feedparser reads it.
async fn feed(setup: &Setup, server: &Server, path: &str) -> Value {
    setup.write("feed.xml", download(server, path).await);
    let script = "import feedparser, json; print(json.dumps(feedparser.parse('feed.xml'), default=str))";
    let feed = Process::start(setup.command("/usr/bin/python3", &["-c", script])).wait().await.json();
    assert!(feed["bozo"] == false && feed["version"] == "atom10", "{feed}");
    feed
}

fn link<'a>(element: &'a Value, relation: &str) -> Option<&'a str> {
    element["links"].as_array().unwrap().iter().find(|link| link["rel"] == relation)?["href"].as_str()
}

#[tokio::test]
async fn a_reading_app_browses_searches_and_downloads() {
    let (setup, site) = (Setup::embedded(), Site::start().await);
    let books: Vec<_> = (0..52)
        .map(|n| site.publish(Book { path: format!("/{n}/"), title: format!("Reeds {n}"), ..Book::new(2) }))
        .collect();
    setup.run(&[vec!["add"], books.iter().map(|book| book.url.as_str()).collect()].concat()).await.ok();
    setup.write("cover.gif", PICTURE);
    setup.run(&["edit", "8", "--title", AWKWARD, "--cover", "cover.gif"]).await.ok();
    books[7].edit(|book| book.grow(1));
    setup.run(&["update", "8"]).await.ok();
    let server = setup.serve(&["--no-workers"]).await;

    let start = feed(&setup, &server, "/opds/").await;
    assert_eq!(start["entries"][0]["title"], "Recently updated");
    let recent = feed(&setup, &server, link(&start["entries"][0], "http://opds-spec.org/sort/new").unwrap()).await;
    let rest = feed(&setup, &server, link(&recent["feed"], "next").unwrap()).await;
    assert_eq!([&recent, &rest].map(|page| page["entries"].as_array().unwrap().len()), [50, 2]);
    assert_eq!(link(&rest["feed"], "next"), None);

    let description = String::from_utf8(download(&server, link(&start["feed"], "search").unwrap()).await).unwrap();
    let template = description.split("template=\"").nth(1).unwrap().split('"').next().unwrap();
    let found = feed(&setup, &server, &template.replace("{searchTerms}", "盐道")).await["entries"].clone();
    assert_eq!(
        (&found, &found[0]["title"], &found[0]["author"]),
        (&json!([recent["entries"][0]]), &json!(AWKWARD), &json!("Grey Heron"))
    );
    Epub::read(&download(&server, link(&found[0], "http://opds-spec.org/acquisition").unwrap()).await)
        .assert_holds(&books[7].book());
    assert!(download(&server, link(&found[0], "http://opds-spec.org/image").unwrap()).await.starts_with(b"\x89PNG"));

    let news = feed(&setup, &server, "/opds/news.atom").await["entries"].clone();
    assert_eq!(
        (news.as_array().unwrap().len(), &news[0]["title"]),
        (1, &json!(format!("{AWKWARD}: 1 new chapter: Chapter 3: Low Tide")))
    );
}
