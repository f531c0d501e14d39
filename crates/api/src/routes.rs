//! The route table, and the layers around it.

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use jobline_web::Web;

use crate::auth::{self, sign_in};
use crate::{Api, Routes, health, novels, openapi, pages, request_log, task_events, tasks};

/// All that needs no token.
fn public() -> Routes {
    Routes::new().merge(health::routes()).merge(sign_in::public_routes()).merge(pages::public_routes())
}

fn protected(queue_routes: Web) -> Routes {
    let parts = [
        // One line for each module.
        novels::routes(),
        openapi::routes(),
        pages::routes(),
        queue_routes.home("Library", "/").routes(),
        sign_in::routes(),
        task_events::routes(),
        tasks::routes(),
    ];
    parts.into_iter().fold(Routes::new(), Routes::merge)
}

pub fn router(api: Api, queue_routes: Web) -> Router {
    let (public, public_paths) = public().split_for_parts();
    let (protected, protected_paths) = protected(queue_routes).split_for_parts();
    openapi::publish(public_paths, protected_paths);
    let protected = protected.fallback(StatusCode::NOT_FOUND).layer(from_fn_with_state(api.clone(), auth::require));
    let guard = from_fn_with_state(api.app.queue.clone(), jobline_web::guard);
    protected.merge(public).layer((from_fn(request_log::trace), from_fn(pages::for_browsers), guard)).with_state(api)
}
