//! The library's page.

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Html;
use jobs::{App, Task};
use library::{NovelPage, NovelQuery, Order};
use serde::Deserialize;
use utoipa_axum::routes;

use super::page::{Page, show};
use super::task;
use crate::{Answer, Routes};

const PAGE_SIZE: u32 = 60;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(shelf))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    search: String,
    order: Order,
    offset: u32,
}

#[derive(Template)]
#[template(path = "shelf.html")]
struct Shelf {
    page: Page,
    wanted: Wanted,
    found: NovelPage,
    tasks: Vec<Task>,
}

impl Shelf {
    fn link(&self, order: &Order, offset: u32) -> String {
        let (order, mut link) = (format!("{order:?}").to_lowercase(), form_urlencoded::Serializer::new(String::new()));
        link.extend_pairs([("search", &self.wanted.search), ("order", &order), ("offset", &offset.to_string())]);
        format!("/?{}", link.finish())
    }

    fn orders(&self) -> [(Order, &'static str); 3] {
        [
            (Order::Updated, self.page.say("Updated", "最近更新")),
            (Order::Added, self.page.say("Added", "最近添加")),
            (Order::Title, self.page.say("Title", "书名")),
        ]
    }
}

/// The library's page
#[utoipa::path(get, path = "/")]
async fn shelf(State(app): State<App>, page: Page, Query(wanted): Query<Wanted>) -> Answer<Html<String>> {
    let (search, limit) = (wanted.search.clone(), Some(PAGE_SIZE));
    let query = NovelQuery { search, followed: None, order: wanted.order, offset: wanted.offset, limit };
    let (found, tasks) = tokio::join!(app.library.novels(&query), task::current(&app));
    show(Shelf { page, wanted, found: found?, tasks: tasks? })
}
