//! Bytes to text, by what is declared and never by guessing.

use std::borrow::Cow;

use dom_query::Document;
use encoding_rs::{Encoding, UTF_8};

use crate::{MAX_PAGE_BYTES, Page, Problem, ProblemKind};

/// How far into a page a `meta` tag may declare the charset.
const META_WINDOW: usize = 1024;

/// Decodes by the BOM, else the rule's charset, the header's, a `meta` tag's, or UTF-8.
pub fn decode<'a>(page: Page<'a>, ruled: Option<&'static Encoding>) -> Result<Cow<'a, str>, Problem> {
    if page.body.len() > MAX_PAGE_BYTES {
        let message = format!("the page is larger than the limit of {} MiB", MAX_PAGE_BYTES >> 20);
        return Err(Problem::new(ProblemKind::PastLimit, message));
    }
    let declared = ruled.or_else(|| charset_parameter(page.content_type)).or_else(|| meta_charset(page.body));
    let (text, used, had_errors) = declared.unwrap_or(UTF_8).decode(page.body);
    if had_errors && is_garbled(&text) {
        let cause = match declared {
            Some(_) => format!("the page is not valid {}, the charset declared for it", used.name()),
            None => "the page declares no charset and is not UTF-8".to_owned(),
        };
        let host = page.url.host_str().unwrap_or_default();
        let message = format!("{cause}; name its charset in a rule for {host}, for example charset = \"gbk\"");
        return Err(Problem::new(ProblemKind::Charset, message));
    }
    Ok(text)
}

fn charset_parameter(content_type: &str) -> Option<&'static Encoding> {
    let lower = content_type.to_ascii_lowercase();
    let label = lower.split_once("charset")?.1.split(';').next()?;
    Encoding::for_label(label.trim_matches([' ', '=', '"', '\'']).as_bytes())
}

fn meta_charset(body: &[u8]) -> Option<&'static Encoding> {
    let window = String::from_utf8_lossy(&body[..body.len().min(META_WINDOW)]);
    // Parsing stops at the tag after the last that could declare one, which is seldom far in.
    let last = window.to_ascii_lowercase().rfind("charset")?;
    let head = Document::from(&window[..window[last..].find('<').map_or(window.len(), |next| last + next)]);
    let declared = head.root().descendants_it().filter(|node| node.has_name("meta")).find_map(|meta| {
        let label = meta.attr("charset").and_then(|label| Encoding::for_label(label.as_bytes()));
        label.or_else(|| charset_parameter(&meta.attr("content")?))
    });
    // A tag that could be read as ASCII is not in UTF-16, whatever it says.
    declared.map(Encoding::output_encoding)
}

/// Sites cut the odd character in half. The wrong charset breaks far more than that.
fn is_garbled(text: &str) -> bool {
    let broken = text.matches('\u{fffd}').count();
    broken > 2 && broken * 25 > text.chars().filter(|character| !character.is_ascii()).count()
}
