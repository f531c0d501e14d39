//! A file of URLs, as people keep them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

const MAX_FILE_MEGABYTES: u64 = 32;

/// Every line is checked before anything is fetched.
pub fn read_urls(path: &Path) -> Result<Vec<Url>> {
    let (cannot_read, most) = (|| format!("cannot read {}", path.display()), MAX_FILE_MEGABYTES << 20);
    let file: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(path).with_context(cannot_read)?),
    };
    let mut bytes = Vec::new();
    file.take(most + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(bytes.len() as u64 <= most, "{} is over the limit of {MAX_FILE_MEGABYTES} MB", path.display());
    let text =
        String::from_utf8(bytes).map_err(|_| anyhow!("{} is not UTF-8 text; save it as that", path.display()))?;
    let lines = text.lines().zip(1..).flat_map(|(line, number)| line.split('\r').map(move |line| (line, number)));
    let lines = lines.map(|(line, number)| (line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'), number));
    let parse = |(line, number): (&str, usize)| {
        let address = line.split_once(" #").map_or(line, |(address, _)| address);
        fetch::parse_url(address).with_context(|| format!("{}, line {number}", path.display()))
    };
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(parse).collect()
}
