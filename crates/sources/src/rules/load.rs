//! From a rule's file to a rule, or to an error with its line.

use super::format::Rule;
use crate::MAX_RULE_BYTES;

/// A rule file that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct RuleError {
    /// The file's path.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

pub fn load(file: &str, bytes: &[u8]) -> Result<Rule, RuleError> {
    let error = |line, message: &str| RuleError { file: file.to_owned(), line, message: message.to_owned() };
    if bytes.len() > MAX_RULE_BYTES {
        return Err(error(1, &format!("the file is larger than the limit of {} KiB", MAX_RULE_BYTES >> 10)));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let line_of = |piece: &str| line_at(&text, text.find(piece).unwrap_or(0));
    if is_malformed {
        return Err(error(line_of("\u{fffd}"), "the file is not UTF-8; save it as UTF-8"));
    }
    let mut rule: Rule = toml::from_str(&text).map_err(|why| {
        let (line, message) = toml_mistake(&text, &why);
        error(line, &message)
    })?;
    if rule.hosts.is_empty() && rule.fingerprint.is_none() {
        return Err(error(1, "the rule needs `hosts` or `fingerprint`, above the first [section], to match a page"));
    }
    if let Some(name) = unknown_variable(&rule) {
        let message = format!("{{{name}}} is neither a group of urls.pattern nor a key of [vars]");
        return Err(error(line_of(&format!("{{{name}")), &message));
    }
    let stem = std::path::Path::new(file).file_stem().unwrap_or_default();
    rule.name = stem.to_string_lossy().to_lowercase();
    Ok(rule)
}

/// The line of a mistake in TOML, and its cause. It does not quote the line, which may hold a secret.
///
/// The parser's own words do not help with characters that come from pasting, or with a backslash.
pub fn toml_mistake(text: &str, error: &toml::de::Error) -> (usize, String) {
    let line = line_at(text, error.span().map_or(0, |span| span.start));
    let (words, is_syntax) = (text.lines().nth(line - 1).unwrap_or_default(), text.parse::<toml::Table>().is_err());
    let hints = [
        (&['\u{a0}', '\u{3000}'][..], "; the line has a no-break or wide space, which must be a plain one"),
        (&['“', '”', '‘', '’'], "; the line has curly quotation marks, which must be straight ones"),
        (&['\\'], "; put text that has a backslash in 'single quotes'"),
    ];
    let hint = hints.iter().find(|(signs, _)| is_syntax && words.contains(*signs)).map_or("", |(_, hint)| hint);
    (line, format!("{}{hint}", error.message()))
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

fn unknown_variable(rule: &Rule) -> Option<&str> {
    let requests = rule
        .list
        .request
        .iter()
        .flat_map(|request| request.form.iter().flat_map(|form| form.values()).chain([&request.url]));
    let templates = requests.chain(&rule.urls.book).chain(rule.list.json.as_ref().map(|json| &json.url));
    let names = templates.flat_map(|template| template.split('{').skip(1)).filter_map(|piece| piece.split('}').next());
    let is_group =
        |name: &str| rule.urls.pattern.iter().any(|pattern| pattern.capture_names().any(|group| group == Some(name)));
    names
        .filter(|name| !name.starts_with('.'))
        .find(|name| *name != "book" && !rule.vars.contains_key(*name) && !is_group(name))
}
