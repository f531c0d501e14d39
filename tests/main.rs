//! End-to-end tests, against the built binaries. Run them through `scripts/test`, which starts the servers.

#[macro_use]
pub mod harness;

mod access;
mod book_shapes;
mod chapter_text;
mod checks;
mod configuration;
mod dashboard;
mod deployment;
mod false_chapters;
mod following;
mod full_size;
mod library;
mod library_http;
mod lists;
mod monitoring;
mod outages;
mod pages;
mod queue_commands;
mod rules;
mod saved_pages;
mod secrets;
mod server_limits;
mod serving;
mod site_limits;
mod supervising;
mod syncing;
mod tasks;
mod workers;
