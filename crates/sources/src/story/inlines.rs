//! One line of the page as the inlines of a document.

use std::collections::BTreeMap;

use document::{Image, Inline, Style};

use super::Found;
use super::watermarks::Watermarks;
use crate::html::{Tree, push_collapsed};

/// Where scripts that load pictures late keep the real address.
const SOURCES: [&str; 5] = ["data-src", "data-original", "data-lazy-src", "data-url", "src"];

pub struct Inlines<'a> {
    pub found: &'a Found<'a>,
    /// For each link that marks a footnote, that footnote's index.
    pub marks: BTreeMap<usize, usize>,
    pub footnotes: Vec<Vec<Inline>>,
}

impl Inlines<'_> {
    pub fn of_line(&mut self, index: usize) -> Vec<Inline> {
        let (line, scrubbed) = (&self.found.reading.lines[index], &self.found.judged[index].scrubbed);
        if !line.rich {
            return vec![Inline::Text(scrubbed.as_ref().unwrap_or(&line.text).clone())];
        }
        let tree = &self.found.reading.tree;
        let opener = tree.ancestry(line.start()).take_while(|&node| !tree[node].is_block());
        let mut at = opener.filter(|&node| tree[node].tag() == "ruby").last().unwrap_or(line.start());
        let mut out = Vec::new();
        while at < line.nodes.end {
            at = self.add_node(at, &mut out);
        }
        if scrubbed.is_some() {
            let watermarks = Watermarks::of(self.found.reading);
            out.iter_mut().filter_map(text_mut).for_each(|text| *text = watermarks.scrub(text).into_owned());
        }
        tidy(out)
    }

    /// Returns the next node to look at.
    fn add_node(&mut self, at: usize, out: &mut Vec<Inline>) -> usize {
        let tree = &self.found.reading.tree;
        let node = &tree[at];
        if let Some(&footnote) = self.marks.get(&at) {
            out.push(Inline::FootnoteRef(footnote));
            return node.end;
        }
        if node.marks.footnote && node.tag() == "span" && !node.aside && tree.label(at).len() > 8 {
            out.push(Inline::FootnoteRef(self.footnotes.len()));
            self.footnotes.push(vec![Inline::Text(tree.label(at))]);
            return node.end;
        }
        match node.tag() {
            _ if !tree.is_in_line(at) => {}
            "" => push_text(out, &node.text, node.style),
            "img" => out.extend(picture(tree, at)),
            "ruby" if tree.span(at).all(|inner| !tree[inner].is_block() && tree[inner].tag() != "br") => {
                push_ruby(tree, at, out);
                return node.end;
            }
            _ => {}
        }
        at + 1
    }
}

fn text_mut(inline: &mut Inline) -> Option<&mut String> {
    match inline {
        Inline::Text(text) | Inline::Styled(text, _) => Some(text),
        _ => None,
    }
}

fn push_text(out: &mut Vec<Inline>, source: &str, style: Style) {
    // The seed stands for what went before, and so decides whether a leading space counts.
    let seed = if out.last().is_none_or(|last| last.text().ends_with(' ')) { ' ' } else { '.' };
    let mut seeded = String::from(seed);
    push_collapsed(&mut seeded, source);
    match (out.last_mut(), &seeded[1..]) {
        (_, "") => {}
        (Some(Inline::Text(last)), text) if style == Style::PLAIN => last.push_str(text),
        (Some(Inline::Styled(last, same)), text) if *same == style => last.push_str(text),
        (_, text) if style == Style::PLAIN => out.push(Inline::Text(text.to_owned())),
        (_, text) => out.push(Inline::Styled(text.to_owned(), style)),
    }
}

/// A `ruby` element may hold several bases, each followed by its reading.
fn push_ruby(tree: &Tree, ruby: usize, out: &mut Vec<Inline>) {
    let mut base = String::new();
    for at in tree.span(ruby) {
        match tree[at].tag() {
            "" if tree.is_in_line(at) => push_collapsed(&mut base, &tree[at].text),
            "img" if tree.is_in_line(at) => {
                push_text(out, &std::mem::take(&mut base), tree[ruby].style);
                out.extend(picture(tree, at));
            }
            "rt" if !base.is_empty() && !tree.label(at).is_empty() => {
                out.push(Inline::Ruby {
                    base: std::mem::take(&mut base).trim_end().to_owned(),
                    reading: tree.label(at),
                });
            }
            _ => {}
        }
    }
    push_text(out, &base, tree[ruby].style);
}

/// An image's address, wherever the page keeps it.
pub fn image_url(tree: &Tree, index: usize) -> Option<url::Url> {
    let node = &tree[index];
    let from_set = || tree.resolve(node.attr("srcset").split_ascii_whitespace().next()?.trim_end_matches(','));
    SOURCES.iter().find_map(|name| tree.resolve(node.attr(name))).or_else(from_set)
}

fn picture(tree: &Tree, index: usize) -> Option<Inline> {
    let node = &tree[index];
    let alt = crate::html::collapse(node.attr("alt"));
    if node.is_named(&["emoji", "smiley", "smilie"]) {
        return Some(Inline::Text(alt));
    }
    let is_pixel = ["width", "height"].iter().any(|side| matches!(node.attr(side), "0" | "1"));
    let is_advert = ["sponsored", "nofollow"].iter().any(|rel| tree[node.link].attr("rel").contains(rel));
    let url =
        image_url(tree, index).filter(|_| !is_pixel && !is_advert && !node.is_named(&["avatar", "icon", "logo"]))?;
    Some(Inline::Image(Image { url: url.into(), alt }))
}

/// Without empty pieces or space at the end.
pub fn tidy(mut line: Vec<Inline>) -> Vec<Inline> {
    line.retain_mut(|inline| text_mut(inline).is_none_or(|text| !text.is_empty()));
    while let Some(text) = line.last_mut().and_then(text_mut) {
        text.truncate(text.trim_end().len());
        if !text.is_empty() {
            break;
        }
        line.pop();
    }
    line
}
