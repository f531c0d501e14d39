//! The OPDS 1.2 catalogue, for reading apps.

use std::num::NonZeroU32;

use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Redirect, Response};
use jobs::App;
use library::{ExportOptions, Novel, NovelId, NovelQuery, Order, Time};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::atom::Feed;
use super::downloads;
use crate::{Answer, Routes};

const NAVIGATION: &str = "application/atom+xml;profile=opds-catalog;kind=navigation";
const ACQUISITION: &str = "application/atom+xml;profile=opds-catalog;kind=acquisition";
const OPENSEARCH: &str = "application/opensearchdescription+xml";
const SEARCH_TEMPLATE: &str = "/opds/novels?q={searchTerms}";
const PAGE: u32 = 50;
/// Each order's name in a URL, title, and relation to the start.
const SHELVES: [(Order, &str, &str, &str); 3] = [
    (Order::Updated, "updated", "Recently updated", "http://opds-spec.org/sort/new"),
    (Order::Title, "title", "All by title", "subsection"),
    (Order::Added, "added", "Recently added", "subsection"),
];

pub fn routes() -> Routes {
    let feeds = Routes::new().routes(routes!(start)).routes(routes!(with_slash)).routes(routes!(novels));
    feeds.routes(routes!(search_description)).routes(routes!(book)).routes(routes!(cover))
}

fn catalogue(title: &str, path: &str, updated: Time, kind: &'static str) -> Feed {
    let mut feed = Feed::new(title, path, updated, kind);
    // Some apps read only the description, and others only a template.
    feed.link("start", "/opds", NAVIGATION).link("search", "/opds/search.xml", OPENSEARCH);
    feed.link("search", SEARCH_TEMPLATE, "application/atom+xml");
    feed
}

/// The start of the catalogue
#[utoipa::path(get, path = "/opds", responses((status = 200, content_type = "application/atom+xml")))]
async fn start(State(app): State<App>) -> Feed {
    let now = app.library.now();
    let mut feed = catalogue("novelsync", "/opds", now, NAVIGATION);
    for (_, name, title, relation) in SHELVES {
        feed.entry(&format!("urn:novelsync:shelf:{name}"), title, now, |entry| {
            entry.text("content", title).link(relation, &format!("/opds/novels?order={name}"), ACQUISITION);
        });
    }
    feed
}

/// The same, as it is often typed
#[utoipa::path(get, path = "/opds/", responses((status = 307)))]
async fn with_slash() -> Redirect {
    Redirect::temporary("/opds")
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    /// Words of the title or the author's name.
    #[serde(default)]
    q: String,
    #[serde(default)]
    #[param(inline)]
    order: Order,
    /// From 1.
    #[param(value_type = Option<u32>)]
    page: Option<NonZeroU32>,
}

/// A page of novels to download
#[utoipa::path(get, path = "/opds/novels", params(Which), responses((status = 200, content_type = "application/atom+xml")))]
async fn novels(State(app): State<App>, Query(Which { q, order, page }): Query<Which>) -> Answer<Feed> {
    let page = page.map_or(1, NonZeroU32::get);
    let (offset, limit) = ((page - 1).saturating_mul(PAGE), Some(PAGE));
    let found = app.library.novels(&NovelQuery { search: q.clone(), order, offset, limit, followed: None }).await?;
    let (_, name, shelf, _) = SHELVES.into_iter().find(|shelf| shelf.0 == order).unwrap_or(SHELVES[0]);
    let words: String = form_urlencoded::byte_serialize(q.as_bytes()).collect();
    let path = |page: u32| format!("/opds/novels?order={name}&q={words}&page={page}");
    let title = if q.trim().is_empty() { shelf.into() } else { format!("Search: {q}") };
    let updated = found.novels.iter().map(|novel| novel.updated_at).max().unwrap_or_default();

    let mut feed = catalogue(&title, &path(page), updated, ACQUISITION);
    feed.text("opensearch:totalResults", &found.total.to_string()).text("opensearch:itemsPerPage", &PAGE.to_string());
    feed.link("up", "/opds", NAVIGATION);
    let last = (found.total as u32).div_ceil(PAGE).max(1);
    for (relation, target) in [("first", 1), ("previous", page - 1), ("next", page.saturating_add(1)), ("last", last)] {
        if (1..=last).contains(&target) {
            feed.link(relation, &path(target), ACQUISITION);
        }
    }
    found.novels.iter().for_each(|novel| publication(&mut feed, novel));
    Ok(feed)
}

fn publication(feed: &mut Feed, novel: &Novel) {
    feed.entry(&format!("urn:uuid:{}", novel.uid), &novel.title, novel.updated_at, |entry| {
        if let Some(author) = &novel.author {
            entry.author(author);
        }
        let summary = format!("Chapters: {}\n{}", novel.chapters, novel.synopsis.as_deref().unwrap_or_default());
        entry.text("dc:language", &novel.language).text("content", summary.trim_end());
        entry.link(
            "http://opds-spec.org/acquisition",
            &format!("/opds/novels/{}/book.epub", novel.id),
            "application/epub+zip",
        );
        if let Some(kind) = &novel.cover_type {
            let cover = format!("/opds/novels/{}/cover", novel.id);
            entry.link("http://opds-spec.org/image", &cover, kind).link(
                "http://opds-spec.org/image/thumbnail",
                &cover,
                kind,
            );
        }
    });
}

/// How to search the catalogue
#[utoipa::path(get, path = "/opds/search.xml", responses((status = 200, content_type = "application/opensearchdescription+xml")))]
async fn search_description() -> impl IntoResponse {
    let description = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<OpenSearchDescription xmlns=\"http://a9.com/-/spec/opensearch/1.1/\">\n\
         <ShortName>novelsync</ShortName>\n<Description>Search titles and authors</Description>\n\
         <Url type=\"{ACQUISITION}\" template=\"{SEARCH_TEMPLATE}\"/>\n</OpenSearchDescription>\n"
    );
    ([(CONTENT_TYPE, OPENSEARCH)], description)
}

/// A novel's EPUB
#[utoipa::path(get, path = "/opds/novels/{id}/book.epub", responses((status = 200, content_type = "application/epub+zip")))]
async fn book(State(app): State<App>, Path(id): Path<NovelId>) -> Answer<Response> {
    downloads::book(&app, id, &ExportOptions::default()).await
}

/// A novel's cover
#[utoipa::path(get, path = "/opds/novels/{id}/cover", responses((status = 200, content_type = "image/*")))]
async fn cover(app: State<App>, id: Path<NovelId>) -> Answer<Response> {
    downloads::cover(app, id).await
}
