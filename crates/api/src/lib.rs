//! The HTTP interface and the pages of novelsync. `routes.rs` lists everything that is served.

mod answer;
mod auth;
mod health;
mod novels;
mod openapi;
mod pages;
mod request_log;
mod routes;
mod server;
mod task_events;
mod tasks;

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRef;
use jobline::Pulse;
use jobs::App;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;

use self::answer::Answer;
pub use self::auth::{Auth, SAFE_TOKEN_LENGTH, generate_token};

/// Part of the route table. A route that is declared through it is described and protected without further ado.
type Routes = utoipa_axum::router::OpenApiRouter<Api>;

/// The state of every handler. Most take only `State<App>`.
#[derive(Clone)]
struct Api(Arc<Shared>);

struct Shared {
    app: App,
    auth: Auth,
    /// Checked before work is accepted.
    pulse: Pulse,
    sockets: Arc<Semaphore>,
    /// Sockets take turns at the store, so that many of them cannot crowd out requests and jobs.
    polling: Mutex<()>,
    stop: CancellationToken,
}

/// Answers requests until `stop` is cancelled, then lets those in flight finish.
pub async fn serve(
    listener: TcpListener,
    app: App,
    queue_routes: jobline_web::Web,
    auth: Auth,
    stop: CancellationToken,
) {
    let sockets = Arc::new(Semaphore::new(task_events::MAX_SOCKETS));
    let pulse = Pulse::new(&app.queue);
    let api = Api(Arc::new(Shared { app, auth, pulse, sockets, polling: Mutex::default(), stop: stop.clone() }));
    server::run(listener, routes::router(api, queue_routes), stop).await;
}

impl Deref for Api {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl FromRef<Api> for App {
    fn from_ref(api: &Api) -> Self {
        api.app.clone()
    }
}
