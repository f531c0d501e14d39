//! Turns the shared query text into each database's own.

use std::fmt::Write;

/// The text for Postgres, where the table's columns follow `scalars` single arguments as arrays.
///
/// A subquery hides each array's length. Postgres would otherwise plan a statement anew whenever its arrays are short.
pub(crate) fn postgres(text: &str, scalars: usize, columns: &[&str]) -> String {
    let text = keep_comments(text, "/*pg ");
    if columns.is_empty() {
        return text;
    }
    let arrays: Vec<_> = (1..=columns.len()).map(|column| format!("(SELECT ${})", scalars + column)).collect();
    text.replace("IN $list", &format!("= ANY(COALESCE({}))", arrays[0]))
        .replace("$rows", &format!("unnest({}) AS r({})", arrays.join(", "), columns.join(", ")))
}

/// The text for SQLite, where the cells of `rows` rows come before the single arguments.
///
/// The cells are anonymous parameters because SQLite finds named ones by linear search.
pub(crate) fn sqlite(text: &str, rows: usize, columns: &[&str]) -> String {
    // SQLite compiles a statement anew for every run if its limit is a bare parameter.
    let text = keep_comments(text, "/*sqlite ").replace("LIMIT $", "LIMIT +$");
    if columns.is_empty() {
        return text;
    }
    let text = shift_parameters(&text, rows * columns.len());
    if text.contains("$list") {
        return text.replace("$list", &format!("({})", vec!["?"; rows].join(",")));
    }
    let names: Vec<_> = columns.iter().zip(1..).map(|(name, n)| format!("column{n} AS {name}")).collect();
    let row = format!("({})", vec!["?"; columns.len()].join(","));
    let table = format!("(SELECT {} FROM (VALUES {})) AS r", names.join(", "), vec![row.as_str(); rows].join(","));
    text.replace("$rows", &table)
}

/// Unwraps the comments that start with `opening`.
fn keep_comments(text: &str, opening: &str) -> String {
    let mut parts = text.split(opening);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| kept + " " + &part.replacen("*/", " ", 1))
}

fn shift_parameters(text: &str, by: usize) -> String {
    let mut parts = text.split('$');
    let mut shifted = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (digits, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
        let _ = match digits.parse::<usize>() {
            Ok(number) => write!(shifted, "${}{rest}", number + by),
            Err(_) => write!(shifted, "${part}"),
        };
    }
    shifted
}
