//! `novelsync sources`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use jobline::cli::Output;
use jobs::RuleFolder;
use sources::{MAX_RULE_BYTES, Rules};

use super::read_file::read_file;
use crate::config::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the rules in use, yours first
    List(Output),
    /// Check your rules, and name the file and line of each mistake
    Check {
        /// Rule files [default: all in the rules folder]
        files: Vec<PathBuf>,
    },
}

pub fn run(command: Command, config: &Config) -> Result<()> {
    let folder = config.rules_dir()?;
    match command {
        Command::List(output) => Ok(output.print(&RuleFolder::new(folder.clone()).current().summaries(), |rules| {
            let rows = rules.iter().map(|rule| {
                let serves =
                    rule.hosts.iter().map(String::as_str).chain(rule.fingerprint.then_some("pages with its markup"));
                format!(
                    "{:<13} {:<41} {}\n",
                    rule.name,
                    serves.collect::<Vec<_>>().join(", "),
                    rule.file.as_deref().unwrap_or("built in")
                )
            });
            let (rows, folder) = (rows.collect::<String>(), folder.display());
            format!(
                "{:<14}{:<42}FROM\n{rows}\nOther sites are read automatically. Your own rules go in {folder}",
                "RULE", "SERVES"
            )
        })?),
        Command::Check { files } if files.is_empty() => {
            println!("Checking {}", folder.display());
            // Loading would log the mistakes that are printed below.
            let quiet = tracing_subscriber::fmt().with_max_level(tracing::Level::ERROR).with_writer(std::io::stderr);
            check(&tracing::subscriber::with_default(quiet.finish(), || RuleFolder::new(folder).current()))
        }
        Command::Check { files } => {
            let read = |path: &PathBuf| Ok((path.display().to_string(), read_file(path, MAX_RULE_BYTES)?));
            check(&Rules::with_user_files(files.iter().map(read).collect::<Result<Vec<_>>>()?))
        }
    }
}

fn check(rules: &Rules) -> Result<()> {
    let good: Vec<String> = rules.summaries().into_iter().filter_map(|rule| rule.file).collect();
    good.iter().for_each(|file| println!("{file}: ok"));
    rules.errors().iter().for_each(|error| eprintln!("{error}"));
    let broken = rules.errors().len();
    ensure!(broken == 0, "{broken} of {} rules cannot be used", broken + good.len());
    if good.is_empty() {
        println!("There are no rules of your own.");
    }
    Ok(())
}
