//! The log, on standard error.

use std::io::{IsTerminal, stderr};

use serde::Deserialize;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The `[log]` section.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    level: Option<Level>,
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Off,
    Error,
    Warn,
    Info,
    Debug,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn start(settings: &Settings, daemon: bool) {
    let level = match settings.level.unwrap_or(if daemon { Level::Info } else { Level::Error }) {
        Level::Off => LevelFilter::OFF,
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
    };
    // Other crates stay quiet, since their details hold headers and connection strings.
    let ours = ["novelsync", "jobline", "jobs", "api", "library", "sources", "fetch"].map(|target| (target, level));
    let filter = Targets::new().with_default(level.min(LevelFilter::ERROR)).with_targets(ours);
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
    let lines = match settings.format {
        Format::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
        Format::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}
