//! A task's progress over a WebSocket. Any process may be running the task, so the store is polled.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jobline_web::{Id, Problem};
use jobs::Task;
use tokio::time::{sleep, timeout};
use utoipa_axum::routes;

use crate::{Answer, Api, Routes};

pub const MAX_SOCKETS: usize = 1000;
/// Clients have nothing to say.
const MAX_MESSAGE: usize = 4096;
const POLL: Duration = Duration::from_millis(200);
/// Keeps proxies from closing the socket during a long wait, and finds out when the client has gone.
const PING_AFTER: Duration = Duration::from_secs(20);
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(events))
}

/// A task's progress over a WebSocket
///
/// It sends the task at once and on each change, and closes when the task has ended.
#[utoipa::path(get, path = "/api/tasks/{id}/events", responses((status = 101, description = "A WebSocket")))]
async fn events(
    State(api): State<Api>,
    Id(id): Id,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Answer<Response> {
    let task = api.app.tasks().show(id).await?;
    let full =
        |_| Problem::new(StatusCode::TOO_MANY_REQUESTS, format!("the limit of {MAX_SOCKETS} WebSockets is reached"));
    let seat = api.sockets.clone().try_acquire_owned().map_err(full)?;
    let converse = async move |mut socket: WebSocket| {
        let _seat = seat;
        let code = match api.stop.run_until_cancelled(report(&api, task, &mut socket)).await {
            Some(Some(())) => close_code::NORMAL,
            _ => close_code::AWAY,
        };
        send(&mut socket, Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
    };
    let small = |upgrade: WebSocketUpgrade| upgrade.read_buffer_size(MAX_MESSAGE).max_frame_size(MAX_MESSAGE);
    Ok(upgrade.map(|upgrade| small(upgrade).max_message_size(MAX_MESSAGE).on_upgrade(converse)).into_response())
}

/// Gives `None` if the client or the task went away before the end.
async fn report(api: &Api, mut task: Task, socket: &mut WebSocket) -> Option<()> {
    loop {
        send(socket, Message::text(serde_json::to_string(&task).ok()?)).await?;
        if task.status.has_ended() {
            return Some(());
        }
        task = change(api, &task, socket).await?;
    }
}

async fn change(api: &Api, known: &Task, socket: &mut WebSocket) -> Option<Task> {
    let (mut pause, mut pinged) = (POLL, Instant::now());
    loop {
        tokio::select! {
            () = sleep(pause) => {}
            () = closed(socket) => return None,
        }
        let asked = Instant::now();
        let shown = {
            let _turn = api.polling.lock().await;
            api.app.tasks().show(known.id).await
        };
        match shown {
            Ok(task) if task != *known => return Some(task),
            Err(jobs::Error::NotFound(_)) => return None,
            // A store that is down will be back.
            _ => {}
        }
        // A busy store is asked less often.
        pause = (10 * asked.elapsed()).clamp(POLL, 10 * POLL);
        if pinged.elapsed() > PING_AFTER {
            pinged = Instant::now();
            send(socket, Message::Ping(Default::default())).await?;
        }
    }
}

async fn closed(socket: &mut WebSocket) {
    while let Some(Ok(_)) = socket.recv().await {}
}

async fn send(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(SEND_TIMEOUT, socket.send(message)).await.ok()?.ok()
}
