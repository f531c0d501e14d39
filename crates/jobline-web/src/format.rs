//! Numbers, times and long text, as people read them. Templates pass values or references, hence `Borrow`.

use std::borrow::Borrow;
use std::fmt::Display;

use jiff::Timestamp;

/// A whole number, with commas between its thousands.
pub fn count(number: impl Display) -> String {
    let mut digits = number.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|place| digits.insert(place, ','));
    digits
}

/// A number with up to three digits, as in "0.25", "12" or "1.5k".
pub fn brief(number: f64) -> String {
    match number {
        1e6.. => format!("{}M", brief(number / 1e6)),
        1e3.. => format!("{}k", brief(number / 1e3)),
        _ => three_digits(number),
    }
}

fn three_digits(number: f64) -> String {
    let scale = [(100.0, 1.0), (10.0, 10.0)].iter().find(|(least, _)| number >= *least).map_or(100.0, |step| step.1);
    ((number * scale).round() / scale).to_string()
}

/// Milliseconds in the unit that fits, with up to three digits.
pub fn span(millis: f64) -> String {
    let (size, unit) = unit(millis);
    format!("{} {unit}", three_digits(millis / size))
}

/// Milliseconds in whole units.
pub fn rough(millis: i64) -> String {
    let (size, unit) = unit(millis as f64);
    format!("{} {unit}", millis / size as i64)
}

/// The largest unit that fits, with its milliseconds.
pub fn unit(millis: f64) -> (f64, &'static str) {
    let units = [(86_400e3, "d"), (3_600e3, "h"), (60e3, "min"), (1e3, "s")];
    units.into_iter().find(|(size, _)| millis >= *size).unwrap_or((1.0, "ms"))
}

pub fn utc(time: impl Borrow<i64>) -> String {
    Timestamp::from_millisecond(*time.borrow()).unwrap_or_default().strftime("%F %T UTC").to_string()
}

/// At most so many bytes of the start, and `…` if there is more.
pub fn start(text: impl Display, most: usize) -> String {
    let mut text = text.to_string();
    if text.len() > most {
        text.replace_range(text.floor_char_boundary(most).., "…");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_spans_are_short() {
        assert_eq!([0, 999, 1000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!([0.256, 12.34, 1500.0, 2e6].map(brief), ["0.26", "12.3", "1.5k", "2M"]);
        assert_eq!([0.5, 1500.0, 90e3].map(span), ["0.5 ms", "1.5 s", "1.5 min"]);
    }
}
