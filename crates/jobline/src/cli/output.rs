//! Printing, as text or JSON. Nothing that a job wrote reaches the terminal as a control character.

use std::io::{ErrorKind, Write};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::{Error, Result};

/// The most characters in a table's cell.
const CELL: usize = 80;

/// The `--json` flag.
#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct Output {
    /// Print JSON
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

impl Output {
    /// Prints `value` as JSON or else what `text` gives, with control characters escaped.
    pub fn print<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let lines = if self.json {
            let json = serde_json::to_string_pretty(value).map_err(Error::unreadable)?;
            escaped(&json, |c| format!("\\u{:04x}", c as u32))
        } else {
            printable(&text(value))
        };
        match writeln!(std::io::stdout().lock(), "{}", lines.trim_end()) {
            // A reader such as `head` may leave early.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::System(error.to_string())),
            _ => Ok(()),
        }
    }
}

/// Text that cannot drive a terminal: control characters other than the line feed are shown as escapes.
pub fn printable(text: &str) -> String {
    escaped(text, |c| c.escape_default().to_string())
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::with_capacity(text.len()), |mut text, c| {
        if c != '\n' && c.is_control() || reorders(c) {
            text.push_str(&escape(c));
        } else {
            text.push(c);
        }
        text
    })
}

/// Aligned columns with each row on one line, or `if_none`.
pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>, if_none: &str) -> String {
    let rows = rows.into_iter().map(|row| row.map(|text| cell(&text)));
    let rows: Vec<_> = [head.map(str::to_uppercase)].into_iter().chain(rows).collect();
    if rows.len() == 1 {
        return if_none.into();
    }
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

fn cell(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().take(CELL).collect();
    let line = printable(&words.join(" "));
    match line.char_indices().nth(CELL) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// An instant in this machine's zone.
pub fn time(millis: i64) -> String {
    time_in(millis, TimeZone::system())
}

pub(super) fn time_in(millis: i64, zone: TimeZone) -> String {
    Timestamp::from_millisecond(millis).unwrap_or_default().to_zoned_datetime(zone).strftime("%F %T %Z").to_string()
}

/// As in "1 job" and "2 jobs".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_wide_characters_and_defuses_control_ones() {
        let rows = [["日本", "a\nb"], ["x", "\u{1b}[2J\u{9b}\u{202e}"]].map(|row| row.map(String::from));
        assert_eq!(table(["k", "v"], rows, ""), "K     V\n日本  a b\nx     \\u{1b}[2J\\u{9b}\\u{202e}\n");
    }
}
