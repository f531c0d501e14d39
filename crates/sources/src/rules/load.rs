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
    let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
    let line_of = |piece: &str| line_at(text.find(piece).unwrap_or(0));
    if is_malformed {
        return Err(error(line_of("\u{fffd}"), "the file is not UTF-8; save it as UTF-8"));
    }
    let mut rule: Rule =
        toml::from_str(&text).map_err(|why| error(line_at(why.span().map_or(0, |span| span.start)), why.message()))?;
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
