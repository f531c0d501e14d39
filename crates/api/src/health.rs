//! For load balancers and process managers.

use axum::extract::State;
use jobs::App;
use utoipa_axum::routes;

use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(alive)).routes(routes!(ready))
}

/// Whether the process answers
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = str)))]
async fn alive() -> &'static str {
    "ok\n"
}

/// Whether the database and Redis answer too
#[utoipa::path(get, path = "/readyz", responses((status = 200, body = str)))]
async fn ready(State(app): State<App>) -> Answer<&'static str> {
    app.queue.ping().await?;
    Ok("ok\n")
}
