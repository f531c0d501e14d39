//! What a reader can ask of an export.

use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::Deserialize;

use crate::{Error, Result};

/// How to export. The default is the whole book as an EPUB, with the author's notes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExportOptions {
    /// The kind of file.
    pub format: Format,
    /// The position of the first chapter, from 1.
    pub first: Option<u32>,
    /// The position of the last.
    pub last: Option<u32>,
    /// Whether to leave out the author's notes before and after chapters.
    pub without_notes: bool,
    /// Whether an EPUB runs in columns, from right to left.
    pub vertical: bool,
    /// The script to convert a Chinese book to.
    pub script: Option<Script>,
}

impl ExportOptions {
    /// Sets the chapters from text such as `5`, `5-20`, `5-` or `-20`.
    pub fn set_range(&mut self, range: &str) -> Result<()> {
        let refusal = || Error::Invalid(format!("`{range}` is not a range of chapters, such as 5, 5-20, 5- or -20"));
        let bound = |text: &str| match text.trim() {
            "" => Ok(None),
            text => text.parse().ok().filter(|position| *position > 0).map(Some).ok_or_else(refusal),
        };
        let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
        (self.first, self.last) = (bound(first)?, bound(last)?);
        match (self.first, self.last) {
            (None, None) => Err(refusal()),
            (Some(first), Some(last)) if first > last => Err(refusal()),
            _ => Ok(()),
        }
    }
}

/// A kind of file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Format {
    /// EPUB 3.
    #[default]
    Epub,
    /// Plain text in UTF-8.
    Txt,
    /// Markdown, with GitHub's tables and footnotes.
    Markdown,
    /// JSON, with each chapter as text and as a document.
    Json,
}

impl Format {
    /// The end of a file's name, without the dot.
    pub fn extension(self) -> &'static str {
        ["epub", "txt", "md", "json"][self as usize]
    }

    /// The value of a `Content-Type` header.
    pub fn media_type(self) -> &'static str {
        ["application/epub+zip", "text/plain; charset=utf-8", "text/markdown; charset=utf-8", "application/json"]
            [self as usize]
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().trim_start_matches('.').to_lowercase().as_str() {
            "epub" => Ok(Self::Epub),
            "txt" | "text" => Ok(Self::Txt),
            "md" | "markdown" => Ok(Self::Markdown),
            "json" => Ok(Self::Json),
            _ => Err(Error::Invalid(format!("`{name}` is not a format: use epub, txt, md or json"))),
        }
    }
}

impl TryFrom<String> for Format {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

/// A way to write Chinese.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Script {
    /// 简体.
    Simplified,
    /// 繁體, in the forms used in Taiwan.
    Traditional,
}

impl Script {
    pub(super) fn convert(self, text: &mut String) {
        *text = match self {
            Self::Simplified => hanconv::tw2s(&text),
            Self::Traditional => hanconv::s2tw(&text),
        };
    }

    pub(super) fn language(self) -> &'static str {
        ["zh-Hans", "zh-Hant"][self as usize]
    }
}

impl FromStr for Script {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "simplified" | "zh-hans" => Ok(Self::Simplified),
            "traditional" | "zh-hant" => Ok(Self::Traditional),
            _ => Err(Error::Invalid(format!("`{name}` is not a script: use simplified or traditional"))),
        }
    }
}

/// How to cut a book into several files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// One for each of the site's volumes.
    Volume,
    /// One for each run of this many chapters.
    Count(NonZeroUsize),
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |_| Error::Invalid(format!("`{text}` is not a split: use `volume` or a number of chapters"));
        match text.trim().to_lowercase().as_str() {
            "volume" | "volumes" => Ok(Self::Volume),
            count => count.parse().map(Self::Count).map_err(refusal),
        }
    }
}
