//! Problems as pages. The page for a missing token is the sign-in form.

use askama::Template;
use axum::extract::Request;
use axum::http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};
use jobline_web::Problem;
use utoipa_axum::routes;

use super::page::{Page, show};
use crate::auth::takes_basic;
use crate::{Answer, Routes};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(form))
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    page: Page,
    /// Where the form goes. Its query says where to go on to.
    action: String,
    /// The status of the attempt before.
    refused: Option<u16>,
}

#[derive(Template)]
#[template(path = "error.html")]
struct Error {
    page: Page,
    problem: Problem,
}

/// The sign-in page
#[utoipa::path(get, path = "/sign-in")]
async fn form(page: Page) -> Answer<Html<String>> {
    show(SignIn { page, action: "/sign-in".into(), refused: None })
}

/// The layer that swaps a problem document for a page, with the same status, when a browser navigates.
pub async fn for_browsers(request: Request, next: Next) -> Response {
    let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok());
    if !accept.is_some_and(|types| types.starts_with("text/html")) || takes_basic(request.uri().path()) {
        return next.run(request).await;
    }
    let (page, method, uri) = (Page::of(request.headers()), request.method().clone(), request.uri().clone());
    let (mut parts, body) = next.run(request).await.into_parts();
    let Some(problem) = parts.extensions.remove::<Problem>() else { return Response::from_parts(parts, body) };
    let html = match parts.status {
        StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS => show(sign_in(page, &method, &uri, &problem)),
        _ => show(Error { page, problem }),
    };
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    (parts, html).into_response()
}

fn sign_in(page: Page, method: &Method, uri: &Uri, problem: &Problem) -> SignIn {
    let asked = uri.path_and_query().map_or("/", |path| path.as_str());
    if uri.path() == "/sign-in" {
        return SignIn { page, action: asked.into(), refused: Some(problem.status) };
    }
    let next: String =
        form_urlencoded::byte_serialize(if method == Method::GET { asked.as_bytes() } else { b"/" }).collect();
    SignIn { page, action: format!("/sign-in?next={next}"), refused: None }
}
