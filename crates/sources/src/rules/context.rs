//! A rule's variables, templates and paths into JSON, as one page fills them.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use url::Url;

use super::format::{JsonSource, Rule};
use super::values::Value;
use crate::MAX_NODES;
use crate::html::Tree;

#[derive(Default)]
pub struct Context {
    vars: BTreeMap<String, String>,
    json: BTreeMap<String, Json>,
}

/// A place in a JSON document, with the root that its references point into.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    root: &'a Json,
    pub value: &'a Json,
}

impl Context {
    /// The variables that a URL alone gives: the named groups of `urls.pattern`. `None` if that does not match.
    pub fn of_url(rule: &Rule, url: &Url) -> Option<Self> {
        let pattern = rule.urls.pattern.as_ref()?;
        let captures = pattern.captures(&url[url::Position::BeforePath..url::Position::AfterQuery])?;
        let value = |name: &str| (name.to_owned(), captures.name(name).map_or("", |group| group.as_str()).to_owned());
        Some(Self { vars: pattern.capture_names().flatten().map(value).collect(), json: BTreeMap::new() })
    }

    /// `known` are the variables of the book's page, which hold for the further pages of its list too.
    pub fn new(rule: &Rule, tree: &Tree, text: &str, known: BTreeMap<String, String>) -> Self {
        let mut context = Self::of_url(rule, &tree.url).unwrap_or_default();
        context.vars.insert("book".to_owned(), tree.url[..url::Position::AfterPath].trim_end_matches('/').to_owned());
        let read = |(name, source): (&String, _)| Some((name.clone(), read_json(source, tree, text)?));
        context.json = rule.json.iter().filter_map(read).collect();
        for (name, value) in &rule.vars {
            let value = context.value(value, tree);
            context.vars.extend(value.map(|value| (name.clone(), value)));
        }
        context.vars.extend(known);
        context
    }

    /// The variables that further pages of the list need.
    pub fn for_later(&self, rule: &Rule) -> BTreeMap<String, String> {
        if rule.list.json.is_some() { self.vars.clone() } else { BTreeMap::new() }
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str)
    }

    /// The first text that is not empty.
    pub fn value(&self, value: &Value, tree: &Tree) -> Option<String> {
        let texts: Vec<String> = match value {
            Value::Text(matcher) => tree.select(matcher).into_iter().take(20).map(|node| tree.label(node)).collect(),
            Value::Attribute(matcher, name) => {
                tree.select(matcher).into_iter().map(|node| tree[node].attr(name).to_owned()).collect()
            }
            Value::Json(path) => self.find(path).into_iter().filter_map(Place::text).collect(),
        };
        texts.into_iter().find(|text| !text.is_empty())
    }

    pub fn first(&self, values: &[Value], tree: &Tree) -> Option<String> {
        values.iter().find_map(|value| self.value(value, tree))
    }

    /// Fills each `{name}` from the row, else from the variables. `None` if one has no value.
    pub fn fill(&self, template: &str, row: Option<Place>) -> Option<String> {
        let mut pieces = template.split('{');
        let mut filled = pieces.next()?.to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}')?;
            let (name, row) = name.strip_prefix('.').map_or((name, None), |field| (field, row));
            let value = match row {
                Some(row) => row.text_at(name)?,
                None => self.var(name)?.to_owned(),
            };
            filled.extend([&*value, rest]);
        }
        Some(filled)
    }

    /// The places at a path whose first step names an entry of `[json]`.
    pub fn find(&self, path: &str) -> Vec<Place<'_>> {
        let path = self.fill(path, None).unwrap_or_default();
        let (name, rest) = path.split_once('.').unwrap_or((&path, ""));
        self.json.get(name).map(|root| Place { root, value: root }.find(rest)).unwrap_or_default()
    }
}

impl Place<'_> {
    /// Steps are parted by dots. `*` takes every item, and `a|b` the first key that exists. An object that is only a
    /// `__ref`, as in Apollo's cache, stands for the root's entry of that name.
    pub fn find(self, path: &str) -> Vec<Self> {
        let follow = |value| match Json::get(value, "__ref").and_then(Json::as_str) {
            Some(name) => self.root.get(name).unwrap_or(value),
            None => value,
        };
        let values = path.split('.').filter(|step| !step.is_empty()).fold(vec![self.value], |values, step| {
            let next = values.into_iter().flat_map(|value| match value {
                Json::Array(items) if step == "*" => items.iter().collect(),
                Json::Object(fields) if step == "*" => fields.values().collect(),
                Json::Array(items) => Vec::from_iter(step.parse().ok().and_then(|index: usize| items.get(index))),
                _ => Vec::from_iter(step.split('|').find_map(|key| value.get(key))),
            });
            next.map(follow).take(MAX_NODES).collect()
        });
        values.into_iter().map(|value| Self { value, ..self }).collect()
    }

    fn text(self) -> Option<String> {
        match self.value {
            Json::String(text) => Some(text.trim().to_owned()),
            Json::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn text_at(self, path: &str) -> Option<String> {
        self.find(path).into_iter().find_map(Self::text)
    }
}

fn read_json(source: &JsonSource, tree: &Tree, page: &str) -> Option<Json> {
    let texts: Vec<&str> = match (&source.script, &source.after) {
        (Some(selector), _) => tree.select(selector).into_iter().map(|script| &*tree[script].text).collect(),
        (None, Some(_)) => tree.scripts().map(|script| &*script.text).collect(),
        (None, None) => vec![page],
    };
    let parse = |text: &str| {
        let json = text.trim_start_matches(|c: char| c.is_whitespace() || c == '=' || c == ':');
        serde_json::Deserializer::from_str(json).into_iter::<Json>().next()?.ok()
    };
    let mut json = texts.into_iter().find_map(|text| match &source.after {
        Some(marker) => {
            text.match_indices(marker.as_str()).take(20).find_map(|(at, _)| parse(&text[at + marker.len()..]))
        }
        None => parse(text),
    })?;
    for step in source.path.split('.').filter(|step| !step.is_empty()) {
        json = json.get_mut(step)?.take();
    }
    Some(json)
}
