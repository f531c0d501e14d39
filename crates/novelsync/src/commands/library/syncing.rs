//! `add` and `update`: many syncs in one command.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use jobline::cli::{Output, count, printable};
use jobs::{App, Status, SyncOptions, Task};
use library::NovelQuery;
use serde::Serialize;
use url::Url;

use super::Shelf;
use super::url_file::read_urls;
use crate::config::Config;
use crate::{foreground, wiring};

/// The novels of one host take turns, since they share its rate anyway.
const HOSTS_AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).multiple(true))]
pub struct Add {
    /// The addresses of novels
    #[arg(value_name = "URL", group = "source")]
    urls: Vec<String>,
    /// A file with one address a line, or - for standard input; lines that start with # are skipped
    #[arg(long, short, group = "source")]
    file: Option<PathBuf>,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub struct Update {
    /// Only these: each is an id, a URL, or words of a title
    #[arg(value_name = "NOVEL")]
    novels: Vec<String>,
    /// Every novel, followed or not
    #[arg(long, conflicts_with = "novels")]
    all: bool,
    /// Only the followed novels whose next check is due; for a frequent cron job
    #[arg(long, conflicts_with_all = ["novels", "all"])]
    due: bool,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct How {
    /// Fetch stored chapters again too, to find edits that the site's list does not show
    #[arg(long)]
    recheck: bool,
    /// Leave the work to `novelsync serve` or a worker
    #[arg(long)]
    no_wait: bool,
}

impl Add {
    pub async fn run(self, config: &Config, output: Output) -> Result<()> {
        let parse = |url: &String| match Path::new(url).is_file() {
            true => read_urls(Path::new(url)),
            false => Ok(vec![fetch::parse_url(url).with_context(|| format!("cannot add `{}`", printable(url)))?]),
        };
        let urls = self
            .urls
            .iter()
            .map(parse)
            .chain(self.file.as_deref().map(read_urls))
            .collect::<Result<Vec<_>>>()?
            .concat();
        ensure!(!urls.is_empty(), "the file holds no address");
        self.how.sync(&wiring::open(config).await?, urls, output).await
    }
}

impl Update {
    pub async fn run(self, config: &Config, output: Output) -> Result<()> {
        let app = wiring::open(config).await?;
        let novels = if self.due {
            app.library.claim_due_checks(u32::MAX).await?
        } else if self.novels.is_empty() {
            app.library
                .novels(&NovelQuery { followed: (!self.all).then_some(true), ..NovelQuery::default() })
                .await?
                .novels
        } else {
            Shelf { library: app.library.clone(), config, output }.find_all(&self.novels).await?
        };
        let urls = novels.iter().map(|novel| novel.url.parse()).collect::<Result<_, _>>()?;
        let synced = self.how.sync(&app, urls, output).await;
        let exported = app.library.refresh_exports().await.context("cannot keep the export folder current");
        synced.and(exported.map(drop))
    }
}

/// What became of one URL.
#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Task(Box<Task>),
    Refused { url: Url, status: Status, error: String },
}

impl How {
    async fn sync(&self, app: &App, mut urls: Vec<Url>, output: Output) -> Result<()> {
        let mut seen = HashSet::new();
        urls.retain(|url| seen.insert(url.clone()));
        let outcomes = match self.no_wait || urls.is_empty() {
            true => self.each(app, urls).await?,
            false => foreground::with_worker(app, self.each(app, urls)).await?,
        };
        output.print(&outcomes, |all| {
            if all.is_empty() { "Nothing to update.".into() } else { all.iter().map(describe).collect() }
        })?;
        let mut failures = 0;
        for outcome in &outcomes {
            let failure = match outcome {
                Outcome::Task(_) if self.no_wait => None,
                Outcome::Task(task) => foreground::report(task).err().map(|error| (name(task), error.to_string())),
                Outcome::Refused { url, error, .. } => Some((url.as_str(), error.clone())),
            };
            if let Some((name, error)) = failure {
                eprintln!("{}", printable(&format!("error: {name}: {error}")));
                failures += 1;
            }
        }
        ensure!(failures == 0, "{failures} of {} did not sync whole", count(outcomes.len() as u64, "novel"));
        Ok(())
    }

    /// One novel's trouble does not stop the others; Ctrl-C does. The outcomes are in the order of the URLs.
    async fn each(&self, app: &App, urls: Vec<Url>) -> Result<Vec<Outcome>> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        urls.iter()
            .enumerate()
            .for_each(|(index, url)| hosts.entry(fetch::host_of(url)).or_default().push((index, url)));
        let (signal, interrupted) = (jobline::shutdown_signal()?, &Cell::new(false));
        let of_host = |urls| {
            let turns = stream::iter(urls).take_while(|_| std::future::ready(!interrupted.get()));
            Box::pin(turns.then(|(index, url)| async move { (index, self.one(app, url).await) }))
        };
        let all =
            stream::iter(hosts.into_values()).flat_map_unordered(HOSTS_AT_ONCE, of_host).collect::<Vec<(usize, _)>>();
        let watch = async {
            signal.await;
            interrupted.set(true);
            std::future::pending().await
        };
        let mut outcomes = tokio::select! { biased; never = watch => never, outcomes = all => outcomes };
        ensure!(!interrupted.get(), "interrupted; what was fetched is stored, so run the same command again to resume");
        outcomes.sort_by_key(|(index, _)| *index);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    async fn one(&self, app: &App, url: &Url) -> Outcome {
        let (tasks, recheck) = (app.tasks(), self.recheck);
        let queued = async {
            Ok(tasks
                .show(tasks.submit_with(url.as_str(), SyncOptions { recheck, foreground: false }).await?.id)
                .await?)
        };
        let task = if self.no_wait { queued.await } else { foreground::sync(app, url.as_str(), recheck).await };
        match task {
            Ok(task) => Outcome::Task(Box::new(task)),
            Err(error) => Outcome::Refused { url: url.clone(), status: Status::Failed, error: format!("{error:#}") },
        }
    }
}

fn name(task: &Task) -> &str {
    task.title.as_deref().unwrap_or(&task.url)
}

fn describe(outcome: &Outcome) -> String {
    let task = match outcome {
        Outcome::Refused { url, .. } => return format!("{url}: failed\n"),
        Outcome::Task(task) => task,
    };
    let counts = [(task.added, "new"), (task.edited, "edited"), (task.gap_count, "missing")];
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let summary = match task.status {
        _ if !counts.is_empty() => counts.join(", "),
        Status::Completed => "up to date".into(),
        Status::Pending | Status::Processing => format!("queued as task {}", task.id),
        _ => "failed".into(),
    };
    format!("{}{}: {summary}\n", name(task), task.novel_id.map(|id| format!(" (id {id})")).unwrap_or_default())
}
