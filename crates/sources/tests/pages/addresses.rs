use sources::Rules;

use crate::url;

#[test]
fn one_book_has_one_key() {
    let key = |address: &str| Rules::builtin().book_key(&url(address));
    let groups: [&[&str]; 5] = [
        &[
            "https://www.a.example/book/7/",
            "http://m.a.example/book/7",
            "https://a.example/book/7/index.html?utm_source=x#top",
        ],
        &["https://a.example/b.php?novelid=1&x=2", "https://a.example/b.php?x=2&novelid=1&fbclid=3"],
        &["https://a.example/b.php?novelid=2&x=2"],
        &["https://www.royalroad.com/fiction/12", "https://www.royalroad.com/fiction/12/new-name/chapter/99/one"],
        &["https://ncode.syosetu.com/n1234ab/?p=3", "https://ncode.syosetu.com/N1234AB/17/"],
    ];
    for group in groups {
        assert!(group.iter().all(|address| key(address) == key(group[0])), "{group:?}");
    }
    // These are stored, so they must never change.
    let keys = [
        "a.example/book/7",
        "a.example/b.php?novelid=1&x=2",
        "a.example/b.php?novelid=2&x=2",
        "royalroad.com#12",
        "ncode.syosetu.com#n1234ab",
    ];
    assert_eq!(groups.map(|group| key(group[0])), keys);
}

#[test]
fn a_chapter_s_key_outlives_its_host_and_its_slug() {
    let key = |address: &str| Rules::builtin().chapter_key(&url(address));
    assert_eq!(
        [key("https://a.example/b/7/1.html?utm_medium=x"), key("http://b.example/b/7/1.html")],
        ["/b/7/1.html"; 2]
    );
    assert_eq!(
        [
            key("https://www.royalroad.com/fiction/12/a/chapter/99/b"),
            key("https://www.royalroad.com/fiction/chapter/99")
        ],
        ["#99"; 2]
    );
}
