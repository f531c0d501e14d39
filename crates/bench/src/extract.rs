//! Extraction on one core: saved pages, long lists, and pages past a limit.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sources::{Listed, Page, Rules};
use url::Url;

/// Each page is read this often, and its median time counts.
const ROUNDS: usize = 9;

#[derive(clap::Args)]
pub struct Args {
    /// Saved pages: one JSON object a line, with `file`, `url`, `kind` and `content_type`
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

#[derive(serde::Deserialize)]
struct Saved {
    file: PathBuf,
    url: Url,
    kind: String,
    content_type: String,
}

pub fn run(args: Args) -> Result<()> {
    let rules = Rules::builtin();
    if let Some(manifest) = &args.manifest {
        saved_pages(&rules, manifest)?;
    }
    let url = Url::parse("https://example.com/book/77/")?;
    let page = |html: &str, read: &dyn Fn(Page) -> bool| {
        let page = Page { url: &url, content_type: "text/html; charset=utf-8", body: html.as_bytes() };
        ensure!(read(page), "the page was misread");
        Ok(time(|| read(page)))
    };
    for links in [2_000, 20_000] {
        let html: String = (1..=links).map(|n| format!("<dd><a href=\"{n}.html\">第{n}章 渡口</a></dd>\n")).collect();
        let took = page(&html, &|page| rules.read_book(page).list.chapters.len() == links)?;
        println!("a list of {links} links: {took:.1?}, {:.1?} a link", took / links as u32);
    }
    let took = page(&"<div>".repeat(1_000_000), &|page| rules.read_book(page).report.blocker().is_some())?;
    println!("refusing 1,000,000 nested elements: {took:.1?}");
    Ok(())
}

fn saved_pages(rules: &Rules, manifest: &Path) -> Result<()> {
    let mut times = Vec::new();
    for line in std::fs::read_to_string(manifest).with_context(|| manifest.display().to_string())?.lines() {
        let saved: Saved = serde_json::from_str(line)?;
        let body = std::fs::read(manifest.with_file_name(&saved.file))?;
        let page = Page { url: &saved.url, content_type: &saved.content_type, body: &body };
        let took = match &*saved.kind {
            "toc" => time(|| rules.read_book(page)),
            _ => time(|| rules.read_chapter(page, Listed::default())),
        };
        times.push((took, body.len() >> 10));
    }
    times.sort();
    let (slowest, size) = times.last().context("the manifest is empty")?;
    let (count, median) = (times.len(), times[times.len() / 2].0);
    println!("{count} saved pages: median {median:.2?}, slowest {slowest:.1?} ({size} KiB)");
    Ok(())
}

fn time<T>(work: impl Fn() -> T) -> Duration {
    let mut times = [(); ROUNDS].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    times.sort();
    times[ROUNDS / 2]
}
