//! `novelsync inspect`.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fetch::{Fetcher, Gate, Pause};
use jobs::RuleFolder;
use serde_json::{Value, json};
use sources::{Layout, Listed, MAX_PAGE_BYTES, More, Page, Report, Rules};
use url::Url;

use super::read_file::read_file;
use crate::config::Config;

#[derive(clap::Args)]
pub struct Args {
    /// The address of a page to fetch, or a saved page
    #[arg(value_name = "URL|FILE")]
    page: String,
    /// The address that the saved page came from
    #[arg(long)]
    url: Option<String>,
    /// How to read the page
    #[arg(long = "as", value_enum, default_value_t = Kind::Toc, ignore_case = true)]
    kind: Kind,
    /// The Content-Type header that the page was served with
    #[arg(long, value_name = "TYPE")]
    content_type: Option<String>,
    /// Use automatic extraction alone
    #[arg(long)]
    no_rules: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A book's page or its chapter list
    Toc,
    /// A chapter
    Chapter,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let rules = if args.no_rules { Rules::none().into() } else { RuleFolder::new(config.rules_dir()?).current() };
    let (url, served_type, body) = match &args.url {
        Some(url) => (fetch::parse_url(url)?, None, read_file(Path::new(&args.page), MAX_PAGE_BYTES)?),
        None if Path::new(&args.page).is_file() => bail!("a saved page needs --url, the address that it came from"),
        None => {
            let request = config.sync.request(&rules, &fetch::parse_url(&args.page)?);
            let response = Fetcher::new(config.fetch).fetch(&request, &Alone::default()).await?;
            (response.url, response.content_type, response.body)
        }
    };
    let content_type = args.content_type.or(served_type).unwrap_or_default();
    let page = Page { url: &url, content_type: &content_type, body: &body };
    let (mut found, report) = match args.kind {
        Kind::Toc => book(&rules, page),
        Kind::Chapter => chapter(&rules, page),
    };
    found["problems"] = report.problems.iter().map(ToString::to_string).collect();
    found["rule"] = json!(report.rule);
    found["decided_by"] = report.decisions.into_iter().map(|decision| (decision.part, decision.by)).collect();
    Ok(writeln!(std::io::stdout(), "{found:#}")?)
}

fn book(rules: &Rules, page: Page) -> (Value, Report) {
    let book = rules.read_book(page);
    let mut found = json!(book.info);
    found["chapters"] = json!(book.list.chapters);
    found["more_pages"] = json!(book.list.more != More::No);
    let next: Option<&Url> = match (&book.layout, &book.list.more) {
        (Layout::SeeBook(url) | Layout::NextLinks(url), _) => Some(url),
        (_, More::Pages(requests)) => requests.first().map(|request| &request.url),
        (_, More::Instead(request)) => Some(&request.url),
        (_, More::No | More::Unreachable) => book.list.detour.as_ref().map(|detour| &detour.first),
    };
    found["next_request"] = json!(next);
    (found, book.report)
}

fn chapter(rules: &Rules, page: Page) -> (Value, Report) {
    let chapter = rules.read_chapter(page, Listed::default());
    let document = &chapter.document;
    let footnotes = document.footnotes.iter().map(|note| document::plain_text(note));
    let lines: Vec<String> = std::iter::once(document.text()).chain(footnotes).collect();
    let notes = document.notes_before.iter().chain(&document.notes_after).map(document::Block::text);
    let found = json!({
        "title": chapter.title,
        "text": lines.join("\n"),
        "notes": notes.collect::<Vec<_>>(),
        "images": document.images().map(|image| &image.url).collect::<Vec<_>>(),
        "next_page": chapter.next_page,
        "next_chapter": chapter.next_chapter,
    });
    (found, chapter.report)
}

/// Paces the few requests of one look at a page, without the queue.
#[derive(Default)]
struct Alone(tokio::sync::Mutex<Option<Instant>>);

impl Gate for Alone {
    async fn admit(&self, _: &str, interval: Duration) -> Result<(), fetch::Error> {
        let mut last = self.0.lock().await;
        tokio::time::sleep(last.map_or(Duration::ZERO, |last| interval.saturating_sub(last.elapsed()))).await;
        *last = Some(Instant::now());
        Ok(())
    }

    async fn pause(&self, _: &str, _: Pause) -> Result<(), fetch::Error> {
        Ok(())
    }
}
