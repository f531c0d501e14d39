//! Site rules: the built-in ones and the user's, and what they say of a URL.

mod context;
mod format;
mod load;
mod values;

use std::sync::{Arc, LazyLock};

pub(crate) use context::{Context, Place};
pub(crate) use format::{JsonList, Rule};
pub use load::{RuleError, toml_mistake};
use url::Url;
pub(crate) use values::{Regexp, Value};

use crate::html::Tree;
use crate::{Site, address};

macro_rules! built_in {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../../rules/", $name, ".toml")))),*] };
}

/// Fingerprints are tried in this order, so a theme comes before the platform that it runs on.
static BUILT_IN: LazyLock<Vec<Arc<Rule>>> = LazyLock::new(|| {
    let files = built_in![
        "aozora",
        "ao3",
        "kakuyomu",
        "royalroad",
        "scribblehub",
        "syosetu",
        "madara",
        "novelfull",
        "biquge",
        "jieqi",
        "wordpress",
    ];
    let load = |(name, text): (&str, &str)| load::load(name, text.as_bytes()).expect("built-in rules are valid");
    files.map(load).map(Arc::new).into()
});

/// The rule of a site that has none.
static NO_RULE: LazyLock<Rule> = LazyLock::new(Rule::default);

/// A set of site rules, and through it all extraction. Cheap to clone.
#[derive(Clone)]
pub struct Rules {
    /// In order of precedence.
    rules: Vec<Arc<Rule>>,
    errors: Vec<RuleError>,
}

/// A rule, as a listing shows it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct RuleSummary {
    /// Its file's name without `.toml`.
    pub name: String,
    /// The hosts that it serves, with their subdomains.
    pub hosts: Vec<String>,
    /// Whether it also serves any page with its fingerprint.
    pub fingerprint: bool,
    /// The user's file, unless it is built in.
    pub file: Option<String>,
}

impl Rules {
    /// No rules: automatic extraction alone.
    pub fn none() -> Self {
        Self { rules: Vec::new(), errors: Vec::new() }
    }

    /// The rules that ship with the program.
    pub fn builtin() -> Self {
        Self { rules: BUILT_IN.clone(), errors: Vec::new() }
    }

    /// The user's files, each a path and its bytes, ahead of the built-in rules. A file replaces the built-in rule
    /// of its name. A broken one is left out and listed in [`Self::errors`].
    pub fn with_user_files(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        let mut set = Self::none();
        for (file, bytes) in files {
            match load::load(&file, &bytes) {
                Ok(rule) => set.rules.push(Arc::new(Rule { file: Some(file), ..rule })),
                Err(error) => set.errors.push(error),
            }
        }
        let kept: Vec<_> = BUILT_IN.iter().filter(|rule| set.by_name(&rule.name).is_none()).cloned().collect();
        set.rules.extend(kept);
        set
    }

    /// The user's files that could not be used.
    pub fn errors(&self) -> &[RuleError] {
        &self.errors
    }

    /// Every rule in use, in order of precedence.
    pub fn summaries(&self) -> Vec<RuleSummary> {
        let summary = |rule: &Arc<Rule>| RuleSummary {
            name: rule.name.clone(),
            hosts: rule.hosts.iter().map(|host| host.to_string()).collect(),
            fingerprint: rule.fingerprint.is_some(),
            file: rule.file.clone(),
        };
        self.rules.iter().map(summary).collect()
    }

    /// How the rule for this URL's host asks to be fetched.
    pub fn site(&self, url: &Url) -> Site {
        self.by_host(url).map_or_else(Site::default, |rule| Site {
            rule: Some(rule.name.clone()),
            delay: rule.delay.as_deref().copied(),
            age_cookie: rule.age_cookie.clone(),
        })
    }

    /// What to fetch for a submitted URL: the book's page if a rule knows it, and never a tracking parameter.
    pub fn book_url(&self, url: &Url) -> Url {
        let url = address::clean(url);
        let ruled = |rule: &Rule| url.join(&Context::of_url(rule, &url)?.fill(rule.urls.book.as_ref()?, None)?).ok();
        self.by_host(&url).and_then(ruled).unwrap_or(url)
    }

    /// A book's identity: the same for `http` and `https`, for desktop and mobile hosts, and with any tracking.
    /// This is stored data.
    pub fn book_key(&self, url: &Url) -> String {
        let url = self.book_url(url);
        let context = self.by_host(&url).and_then(|rule| Context::of_url(rule, &url));
        let page = context.and_then(|context| Some(format!("#{}", context.var("id")?.to_lowercase())));
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}{}", address::site(&url), page.unwrap_or_else(|| address::page_key(&url)))
    }

    /// A chapter's identity within its book: the site's id if a rule knows it, else the path and query.
    /// This is stored data.
    pub fn chapter_key(&self, url: &Url) -> String {
        let key = address::page_key(url);
        let id = |rule: &Rule| Some(format!("#{}", rule.urls.chapter_id.as_ref()?.captures(&key)?.get(1)?.as_str()));
        self.by_host(url).and_then(id).unwrap_or(key)
    }

    pub(crate) fn by_name(&self, name: &str) -> Option<&Rule> {
        self.rules.iter().map(|rule| &**rule).find(|rule| rule.name == name)
    }

    pub(crate) fn by_host(&self, url: &Url) -> Option<&Rule> {
        let host = url.host_str()?;
        let covers =
            |domain: &str| host.strip_suffix(domain).is_some_and(|front| front.is_empty() || front.ends_with('.'));
        self.rules.iter().map(|rule| &**rule).find(|rule| rule.hosts.iter().any(|domain| covers(domain)))
    }

    pub(crate) fn by_fingerprint(&self, tree: &Tree, source: &str) -> &Rule {
        let fits = |print: &values::Fingerprint| print.may_match(source) && !tree.select(&print.matcher).is_empty();
        let mut rules = self.rules.iter().map(|rule| &**rule);
        rules.find(|rule| rule.fingerprint.as_ref().is_some_and(fits)).unwrap_or(&NO_RULE)
    }
}
