//! A novel's page.

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::response::Html;
use jobs::App;
use library::{Chapter, Novel, NovelId};
use serde::Deserialize;
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::{Answer, Routes};

const PAGE_SIZE: u32 = 300;
const SHOWN_GAPS: usize = 50;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(novel))
}

#[derive(Deserialize)]
struct Wanted {
    /// A position on the page of chapters to show.
    at: Option<u32>,
}

#[derive(Template)]
#[template(path = "novel.html")]
struct NovelView {
    page: Page,
    novel: Novel,
    /// The position with which this page of chapters starts.
    first: u32,
    chapters: Vec<Chapter>,
    has_more: bool,
    /// Those with a gap or a warning.
    troubled: Vec<Chapter>,
}

impl NovelView {
    /// The first position of every page. The count leaves out hidden chapters, so it may fall short.
    fn pages(&self) -> Vec<u32> {
        let reached = self.first + if self.has_more { PAGE_SIZE } else { 0 };
        (1..=reached.max((self.novel.chapters + self.novel.gaps) as u32)).step_by(PAGE_SIZE as usize).collect()
    }

    fn first_to_read(&self) -> Option<library::ChapterId> {
        self.chapters.iter().find(|chapter| !chapter.hidden).map(|chapter| chapter.id)
    }

    fn volumes(&self) -> impl Iterator<Item = &[Chapter]> {
        self.chapters.chunk_by(|a, b| a.volume == b.volume)
    }
}

/// A novel's page
#[utoipa::path(get, path = "/novels/{id}")]
async fn novel(
    State(app): State<App>,
    page: Page,
    Path(id): Path<NovelId>,
    Query(wanted): Query<Wanted>,
) -> Answer<Html<String>> {
    let first = (wanted.at.unwrap_or(1).clamp(1, library::MAX_CHAPTERS as u32) - 1) / PAGE_SIZE * PAGE_SIZE + 1;
    let (novel, mut chapters, troubled) = tokio::try_join!(
        app.library.novel(id),
        app.library.chapters_between(id, first, first + PAGE_SIZE),
        app.library.troubled_chapters(id),
    )?;
    let has_more = chapters.len() > PAGE_SIZE as usize;
    chapters.truncate(PAGE_SIZE as usize);
    show(NovelView { page, novel, first, chapters, has_more, troubled })
}
