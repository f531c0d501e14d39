//! Accepting connections. `axum::serve` neither counts them nor drops one that sends nothing.

use std::io::Write;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::StatusCode;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use jobline_web::Problem;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const MAX_CONNECTIONS: usize = 10_000;
const MAX_HEAD: usize = 128 << 10;
/// For a request's head, and so also for an idle connection. Proxies keep theirs for 60 seconds.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// For the requests in flight at a stop.
const GRACE: Duration = Duration::from_secs(10);

pub async fn run(mut listener: TcpListener, router: Router, stop: CancellationToken) {
    let (connections, mut was_full) = (TaskTracker::new(), false);
    while let Some((stream, peer)) = stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        let is_full = connections.len() >= MAX_CONNECTIONS;
        if is_full && !was_full {
            tracing::warn!("refusing connections: the limit of {MAX_CONNECTIONS} has been reached");
        }
        was_full = is_full;
        if is_full {
            // A client that has left needs no answer.
            let _ = refuse(stream);
        } else {
            connections.spawn(converse(stream, peer, router.clone(), stop.child_token()));
        }
    }
    drop(listener);
    connections.close();
    if tokio::time::timeout(GRACE, connections.wait()).await.is_err() {
        tracing::warn!(connections = connections.len(), "stopped with requests unfinished");
    }
}

/// Answers without waiting for the request, so that a refusal holds no socket.
fn refuse(stream: TcpStream) -> std::io::Result<()> {
    let detail = format!("the limit of {MAX_CONNECTIONS} connections is reached");
    let body = serde_json::to_string(&Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail))?;
    let answer = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/problem+json\r\ncontent-length: {}\r\n\
         retry-after: 5\r\nconnection: close\r\n\r\n{body}",
        body.len()
    );
    stream.into_std()?.write_all(answer.as_bytes())
}

async fn converse(stream: TcpStream, peer: SocketAddr, router: Router, stop: CancellationToken) {
    // Without it answers are only slower.
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service).with_upgrades());
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        // A client that leaves is no fault of ours.
        let _ = connection.await;
    }
}
