//! Reads and renders chapters a few at a time, on several cores, for a writer on a blocking thread.

use std::collections::VecDeque;
use std::sync::Arc;

use document::Document;
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;

use super::Book;
use crate::{Chapter, Library, Result, versions};

/// The most chapters in a batch, and the most characters unless it has only one.
const BATCH: usize = 16;
const BATCH_CHARACTERS: i64 = 200_000;
/// How many batches are under way at once.
const AHEAD: usize = 3;

/// Turns the chapter at an index, with its text if it has one, into what is written.
pub(super) type Render<T> = fn(&Book, usize, Option<&Document>) -> Result<T>;

pub(super) struct Source {
    pub book: Arc<Book>,
    pub library: Library,
    pub runtime: Handle,
    _turn: OwnedSemaphorePermit,
}

impl Source {
    pub async fn new(library: &Library, book: Book) -> Result<Self> {
        let _turn = library.exports.clone().acquire_owned().await.map_err(|_| jobline_sql::Error::Closed)?;
        Ok(Self { book: Arc::new(book), library: library.clone(), runtime: Handle::current(), _turn })
    }

    /// Gives `write` each rendered chapter, in order.
    pub fn chapters<T: Send + 'static>(&self, render: Render<T>, mut write: impl FnMut(T) -> Result<()>) -> Result<()> {
        let (mut next, mut under_way) = (0, VecDeque::new());
        loop {
            while under_way.len() < AHEAD && next < self.book.chapters.len() {
                let count = batch_size(&self.book.chapters[next..]);
                under_way.push_back(self.runtime.spawn(batch(
                    self.library.clone(),
                    self.book.clone(),
                    next..next + count,
                    render,
                )));
                next += count;
            }
            let Some(batch) = under_way.pop_front() else { return Ok(()) };
            self.runtime.block_on(batch)??.into_iter().try_for_each(&mut write)?;
        }
    }
}

fn batch_size(chapters: &[Chapter]) -> usize {
    let mut characters = 0;
    let fits = |chapter: &&Chapter| {
        characters += chapter.characters;
        characters <= BATCH_CHARACTERS
    };
    chapters.iter().take(BATCH).take_while(fits).count().max(1)
}

async fn batch<T: Send + 'static>(
    library: Library,
    book: Arc<Book>,
    indexes: std::ops::Range<usize>,
    render: Render<T>,
) -> Result<Vec<T>> {
    let ids = book.chapters[indexes.clone()].iter().filter_map(|chapter| chapter.version).collect();
    let mut bodies = versions::bodies(&library.db, ids).await?;
    let render = move |index: usize| {
        let body = book.chapters[index].version.and_then(|version| bodies.remove(&version));
        render(&book, index, body.map(|body| book.document(&body)).transpose()?.as_ref())
    };
    tokio::task::spawn_blocking(|| indexes.map(render).collect()).await?
}
