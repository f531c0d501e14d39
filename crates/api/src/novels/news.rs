//! The feed of new chapters and of novels that need attention. It is under `/opds`, where HTTP Basic works.

use axum::extract::State;
use jobs::App;
use library::{EventKind, Time};
use utoipa_axum::routes;

use super::atom::Feed;
use crate::{Answer, Routes};

const ENTRIES: u32 = 200;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(news))
}

/// The news, as an Atom feed
#[utoipa::path(get, path = "/opds/news.atom", responses((status = 200, content_type = "application/atom+xml")))]
async fn news(State(app): State<App>) -> Answer<Feed> {
    let events = app.library.events(ENTRIES).await?;
    let updated = events.first().map_or(Time::default(), |event| event.at);
    let mut feed = Feed::new("novelsync news", "/opds/news.atom", updated, "application/atom+xml");
    for event in events {
        let title = match event.kind {
            EventKind::NewChapters => format!("{}: {}", event.title, event.message),
            EventKind::Attention => format!("{} needs attention", event.title),
        };
        feed.entry(&format!("urn:novelsync:{}:{}:{}", event.uid, event.id, event.at.0), &title, event.at, |entry| {
            entry.text("content", &event.message).link(
                "alternate",
                &format!("/novels/{}", event.novel_id),
                "text/html",
            );
            entry.link("related", &event.url, "text/html");
        });
    }
    Ok(feed)
}
