//! A book's author: what the page declares, else a labelled name, else an element or a link that is named so.

use serde_json::Value as Json;

use super::{Finding, unescaped};
use crate::html::{Line, collapse};
use crate::reading::Reading;
use crate::words::{Pattern, key, pattern};

static LABEL: Pattern = pattern!(
    "(?:^|[^原译譯])(?:作[ 　]*者|著者)名?(?: ?[:：/／】] ?|[ 　]|$)",
    "(?:^|[ |·•])(?:authors?|author\\(s\\)|writer)(?: ?[:：] ?|$)",
    "^(?:author|(?:written |a .{0,20})?by:?)(?: |$)",
    "^[作著文][:：/／] ?",
);
/// Where the next field of the same line starts.
static NEXT_FIELD: Pattern = pattern!(
    "[ 　]*(?:分[类類]|[类類][别別型]|[状狀][态態]|更新|字[数數]|日期|[时時][间間]|最新|最[后後]|[点點][击擊]|[连連][载載]|ジャンル)[^ 　:：]{0,3}[:：]",
    "[ 　][^ 　:：]{1,12} ?[:：]| ?[|｜•·] |[ 　]著$",
);
static PROFILE: Pattern =
    pattern!("[/?&.](?:authors?|writer|zuozhe|authorarticle|users?|u|profile|members?|mypage)[/=.]");
static NOT_A_NAME: Pattern = pattern!(
    "^(?:authors?|admin|unknown|n/a|updating|follow|profile|log ?in|sign ?(?:in|up)|register|作者.{0,6}|.{0,4}(?:登[录錄]|[注註][册冊]|中心|[专專][区區]|福利|ログイン|マイページ))$",
    "^https?:|^of "
);

pub fn find(reading: &Reading, linked_data: &Json, title: &str) -> Finding<String> {
    let tree = &reading.tree;
    let person = linked_data["author"].get(0).unwrap_or(&linked_data["author"]);
    let declared =
        tree.meta(&["og:novel:author", "books:author", "book:author"]).or(person["name"].as_str()).or(person.as_str());
    // The page's own facts follow its title. What comes before is the site's, or another book's.
    let title_key = key(title);
    let is_title = |line: &Line| {
        line.text.len() < title.len() + 60 && line.linked < line.text.len() && key(&line.text).contains(&title_key)
    };
    let start = reading.lines.iter().take(600).position(|line| reading.is_matter(line) && is_title(line)).unwrap_or(0);
    let from = reading.lines.get(start.saturating_sub(1)).map_or(0, Line::start);
    let near = (start + 25).min(reading.lines.len());
    let near_end = reading.lines.get(near).map_or(tree.nodes.len(), Line::start);
    let site = tree.meta(&["og:site_name"]);
    let found = |name: Option<String>, by| name.map(|name| (name, by));
    found(declared.and_then(|name| clean(&unescaped(name))), "declared by the page")
        .or_else(|| found(labelled(reading, start..near), "labelled name"))
        .or_else(|| found(named(reading, from..near_end), "element named for the author"))
        .or_else(|| found(labelled(reading, 0..reading.lines.len().min(start + 400)), "labelled name"))
        .or_else(|| found(profile_link(reading, from..near_end), "profile link by the title"))
        .or_else(|| found(named(reading, 0..tree.nodes.len()), "element named for the author"))
        .or_else(|| found(in_page_title(&tree.title, title), "page title"))
        .or_else(|| {
            found(
                tree.meta(&["author", "dc.creator"]).filter(|name| Some(*name) != site).and_then(clean),
                "declared by the page",
            )
        })
}

/// A name without its label or the fields after it.
pub fn clean(text: &str) -> Option<String> {
    let text = collapse(text);
    let name = LABEL.find(&text).filter(|label| label.start() == 0).map_or(&*text, |label| &text[label.end()..]);
    let name = name[..NEXT_FIELD.find(name).map_or(name.len(), |field| field.start())]
        .trim()
        .trim_end_matches([',', '，', ';']);
    ((1..=90).contains(&name.len()) && !NOT_A_NAME.is_match(name) && !name.ends_with([':', '：', '。']))
        .then(|| name.to_owned())
}

fn labelled(reading: &Reading, lines: std::ops::Range<usize>) -> Option<String> {
    let tree = &reading.tree;
    lines.into_iter().find_map(|at| {
        let line = Some(&reading.lines[at]).filter(|line| line.text.len() < 300 && reading.is_matter(line))?;
        let label = LABEL.find(&line.text)?;
        let (line, rest) = match line.text[label.end()..].trim() {
            "" if line.is_links() || label.start() > 0 => return None,
            "" => reading.lines.get(at + 1).map(|next| (next, &*next.text))?,
            rest => (line, rest),
        };
        // "By the time it rained..." opens a synopsis.
        if label.as_str().to_ascii_lowercase().ends_with("by ")
            && line.linked == 0
            && (rest.len() > 40 || crate::words::ends_sentence(rest) && rest.len() > 20)
        {
            return None;
        }
        // The name ends where its element does, unless a list of names goes on.
        let texts = line.nodes.clone().filter(|&node| tree[node].is_text()).map(|node| collapse(&tree[node].text));
        let piece = texts.filter_map(|text| {
            let own =
                LABEL.find(&text).map_or(&*text, |label| &text[label.end()..]).trim_start_matches([':', '：', ' ']);
            (!own.is_empty() && rest.starts_with(own)).then(|| own.to_owned())
        });
        let piece =
            piece.into_iter().next().filter(|piece| !rest[piece.len()..].trim_start().starts_with([',', '、', '&']));
        let name = clean(piece.as_deref().unwrap_or(rest))?;
        // Chinese names have no spaces, so one there parts fields.
        Some(if label.as_str().contains('作') && !name.is_ascii() && line.linked == 0 && name.split(' ').count() > 2 {
            name.split(' ').next()?.to_owned()
        } else {
            name
        })
    })
}

fn named(reading: &Reading, nodes: std::ops::Range<usize>) -> Option<String> {
    let tree = &reading.tree;
    let is_named = |&index: &usize| {
        let node = &tree[index];
        let says_author = ["rel", "itemprop", "property"].iter().any(|name| node.attr(name) == "author");
        !node.is_text()
            && !node.in_comments
            && node.hidden == 0
            && node.note == 0
            && node.tag() != "body"
            && (says_author || node.is_named(&["author", "authors", "authorname", "writer", "byline", "zuozhe"]))
    };
    nodes.filter(is_named).take(10).find_map(|index| {
        let link =
            tree.span(index).take(40).filter(|&node| tree[node].tag() == "a").find_map(|node| clean(&tree.label(node)));
        link.or_else(|| clean(&tree.label(index)))
    })
}

fn profile_link(reading: &Reading, nodes: std::ops::Range<usize>) -> Option<String> {
    let near = reading
        .links
        .iter()
        .filter(|link| nodes.contains(&link.node) && link.role.is_none() && reading.tree[link.node].chrome == 0);
    near.filter(|link| PROFILE.is_match(reading.tree[link.node].attr("href"))).find_map(|link| clean(&link.label))
}

/// `Title by Name`, or `Title(Name)`.
fn in_page_title(page_title: &str, title: &str) -> Option<String> {
    let rest = page_title.split_once(title)?.1.trim_start_matches(['》', '』', ' ', ',']);
    let name = match rest.strip_prefix(['(', '（']) {
        Some(inner) => inner.split_once([')', '）'])?.0,
        None => rest.strip_prefix("by ")?.split(['|', '–']).next()?.split(" - ").next()?,
    };
    clean(name)
}
