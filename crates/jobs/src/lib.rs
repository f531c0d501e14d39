//! The jobs that turn a novel's URL into a stored book.
//!
//! A sync is one workflow, which [`Tasks`] submits and reports on. `sync-task` reads the book's page and adds a
//! `chapter-list` for each further page of its list. Once all are in, `store-list` adds a `chapter-content` for each
//! chapter to fetch, and `sync-finish` runs last. `serial-check` looks for changes and submits a sync for them.
#![warn(missing_docs)]

mod app;
mod list;
mod notify;
mod pace;
mod publish;
mod removed;
mod rule_folder;
mod settings;
mod steps;
mod story;
mod tasks;
mod trouble;
mod visit;

pub use app::App;
pub use notify::{NOTIFICATIONS, Notice, NotifyFormat, NotifySettings};
pub use rule_folder::RuleFolder;
pub use settings::Settings;
pub use steps::QUEUES;
pub use tasks::{Error, Gap, Reason, Status, Submitted, SyncOptions, Task, Tasks, Waiting};
pub use trouble::LONGEST_PATIENCE;
