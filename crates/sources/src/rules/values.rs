//! The values of a rule's keys. Each is checked while the file is parsed, so an error carries its line.

use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use dom_query::Matcher;
use encoding_rs::Encoding;
use memchr::memmem::Finder;
use regex::{Regex, RegexBuilder};
use serde::de::value::{SeqAccessDeserializer, StrDeserializer};
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// How many brackets a selector may have; they nest, and its parser recurses.
const MAX_BRACKETS: usize = 32;

/// Declares a wrapper that is parsed from a plain TOML value.
macro_rules! checked {
    ($(#[$doc:meta])* $name:ident($inner:ty), $from:literal, |$value:ident: $raw:ty| $parse:expr) => {
        $(#[$doc])*
        #[derive(Deserialize)]
        #[serde(try_from = $from)]
        pub struct $name($inner);

        impl TryFrom<$raw> for $name {
            type Error = String;

            fn try_from($value: $raw) -> Result<Self, String> {
                $parse.map(Self)
            }
        }

        impl Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    };
}

checked!(Selector(Matcher), "String", |text: String| selector(&text));

checked!(Regexp(Regex), "String", |text: String| {
    RegexBuilder::new(&text).size_limit(1 << 20).build().map_err(|error| {
        let why = error.to_string();
        format!("\"{text}\" is not a regular expression: {}", why.lines().last().unwrap_or_default())
    })
});

checked!(Charset(&'static Encoding), "String", |label: String| {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or(format!("\"{label}\" is not a known charset"))
});

checked!(Seconds(Duration), "f64", |seconds: f64| {
    let delay = Duration::try_from_secs_f64(seconds).ok().filter(|delay| delay.as_secs() <= 3600);
    delay.ok_or_else(|| "the delay must be 0 to 3600 seconds".to_owned())
});

checked!(
    /// Without `www.` or `m.`. People paste whole URLs here, so those are read too.
    Host(String),
    "String",
    |text: String| {
        let bare = text.trim().rsplit("://").next().unwrap_or_default().trim_start_matches("*.");
        let url = url::Url::parse(&format!("http://{bare}")).map_err(|_| format!("\"{text}\" is not a host name"));
        url.map(|url| crate::address::site(&url).to_owned())
    }
);

fn selector(text: &str) -> Result<Matcher, String> {
    if text.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err(format!("a selector may have at most {MAX_BRACKETS} brackets"));
    }
    Matcher::new(text).map_err(|_| format!("\"{text}\" is not a CSS selector"))
}

/// A selector that is tried on every page, and so is first ruled out by a search of the source for its names.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Fingerprint {
    pub matcher: Matcher,
    /// A class or id that each alternative needs; empty for one that is too intricate to tell.
    names: Vec<Finder<'static>>,
}

impl TryFrom<String> for Fingerprint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let name = |alternative: &str| {
            let (_, rest) = alternative.split_once(['.', '#']).filter(|_| !text.contains(['(', '[', '\\']))?;
            rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next().map(str::to_owned)
        };
        Ok(Self {
            matcher: selector(&text)?,
            names: text.split(',').map(|part| Finder::new(&name(part).unwrap_or_default()).into_owned()).collect(),
        })
    }
}

impl Fingerprint {
    pub fn may_match(&self, source: &str) -> bool {
        self.names.iter().any(|name| name.find(source.as_bytes()).is_some())
    }
}

/// Where a piece of text is: `selector`, `selector@attribute` or `json:path`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub enum Value {
    Text(Matcher),
    Attribute(Matcher, String),
    Json(String),
}

impl TryFrom<String> for Value {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        if let Some(path) = text.strip_prefix("json:") {
            return Ok(Self::Json(path.trim().to_owned()));
        }
        match text.rsplit_once('@').filter(|(_, name)| !name.contains([']', ')'])) {
            Some((element, name)) => Ok(Self::Attribute(selector(element)?, name.trim().to_ascii_lowercase())),
            None => selector(text).map(Self::Text),
        }
    }
}

/// A string, or an array of them.
pub struct OneOrMore<T>(Vec<T>);

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for OneOrMore<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMoreVisitor(PhantomData)).map(Self)
    }
}

struct OneOrMoreVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMoreVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a string or an array of strings")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        T::deserialize(StrDeserializer::new(text)).map(|one| vec![one])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}
