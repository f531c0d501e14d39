//! Pages that answer 200 in a chapter's place, and must not be stored as one.

use testsite::{Reply, Site};

use crate::harness::made_up::{assert_in_order, chapter_page, impatient, marked_up, serve_book, story};

#[tokio::test]
async fn a_throttle_page_is_waited_out_and_a_challenge_or_login_is_reported() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 4);
    site.script("/salt/2", [Reply::html(chapter_page(2, "访问太频繁，请稍后再试"))]);
    site.page("/salt/3", "<title>Just a moment...</title><h2>Checking your browser</h2>");
    site.page("/salt/4", "<h2>Members' door</h2><form><input name=user><input type=password></form>");
    let report = setup.sync(&url).await.fails("bot check");
    assert!(report.contains("login"), "{report}");
    let text = setup.book().text();
    assert_in_order(&text, [story(1), story(2)].concat());
    assert!(!text.contains("Members' door") && !text.contains("访问太频繁"), "{text}");
    assert_eq!(["/salt/2", "/salt/3", "/salt/4"].map(|path| site.hits(path)), [2, 1, 1]);
}

#[tokio::test]
async fn a_locked_chapter_is_a_gap_until_it_is_free() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 6);
    let teaser = format!("{}<div class='gate'><button>Unlock this chapter</button></div>", marked_up(&story(4)[..1]));
    site.script("/salt/4", [Reply::html(chapter_page(4, &teaser))]);
    setup.sync(&url).await.fails("locked");
    assert!(!setup.book().text().contains(&story(4)[0]));
    assert_in_order(&setup.book().text(), [3, 5, 6].map(story).concat());

    setup.sync(&url).await.ok();
    assert_in_order(&setup.book().text(), (1..=6).flat_map(story));
}

#[tokio::test]
async fn placeholders_and_repeats_are_flagged_and_later_replaced() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 6);
    for (number, text) in [(2, String::new()), (3, "<p>Coming soon!</p>".to_owned()), (5, marked_up(&story(4)))] {
        site.page(&format!("/salt/{number}"), chapter_page(number, &text));
    }
    let report = setup.sync(&url).await.fails("Chapter 2");
    assert!(report.contains("Chapter 3") && report.contains("Chapter 5"), "{report}");

    serve_book(&site, 6);
    setup.sync(&url).await.ok();
    let text = setup.book().text();
    assert_in_order(&text, (1..=6).flat_map(story));
    assert_eq!((text.matches(&story(4)[0]).count(), text.contains("Coming soon")), (1, false));
}

#[tokio::test]
async fn text_in_a_remapping_font_is_reported_and_not_exported() {
    let (site, setup) = (Site::start().await, impatient());
    let url = serve_book(&site, 2);
    let font = "<style>@font-face{font-family:k;src:url(/k.woff2)} #text{font-family:k}</style>";
    site.page("/salt/2", format!("{font}{}", chapter_page(2, &marked_up(&story(2)).replace('e', "\u{e0a1}"))));
    setup.sync(&url).await.fails("protected");
    assert!(!setup.book().text().contains('\u{e0a1}'));
    assert_eq!(site.hits("/k.woff2"), 0);
}
