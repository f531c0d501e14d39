//! End-to-end tests, against the built binaries. Run them through `scripts/test`, which starts the servers.

#[macro_use]
pub mod harness;

mod access;
mod checks;
mod configuration;
mod dashboard;
mod deployment;
mod extraction;
mod following;
mod library;
mod library_http;
mod lists;
mod monitoring;
mod pages;
mod queue_commands;
mod rules;
mod saved_pages;
mod serving;
mod supervising;
mod syncing;
mod tasks;
mod workers;
