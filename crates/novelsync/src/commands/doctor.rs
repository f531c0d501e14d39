//! `novelsync doctor`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use jobline::Queue;
use jobline::cli::Output;
use jobs::App;
use serde::Serialize;

use crate::config::Config;
use crate::wiring;

/// The queue goes by the store's clock, but a difference this large makes logs hard to compare.
const MOST_SKEW_MS: i64 = 5000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
}

#[derive(Default, Serialize)]
struct Findings(Vec<Finding>);

#[derive(Serialize)]
struct Finding {
    level: Level,
    subject: &'static str,
    message: String,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Error,
}

/// Fails on an error, but not on a warning.
pub async fn run(args: Args, config: Config) -> Result<()> {
    let mut findings = Findings::default();
    findings.configuration(&config);
    if let Err(error) = findings.installation(&config).await {
        let remedy = "check that the stores are running, and `database_url`, `redis_url` and `data_dir`";
        findings.add(Level::Error, "stores", format!("{}; {remedy}", jobline::describe(error.as_ref())));
    }
    args.output.print(&findings, |findings| {
        let line = |finding: &Finding| {
            format!("{:8} {:14} {}\n", format!("{:?}", finding.level).to_lowercase(), finding.subject, finding.message)
        };
        findings.0.iter().map(line).collect()
    })?;
    let errors: Vec<_> =
        findings.0.iter().filter(|found| found.level == Level::Error).map(|found| found.subject).collect();
    ensure!(errors.is_empty(), "something must change: {}", errors.join(", "));
    Ok(())
}

impl Findings {
    fn add(&mut self, level: Level, subject: &'static str, message: impl Into<String>) {
        self.0.push(Finding { level, subject, message: message.into() });
    }

    fn configuration(&mut self, config: &Config) {
        let source = config.file.as_ref().map_or("the defaults".into(), |file| file.display().to_string());
        self.add(Level::Ok, "configuration", format!("read from {source} and the environment"));
        if let Some(file) = config.file.as_ref().filter(|file| leaks_secret(file, config)) {
            let message = format!("every user can read the secrets in it: chmod o-r {}", file.display());
            self.add(Level::Warning, "configuration", message);
        }
        for (name, kind) in config.jobs.iter() {
            if let Some(program) = kind.missing_program() {
                self.add(
                    Level::Error,
                    "jobs",
                    format!("{name} runs {program}, which is not here: install it, or mend `jobs.{name}.command`"),
                );
            }
        }
    }

    async fn installation(&mut self, config: &Config) -> Result<()> {
        let folder = config.data_dir()?;
        match tempfile::tempfile_in(&folder) {
            Ok(_) => self.add(Level::Ok, "data folder", folder.display().to_string()),
            Err(error) => {
                self.add(Level::Error, "data folder", format!("{error}: make it writable, or set `data_dir`"))
            }
        }
        let app = wiring::open(config).await?;
        self.stores(&app.queue, config).await?;
        self.work(&app, config).await?;
        self.workers(&app.queue).await
    }

    async fn stores(&mut self, queue: &Queue, config: &Config) -> Result<()> {
        queue.ping().await?;
        let database = if queue.db().is_postgres() { "Postgres" } else { "SQLite" };
        let broker = if config.redis_url.is_some() { "on Redis" } else { "in the database" };
        self.add(Level::Ok, "stores", format!("{database} answers, and jobs wait {broker}"));
        for warning in queue.warnings().await? {
            self.add(Level::Warning, "stores", warning);
        }
        let skew = queue.now() - SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as i64;
        if skew.abs() > MOST_SKEW_MS {
            self.add(Level::Warning, "clock", format!("the database's differs by {} s: run NTP on both", skew / 1000));
        }
        Ok(())
    }

    async fn work(&mut self, app: &App, config: &Config) -> Result<()> {
        for error in [wiring::jobs(app, config).err(), wiring::schedules(app, config).err()].into_iter().flatten() {
            self.add(Level::Error, "configuration", error.to_string());
        }
        for error in app.rules.latest().errors() {
            self.add(Level::Warning, "site rules", format!("this is ignored until it is mended: {error}"));
        }
        for site in app.library.failing_sites().await? {
            let message =
                format!("{} cannot be read ({}): try `novelsync inspect` on one of its books", site.host, site.why);
            self.add(Level::Warning, "sites", message);
        }
        for (name, count) in app.queue.failed_by_queue().await? {
            self.add(
                Level::Warning,
                "failed jobs",
                format!("{count} on {name}: see `novelsync queue failed --queue {name}`"),
            );
        }
        Ok(())
    }

    async fn workers(&mut self, queue: &Queue) -> Result<()> {
        let workers = queue.workers().await?;
        match workers.iter().filter(|worker| worker.alive).count() {
            0 => self.add(
                Level::Warning,
                "workers",
                "none is running, so novels update only on request: start `novelsync serve` or `novelsync-worker`",
            ),
            count => self.add(Level::Ok, "workers", format!("{count} running")),
        }
        for status in queue.queues().await? {
            let (name, due) = (&status.name, status.ready + status.parked);
            if status.paused {
                self.add(Level::Warning, "queues", format!("{name} is paused: `novelsync queue resume {name}`"));
            } else if due > 0 && !workers.iter().any(|worker| worker.serves(name)) {
                let message = format!("{name} has {due} due and no worker: start `novelsync-worker --queue {name}`");
                self.add(Level::Error, "queues", message);
            }
        }
        Ok(())
    }
}

fn leaks_secret(file: &Path, config: &Config) -> bool {
    let urls = [&config.database_url, &config.redis_url, &config.fetch.proxy].into_iter().flatten();
    let urls = urls.chain(config.connections.values());
    let has_password = |url: &str| url.split_once('@').is_some_and(|(before, _)| before.matches(':').count() > 1);
    let cookies = config.fetch.hosts.values().flat_map(|host| &host.cookies);
    let others = [&config.token, &config.notify.webhook].into_iter().flatten().chain(cookies);
    let mut secrets = urls.filter(|url| has_password(url.expose())).chain(others);
    let text = std::fs::read_to_string(file).unwrap_or_default();
    file.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0)
        && (secrets.any(|secret| text.contains(secret.expose()))
            || config.jobs.iter().any(|(_, kind)| kind.has_secret_in(&text)))
}
