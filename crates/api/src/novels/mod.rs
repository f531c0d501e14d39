//! The library: novels, chapters, downloads, the OPDS catalogue and the feed of news.

mod atom;
mod chapters;
mod downloads;
mod news;
mod opds;
mod shelf;
mod updates;

use jobs::App;
use library::NovelId;

use crate::Routes;

pub fn routes() -> Routes {
    let parts =
        [shelf::routes(), updates::routes(), chapters::routes(), downloads::routes(), opds::routes(), news::routes()];
    parts.into_iter().fold(Routes::new(), Routes::merge)
}

/// Brings the export folder up to date after a change, without keeping the caller waiting.
fn refresh_export(app: &App, novel: NovelId) {
    let library = app.library.clone();
    tokio::spawn(async move {
        if let Err(error) = library.refresh_export(novel).await {
            tracing::warn!(%novel, %error, "the export folder is not current");
        }
    });
}
