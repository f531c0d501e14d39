//! What a rule file may say. `docs/rules.md` explains each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::values::{Charset, Fingerprint, Host, OneOrMore, Regexp, Seconds, Selector, Value};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The file's name without `.toml`.
    #[serde(skip)]
    pub name: String,
    /// The path of a user's file.
    #[serde(skip)]
    pub file: Option<String>,
    pub hosts: OneOrMore<Host>,
    pub fingerprint: Option<Fingerprint>,
    pub charset: Option<Charset>,
    pub delay: Option<Seconds>,
    pub age_cookie: Option<String>,
    pub remove: OneOrMore<Selector>,
    pub urls: Urls,
    pub json: BTreeMap<String, JsonSource>,
    pub vars: BTreeMap<String, Value>,
    pub book: Book,
    pub list: List,
    pub chapter: Chapter,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Urls {
    pub pattern: Option<Regexp>,
    pub book: Option<String>,
    pub chapter_id: Option<Regexp>,
}

/// Where a page keeps some JSON. With neither `script` nor `after`, the page itself is JSON.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JsonSource {
    pub script: Option<Selector>,
    pub after: Option<String>,
    pub path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Book {
    pub title: OneOrMore<Value>,
    pub author: OneOrMore<Value>,
    pub cover: OneOrMore<Value>,
    pub no_cover: bool,
    pub synopsis: OneOrMore<Value>,
    pub status: OneOrMore<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct List {
    pub links: Option<Selector>,
    pub volumes: Option<Selector>,
    pub locked: Option<Selector>,
    pub next: Option<Selector>,
    pub newest_first: Option<bool>,
    pub excerpt: bool,
    pub request: Vec<Request>,
    pub json: Option<JsonList>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub url: String,
    pub form: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JsonList {
    pub volumes: Option<String>,
    pub volume_title: Option<String>,
    pub volume_id: Option<String>,
    pub rows: String,
    pub title: String,
    pub url: String,
    pub date: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chapter {
    pub title: OneOrMore<Value>,
    pub text: OneOrMore<Selector>,
    pub notes: Option<Selector>,
    pub remove_text: OneOrMore<Regexp>,
    pub next_page: Option<Selector>,
    pub locked: Option<Selector>,
}

impl Rule {
    /// Whether a key that matches nothing means that the site has changed.
    pub fn is_strict(&self) -> bool {
        self.file.is_some() || !self.hosts.is_empty()
    }
}
