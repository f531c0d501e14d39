use serde_json::{Value, json};

use crate::{EN, assert_all, chapter, paragraphs};

/// The stored form of some markup that follows four plain paragraphs, without those.
fn stored(markup: &str) -> Value {
    let html = format!("<div id='text'>{}{markup}</div>", paragraphs(&EN));
    let mut document = chapter("https://a.example/n/77/5.html", &html).document;
    document.body.drain(..4);
    serde_json::to_value(document).unwrap()
}

#[test]
fn structure_is_kept_and_nothing_active_is() {
    let cases = [
        (
            "emphasis",
            "<p>A <em>very <b>big</b></em> <span style='font-style: italic'>wave</span>.</p>",
            json!([["A ", {"em": ["very ", 1]}, {"em": ["big", 3]}, " ", {"em": ["wave", 1]}, "."]]),
        ),
        (
            "ruby",
            "<p><ruby><rb>灯</rb><rp>(</rp><rt>ひ</rt><rp>)</rp></ruby>と<ruby>霧<rt>きり</rt>雨<rt>さめ</rt></ruby>（かっこ）。</p>",
            json!([[{"ruby": {"b": "灯", "r": "ひ"}}, "と", {"ruby": {"b": "霧", "r": "きり"}}, {"ruby": {"b": "雨", "r": "さめ"}}, "（かっこ）。"]]),
        ),
        ("breaks", "<p>Row,<br>row.</p><hr><p>Later.</p>", json!([["Row,", null, "row."], null, "Later."])),
        (
            "table",
            "<table><tr><th>HP</th><td></td><td><p>10</p><p>12</p></td></tr><tr><td>MP</td></tr></table>",
            json!([{"table": [[{"c": ["HP"], "th": true}, {"c": []}, {"c": ["10", null, "12"]}], [{"c": ["MP"]}]]}]),
        ),
        (
            "quotation and heading",
            "<h3>Later</h3><blockquote><p>Come home.</p></blockquote>",
            json!([{"h": ["Later"]}, {"quote": ["Come home."]}]),
        ),
        (
            "images",
            r#"<p><img src="data:," data-src="../a.png" alt="map"></p><p><img src="/t.gif" width=1><img src="javascript:x()"></p>"#,
            json!([[{"img": {"url": "https://a.example/n/a.png", "alt": "map"}}]]),
        ),
        (
            "active content",
            "<p onclick='x()'>Safe\u{8}<script>x()</script><iframe src='/x'>no</iframe> &lt;b&gt;.</p>",
            json!(["Safe <b>."]),
        ),
    ];
    assert_all(cases.map(|(name, markup, body)| (name, stored(markup), json!({ "body": body }))));
}

#[test]
fn footnotes_are_tied_to_their_marks() {
    let wanted = json!({"body": [["Ten li", {"fn": 0}, " away."]], "footnotes": [["About five kilometres."]]});
    let cases = [
        (
            "list",
            r##"<p>Ten li<sup><a id="r1" href="#f1">1</a></sup> away.</p><ol><li id="f1">About five kilometres. <a href="#r1">↩</a></li></ol>"##,
        ),
        ("anchors", r##"<p>Ten li<a href="#f1">[1]</a> away.</p><p><a name="f1"></a>[1] About five kilometres.</p>"##),
        (
            "pop-up",
            r#"<p>Ten li<span class="footnote-text" style="display:none">About five kilometres.</span> away.</p>"#,
        ),
    ];
    assert_all(cases.map(|(name, markup)| (name, stored(markup), wanted.clone())));
}

#[test]
fn boxed_notes_are_kept_apart() {
    let html = format!(
        r#"<div><div class="preface">Sorry, late.</div><div id="text">{}<div class="box"><b>Author's note</b><p>More soon.</p></div></div></div>"#,
        paragraphs(&EN),
    );
    let stored = serde_json::to_value(chapter("https://a.example/n/77/5.html", &html).document).unwrap();
    assert_eq!(stored, json!({"body": EN, "notes_before": ["Sorry, late."], "notes_after": ["More soon."]}));
}

#[test]
fn a_chapter_of_pictures_is_a_chapter() {
    let read = chapter(
        "https://a.example/n/77/5.html",
        r#"<h1>插图</h1><div id="content"><div><a href="/1.jpg"><img src="/1.jpg"></a></div><div><img src="/2.jpg"></div></div>"#,
    );
    assert_eq!((read.document.images().count(), read.report.problems), (2, vec![]));
}
