//! A quick pass over the tags before parsing, for two things that the parser cannot do.
//!
//! It refuses tags with too many attributes, and it escapes prose in angle brackets, such as `<Fireball>`, which
//! would otherwise vanish as an unknown element.

use std::borrow::Cow;
use std::collections::HashSet;

use memchr::{memchr, memchr_iter};

use crate::{MAX_ATTRIBUTES, Problem, ProblemKind};

/// Returns the markup, with prose in angle brackets escaped.
pub fn prescan(html: &str) -> Result<Cow<'_, str>, Problem> {
    let mut suspects = Vec::new();
    let mut closed = HashSet::new();
    let mut at = 0;
    while let Some(offset) = memchr(b'<', &html.as_bytes()[at..]) {
        let start = at + offset;
        let rest = &html[start + 1..];
        at = start + 1;
        if let Some(comment) = rest.strip_prefix("!--") {
            at += comment.find('>').filter(|end| *end < 2).or_else(|| comment.find("-->")).unwrap_or(comment.len()) + 3;
        } else if let Some(tag) = Tag::read(rest.strip_prefix('/').unwrap_or(rest))? {
            let closing = rest.starts_with('/');
            at += tag.length + usize::from(closing);
            if closing {
                if !is_element(tag.name) || is_capitalised(tag.name) {
                    closed.insert(tag.name.to_ascii_lowercase());
                }
            } else if tag.name.eq_ignore_ascii_case("script") || tag.name.eq_ignore_ascii_case("style") {
                at += raw_text_length(&html[at..], tag.name);
            } else if tag.may_be_prose() {
                suspects.push((start, tag));
            }
        }
    }
    suspects
        .retain(|(_, tag)| tag.words > 0 && is_element(tag.name) || !closed.contains(&tag.name.to_ascii_lowercase()));
    if suspects.is_empty() {
        return Ok(Cow::Borrowed(html));
    }
    let (mut escaped, mut copied) = (String::with_capacity(html.len() + 3 * suspects.len()), 0);
    for (start, _) in suspects {
        escaped.extend([&html[copied..start], "&lt;"]);
        copied = start + 1;
    }
    Ok(Cow::Owned(escaped + &html[copied..]))
}

struct Tag<'a> {
    name: &'a str,
    /// Bytes from the name up to the closing bracket.
    length: usize,
    /// Attributes, or words after the first.
    words: usize,
    /// Whether it has `=` or ends in `/`, as only markup does.
    is_markup: bool,
}

impl<'a> Tag<'a> {
    fn read(text: &'a str) -> Result<Option<Self>, Problem> {
        let bytes = text.as_bytes();
        if !bytes.first().is_some_and(u8::is_ascii_alphabetic) {
            return Ok(None);
        }
        let separates = |byte: u8| byte.is_ascii_whitespace() || byte == b'/';
        let name_end = bytes.iter().position(|&byte| separates(byte) || byte == b'>').unwrap_or(bytes.len());
        let mut tag = Self { name: &text[..name_end], length: name_end, words: 0, is_markup: false };
        let (mut in_word, mut wants_value) = (false, false);
        while let Some(&byte) = bytes.get(tag.length).filter(|byte| **byte != b'>') {
            tag.length += 1;
            match byte {
                b'=' => (tag.is_markup, wants_value) = (true, true),
                b'"' | b'\'' if wants_value => {
                    tag.length = memchr(byte, &bytes[tag.length..]).map_or(text.len(), |end| tag.length + end + 1);
                    (in_word, wants_value) = (false, false);
                }
                _ if separates(byte) => in_word = false,
                _ => {
                    tag.words += usize::from(!in_word);
                    (in_word, wants_value) = (true, false);
                }
            }
        }
        if tag.words > MAX_ATTRIBUTES {
            let message = format!("a tag has more than the limit of {MAX_ATTRIBUTES} attributes");
            return Err(Problem::new(ProblemKind::PastLimit, message));
        }
        tag.is_markup |= text[..tag.length].ends_with('/');
        Ok(Some(tag))
    }

    /// An unknown word, or a phrase that happens to start with an element's name, like `<Time Stop>`.
    fn may_be_prose(&self) -> bool {
        if self.is_markup {
            return false;
        }
        let one_letter = matches!(self.name, "A" | "I");
        let phrase = (is_capitalised(self.name) || one_letter) && self.words > 0;
        let component = self.name.contains(['-', ':']) && !self.name.starts_with(|c: char| c.is_ascii_uppercase());
        phrase || !is_element(self.name) && !component
    }
}

fn is_capitalised(name: &str) -> bool {
    matches!(name.as_bytes(), [first, second, ..] if first.is_ascii_uppercase() && second.is_ascii_lowercase())
}

fn raw_text_length(text: &str, name: &str) -> usize {
    let closes = |at: &usize| {
        let tag = text[at + 1..].strip_prefix('/').and_then(|rest| rest.get(..name.len()));
        tag.is_some_and(|tag| tag.eq_ignore_ascii_case(name))
    };
    memchr_iter(b'<', text.as_bytes()).find(closes).unwrap_or(text.len())
}

fn is_element(name: &str) -> bool {
    const ELEMENTS: &str = "a abbr acronym address applet area article aside audio b base basefont bdi bdo big blink \
        blockquote body br button canvas caption center cite code col colgroup data datalist dd del details dfn dialog \
        dir div dl dt em embed fieldset figcaption figure font footer form frame frameset h1 h2 h3 h4 h5 h6 head header \
        hgroup hr html i iframe img input ins kbd label legend li link main map mark marquee math menu meta nav nobr \
        noframes noscript object ol optgroup option output p param picture pre progress q rb rp rt rtc ruby s samp script \
        section select slot small source span strike strong style sub summary sup svg table tbody td template textarea \
        tfoot th thead time title tr track tt u ul var video wbr";
    static KNOWN: std::sync::LazyLock<HashSet<&str>> = std::sync::LazyLock::new(|| ELEMENTS.split(' ').collect());
    matches!(name, "p" | "a" | "br" | "div" | "li" | "span" | "td" | "dd")
        || KNOWN.contains(&*name.to_ascii_lowercase())
}
