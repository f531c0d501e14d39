//! A book's cover, synopsis and status.

use url::Url;

use super::Finding;
use crate::Status;
use crate::html::{Tree, collapse};
use crate::reading::Reading;
use crate::rules::Value;
use crate::story::image_url;
use crate::words::{Pattern, key, pattern};

/// A longer synopsis is cut after the paragraph that passes this many bytes.
const SYNOPSIS_BYTES: usize = 8000;

static FINISHED: Pattern = pattern!("^(?:completed?|finished|已?完[结結本成]済?み?|全本|短編)$");
static ONGOING: Pattern = pattern!("^(?:on-?going|running|in progress|(?:on )?hiatus|[连連][载載]中?|未完[结結]?)$");
static STATUS_LABEL: Pattern = pattern!("(?:status|[状狀][ 　]*[态態]|[进進]度) ?[:：]? ?([^ 　|,，]+)");
static SYNOPSIS_LABEL: Pattern = pattern!(
    "^(?:synopsis|summary|description|blurb|あらすじ|(?:[内內]容|作品|小[说說])?(?:[简簡]介|介[绍紹]|紹介))(?: ?[:：] ?|$)"
);

pub fn cover(tree: &Tree, title: &str) -> Finding<Url> {
    let declared = tree.meta(&["og:image"]).filter(|href| !href.contains("logo")).and_then(|href| tree.resolve(href));
    let title = key(title);
    let is_cover = |&image: &usize| {
        let is_named = tree
            .ancestry(image)
            .take(3)
            .any(|node| tree[node].is_named(&["cover", "bookcover", "bookimg", "fmimg", "poster"]));
        tree[image].chrome == 0 && (is_named || !title.is_empty() && key(tree[image].attr("alt")).starts_with(&title))
    };
    let pictured = || {
        Some((
            tree.tagged("img").take(200).filter(is_cover).find_map(|image| image_url(tree, image))?,
            "image named as the cover",
        ))
    };
    declared.map(|url| (url, "declared by the page")).or_else(pictured)
}

pub fn synopsis(reading: &Reading) -> Finding<String> {
    let tree = &reading.tree;
    let of_node =
        |node: usize| paragraphs(reading.lines_in(node).iter().filter(|line| !line.is_links()).map(|line| &*line.text));
    let ruled = reading.rule.book.synopsis.iter().find_map(|value| match value {
        Value::Text(selector) => tree.select(selector).into_iter().find_map(of_node),
        other => paragraphs(reading.context.value(other, tree)?.lines()),
    });
    let is_named = |&node: &usize| tree[node].marks.synopsis && tree[node].chrome == 0 && tree[node].tag() != "meta";
    // The innermost: a box named "intro" often holds the title and the buttons too.
    let innermost = |&node: &usize| {
        !tree.span(node).skip(1).any(|inner| is_named(&inner))
            && !tree.span(node).any(|inner| tree[inner].tag() == "h1")
    };
    let named = || {
        (0..tree.nodes.len())
            .filter(is_named)
            .take(20)
            .filter(innermost)
            .filter_map(of_node)
            .find(|text| text.len() > 30 && !STATUS_LABEL.is_match(text))
    };
    let labelled = || {
        let at =
            reading.lines.iter().take(400).position(|line| SYNOPSIS_LABEL.is_match(&line.text) && !line.is_links())?;
        let prose =
            reading.lines[at + 1..].iter().take_while(|line| !line.is_links() && crate::words::is_prose(&line.text));
        paragraphs([&reading.lines[at]].into_iter().chain(prose).map(|line| &*line.text))
    };
    let declared = || paragraphs(super::unescaped(tree.meta(&["og:description", "description"])?).lines());
    (ruled.map(|text| (text, "rule: book.synopsis")))
        .or_else(|| Some((named()?, "element named as the synopsis")))
        .or_else(|| Some((labelled()?, "labelled text")))
        .or_else(|| Some((declared()?, "declared by the page")))
}

fn paragraphs<'a>(lines: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut text = String::new();
    for line in lines.map(|line| collapse(&SYNOPSIS_LABEL.replace(line, ""))).filter(|line| !line.is_empty()) {
        text.extend([if text.is_empty() { "" } else { "\n" }, &line[..line.floor_char_boundary(SYNOPSIS_BYTES)]]);
        if text.len() > SYNOPSIS_BYTES {
            break;
        }
    }
    (!text.is_empty()).then_some(text)
}

/// Reads a status word, also at the start of a longer text, or a count of chapters such as `5/5` or `20/?`.
pub fn status_of(text: &str) -> Option<Status> {
    if let Some((written, planned)) = text.split_once('/').filter(|(written, _)| written.parse::<u32>().is_ok()) {
        return Some(if written == planned { Status::Finished } else { Status::Ongoing });
    }
    status_word(text).or_else(|| status_word(text.split(' ').next()?))
}

fn status_word(word: &str) -> Option<Status> {
    FINISHED.is_match(word).then_some(Status::Finished).or(ONGOING.is_match(word).then_some(Status::Ongoing))
}

pub fn status(reading: &Reading) -> Finding<Status> {
    let tree = &reading.tree;
    let declared = tree.meta(&["og:novel:status"]).and_then(status_of).map(|status| (status, "declared by the page"));
    let lines = || {
        reading.lines.iter().enumerate().take(400).filter(|(_, line)| line.text.len() < 300 && reading.is_matter(line))
    };
    let labelled = || {
        lines().find_map(|(at, line)| {
            let next = reading.lines.get(at + 1).map_or("", |next| &next.text[..next.text.floor_char_boundary(40)]);
            status_word(&STATUS_LABEL.captures(&format!("{} {next}", line.text))?[1])
        })
    };
    // A link that says "Completed" leads to a list of other books.
    let badge = || {
        let first_heading = tree.tagged("h1").next().map_or(0, |heading| reading.line_at(heading));
        let texts = lines()
            .filter(|(at, _)| *at < first_heading + 40)
            .flat_map(|(_, line)| line.nodes.clone())
            .filter(|&node| tree[node].link == 0 && tree[node].text.len() < 200 && !tree[node].aside);
        texts.take(300).find_map(|node| status_word(tree[node].text.trim()))
    };
    declared.or_else(|| Some((labelled()?, "labelled status"))).or_else(|| Some((badge()?, "status badge")))
}
