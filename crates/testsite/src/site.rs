//! The server.

use std::collections::{HashMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri, header};
use axum::response::Response;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::{Book, Reply};

/// A site on loopback, which stops when it is dropped. It also answers as an HTTP proxy for any host.
///
/// A path here includes its query. A request is answered by the first of: a script, an interceptor (newest first),
/// a fixed page, a book, and 404.
pub struct Site {
    address: SocketAddr,
    shared: Shared,
    server: JoinHandle<()>,
}

/// A request that a site received.
#[derive(Debug, Clone)]
pub struct Seen {
    /// When it came.
    pub at: Instant,
    /// `GET` or `POST`.
    pub method: String,
    /// The path and query.
    pub path: String,
    /// The body, as of a form.
    pub body: String,
    headers: HeaderMap,
}

impl Seen {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// A book on a site.
pub struct Published {
    /// The address of its page.
    pub url: String,
    shared: Shared,
    index: usize,
}

type Interceptor = Box<dyn FnMut(&Seen) -> Option<Reply> + Send>;

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Content>>);

#[derive(Default)]
struct Content {
    log: Vec<Seen>,
    scripts: HashMap<String, VecDeque<Reply>>,
    interceptors: Vec<Interceptor>,
    pages: HashMap<String, Reply>,
    books: Vec<Book>,
}

impl Site {
    /// Listens on a free port of 127.0.0.1. Panics if it cannot.
    pub async fn start() -> Self {
        Self::start_at((Ipv4Addr::LOCALHOST, 0).into()).await.expect("a free loopback port")
    }

    /// Listens at this address.
    pub async fn start_at(address: SocketAddr) -> std::io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let (address, shared) = (listener.local_addr()?, Shared::default());
        let router = Router::new().fallback(answer).with_state(shared.clone());
        let server = tokio::spawn(async { drop(axum::serve(listener, router).await) });
        Ok(Self { address, shared, server })
    }

    /// The URL of a path.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Serves a book. Its pages have ETags.
    pub fn publish(&self, book: Book) -> Published {
        let (url, mut content) = (self.url(&book.path), self.shared.lock());
        content.books.push(book);
        Published { url, shared: self.shared.clone(), index: content.books.len() - 1 }
    }

    /// Serves a page of HTML at `path` from now on.
    pub fn page(&self, path: &str, html: impl Into<String>) {
        self.set(path, Reply::html(html));
    }

    /// Gives this answer at `path` from now on.
    pub fn set(&self, path: &str, reply: Reply) {
        self.shared.lock().pages.insert(path.into(), reply);
    }

    /// Undoes [`Self::set`] or [`Self::page`].
    pub fn unset(&self, path: &str) {
        self.shared.lock().pages.remove(path);
    }

    /// Gives these answers at `path`, once each, and then the usual one.
    pub fn script(&self, path: &str, replies: impl IntoIterator<Item = Reply>) {
        self.shared.lock().scripts.entry(path.into()).or_default().extend(replies);
    }

    /// Lets `answer` take any request. It must not call this site's methods.
    pub fn intercept(&self, answer: impl FnMut(&Seen) -> Option<Reply> + Send + 'static) {
        self.shared.lock().interceptors.push(Box::new(answer));
    }

    /// Drops every script and interceptor.
    pub fn mend(&self) {
        let mut content = self.shared.lock();
        content.scripts.clear();
        content.interceptors.clear();
    }

    /// The requests so far, oldest first, robots.txt included.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.lock().log.clone()
    }

    /// How often `path` was requested.
    pub fn hits(&self, path: &str) -> usize {
        self.shared.lock().log.iter().filter(|seen| seen.path == path).count()
    }

    /// Empties the log, and returns its paths without robots.txt.
    pub fn take_paths(&self) -> Vec<String> {
        self.shared.lock().log.drain(..).map(|seen| seen.path).filter(|path| path != "/robots.txt").collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Published {
    /// The book as it is now.
    pub fn book(&self) -> Book {
        self.edit(|book| book.clone())
    }

    /// Changes the book for all later requests.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Book) -> T) -> T {
        change(&mut self.shared.lock().books[self.index])
    }

    /// The path of the chapter at this position, counted from 1.
    pub fn chapter_path(&self, position: usize) -> String {
        self.edit(|book| book.chapter_path(position))
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Content> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Content {
    fn reply_to(&mut self, seen: Seen) -> Reply {
        let reply = (self.scripts.get_mut(&seen.path).and_then(VecDeque::pop_front))
            .or_else(|| self.interceptors.iter_mut().rev().find_map(|answer| answer(&seen)))
            .or_else(|| self.pages.get(&seen.path).cloned())
            .or_else(|| {
                self.books.iter().find_map(|book| book.page(&seen.path)).map(|page| Reply::html(page).tagged())
            });
        self.log.push(seen);
        reply.unwrap_or_else(|| Reply::status(404))
    }
}

async fn answer(State(shared): State<Shared>, method: Method, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let tag = headers.get(header::IF_NONE_MATCH).cloned();
    let path = uri.path_and_query().map(ToString::to_string).unwrap_or_default();
    let reply = shared.lock().reply_to(Seen { at: Instant::now(), method: method.to_string(), path, body, headers });
    reply.send(tag.as_ref()).await
}
