//! The routes, nested under a prefix in another app, as their users mount them.

mod dashboard;
mod jobs;
mod mounted;
mod operating;
mod workflows;
