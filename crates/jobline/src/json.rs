//! Results and payloads, as they are shown.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// JSON, kept as it was written, so that no number is rounded and no key is moved. The default is `null`.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = Value))]
pub struct Json(Box<RawValue>);

impl Json {
    /// A value as JSON.
    pub fn of(value: impl Serialize) -> serde_json::Result<Self> {
        to_raw_value(&value).map(Self)
    }

    /// JSON as itself, and any other text as a string. So is JSON that is nested too deeply to be read.
    pub(crate) fn or_string(text: &str) -> Self {
        let json = serde_json::from_str::<serde_json::Value>(text).and_then(|_| serde_json::from_str(text));
        json.map(Self).or_else(|_| Self::of(text)).unwrap_or_default()
    }

    /// Reads it as a `T`.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.0.get())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.get())
    }
}

/// Compares the texts.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}
