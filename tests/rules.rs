//! Site rules as a user meets them: writing one, checking it, and what it makes a sync do.

use serde_json::json;
use testsite::{Reply, Site};

use crate::harness::made_up::{assert_in_order, chapter_page, impatient, marked_up, serve_book, story};

const HOSTS: &str = "hosts = '127.0.0.1'\n";

#[tokio::test]
async fn inspect_shows_a_saved_or_a_live_page_and_what_decided() {
    let (site, setup) = (Site::start().await, impatient());
    let toc = setup.run(&["inspect", &serve_book(&site, 2)]).await.json();
    assert_eq!(
        json!([toc["title"], toc["author"], toc["more_pages"], toc["problems"]]),
        json!(["Salt Road", "Oda Marsh", false, []])
    );
    assert_eq!(toc["chapters"][1], json!({"title": "Chapter 2", "url": site.url("/salt/2")}));

    setup.write("saved.html", chapter_page(1, &marked_up(&story(1))));
    setup.write("data/rules/mine.toml", format!("{HOSTS}[chapter]\ntext = '#text'"));
    let saved =
        ["inspect", "saved.html", "--url", "http://127.0.0.1/salt/1", "--as", "chapter", "--content-type", "text/html"];
    let ruled = setup.run(&saved).await.json();
    assert_eq!(
        json!([ruled["text"], ruled["rule"], ruled["decided_by"]["text"]]),
        json!([story(1).join("\n"), "mine", "rule: chapter.text"])
    );
    let automatic = setup.run(&[&saved[..], &["--no-rules"]].concat()).await.json();
    assert_eq!(automatic["decided_by"]["text"], "densest prose, in div#text");
    setup.run(&["inspect", "saved.html"]).await.fails("--url");
}

#[tokio::test]
async fn a_broken_rule_is_named_and_stops_no_sync() {
    let (site, setup) = (Site::start().await, impatient());
    setup.write("data/rules/good.toml", "hosts = 'good.example'");
    assert!(setup.run(&["sources", "check"]).await.ok().contains("good.toml: ok"));
    setup.write("data/rules/bad.toml", "hosts = 'bad.example'\n[list]\nlinks = 'a['");
    setup.run(&["sources", "check"]).await.fails("bad.toml:3: ");
    assert_in_order(&setup.run(&["sources", "list"]).await.ok(), ["good.example", "royalroad.com"]);
    setup.sync(&serve_book(&site, 1)).await.ok();
}

#[tokio::test]
async fn a_new_rule_mends_a_site_without_a_restart() {
    let (site, setup) = (Site::start().await, impatient());
    serve_book(&site, 2);
    site.page("/salt/", "<h1>Salt Road</h1><div id='app' data-book='77'></div>");
    site.intercept(|seen| {
        let rows = r#"<a href="/salt/2">Later</a><a href="/salt/1">Sooner</a>"#;
        (seen.method == "POST" && seen.path == "/api" && seen.body == "book=77").then(|| Reply::html(rows))
    });
    let server = setup.serve(&[]).await;
    assert_eq!(server.finished(&server.submit(&site.url("/salt/")).await).await["status"], "failed");

    let rule = "[vars]\nid = '#app@data-book'\n[list]\nlinks = 'a'\nnewest_first = true\n[[list.request]]\nurl = '/api'\nform = { book = '{id}' }";
    setup.write("data/rules/salt.toml", format!("{HOSTS}{rule}"));
    let task = server.finished(&server.submit(&site.url("/salt/")).await).await;
    assert_eq!(task["status"], "completed", "{task}");
    assert_in_order(&server.book(&task).await.text(), [story(1), story(2)].concat());
}

#[tokio::test]
async fn a_redesign_falls_back_or_fails_by_the_rule_s_name_and_loses_nothing() {
    let (site, setup) = (Site::start().await, impatient());
    setup.write("data/rules/salt.toml", format!("{HOSTS}[list]\nlinks = 'ul.old a'"));
    let url = serve_book(&site, 3);
    let output = setup.sync(&url).await;
    assert!(format!("{}{}", output.stdout, output.stderr).contains("list.links in the rule \"salt\" matches nothing"));
    output.ok();

    site.page("/salt/", "<h1>Salt Road</h1><p>by Oda Marsh</p><div id='app'></div>");
    setup.sync(&url).await.fails("the rule \"salt\"");

    serve_book(&site, 3);
    site.take_paths();
    setup.sync(&url).await.ok();
    assert_eq!(site.take_paths(), ["/salt/"]);
    assert_in_order(&setup.book().text(), (1..=3).flat_map(story));
}

#[tokio::test]
async fn age_is_confirmed_only_for_a_user_who_opted_in() {
    let (site, mut setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 1);
    setup.write("data/rules/salt.toml", format!("{HOSTS}age_cookie = 'adult=yes'"));
    site.intercept(|seen| (seen.header("cookie") != Some("adult=yes")).then(|| Reply::html("<p>Are you over 18?</p>")));
    setup.sync(&url).await.fails("confirm_age");
    setup.configure("[sync]\nconfirm_age = true");
    setup.sync(&url).await.ok();
}

#[tokio::test]
async fn a_user_s_cookies_reach_their_host_alone_and_no_log() {
    let (site, mut setup) = (Site::start().await, impatient());
    let other = Site::start_at("127.0.0.2:0".parse().unwrap()).await.unwrap();
    let url = serve_book(&site, 2);
    other.page("/moved", chapter_page(2, &marked_up(&story(2))));
    site.set("/salt/2", Reply::redirect(302, &other.url("/moved")));
    setup.configure("[fetch.hosts.\"127.0.0.1\"]\ncookies = \"session=opensesame\"");
    setup.configure("log.level = 'debug'");
    let output = setup.sync(&url).await;
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("opensesame"));
    output.ok();
    let cookies = |site: &Site, path| {
        site.requests().iter().find(|seen| seen.path == path).unwrap().header("cookie").map(str::to_owned)
    };
    assert_eq!((cookies(&site, "/salt/1").as_deref(), cookies(&other, "/moved")), (Some("session=opensesame"), None));
}
