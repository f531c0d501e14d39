//! Settings that must reach no log or error.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

/// Text that never prints.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps `text`, without the spaces around it.
    pub fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Reads an optional setting that must be an HTTP or HTTPS URL.
    pub fn deserialize_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        let secret = Self::deserialize(deserializer)?;
        match Url::parse(secret.expose()) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(secret)),
            _ => Err(D::Error::custom("expected a URL that starts with http:// or https://")),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Serde's own message would repeat the value.
        let text = String::deserialize(deserializer).map_err(|_| D::Error::custom("expected text in quotes"))?;
        if text.trim().is_empty() || text.trim().contains(char::is_control) {
            return Err(D::Error::custom("expected one line of text; leave the setting out for none"));
        }
        Ok(Self::new(&text))
    }
}
