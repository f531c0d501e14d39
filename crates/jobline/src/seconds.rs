//! Lengths of time as people write them in flags and settings.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use crate::Error;

/// A length of time in a flag or a setting: a number of seconds, or text such as `90s`, `5 minutes`, `2h` or `7d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl Seconds {
    /// This many whole seconds.
    pub const fn new(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl FromStr for Seconds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_lowercase();
        let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
        let unit = match unit {
            "ms" => Some(0.001),
            "" | "s" | "sec" | "second" | "seconds" => Some(1.0),
            "m" | "min" | "minute" | "minutes" => Some(60.0),
            "h" | "hour" | "hours" => Some(3600.0),
            "d" | "day" | "days" => Some(86_400.0),
            _ => None,
        };
        let seconds = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit);
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).map(Self).ok_or_else(|| {
            Error::Invalid(format!("{text:?} is not a length of time; write seconds, or as in 90s, 5m, 2h or 7d"))
        })
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_spaces_and_case_are_understood() {
        for (text, millis) in [("0", 0), ("1.5", 1500), (" 90S ", 90_000), ("5 Minutes", 300_000), ("250ms", 250)] {
            assert_eq!(text.parse::<Seconds>().unwrap().0.as_millis(), millis, "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "-1", "soon", "1 month", "1,5", "1h30m", "nan", "1e400", &"9".repeat(40)] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
