//! The readers' pages. They only read: their buttons call the JSON routes.

mod errors;
mod novel;
mod page;
mod reading;
mod shelf;
mod task;

use axum::extract::Path;
use axum::response::Response;
use jobline_web::Asset;
use utoipa_axum::routes;

pub use self::errors::for_browsers;
use crate::{Answer, Routes};

macro_rules! assets {
    ($($constant:ident = $file:literal,)+) => {
        $(const $constant: Asset = Asset::new($file, include_str!(concat!("../../assets/", $file)));)+
        const ASSETS: &[Asset] = &[Asset::BASE_STYLE, Asset::BASE_SCRIPT, $($constant),+];
    };
}

assets! {
    ICON = "icon.svg",
    STYLE = "pages.css",
    SCRIPT = "pages.js",
    READING_STYLE = "reading.css",
    READING_SCRIPT = "reading.js",
    TASK_SCRIPT = "task.js",
}

pub fn public_routes() -> Routes {
    errors::routes().routes(routes!(asset))
}

pub fn routes() -> Routes {
    shelf::routes().merge(novel::routes()).merge(reading::routes()).merge(task::routes())
}

/// The pages' styles and scripts
#[utoipa::path(get, path = "/static/{name}")]
async fn asset(Path(name): Path<String>) -> Answer<Response> {
    Ok(Asset::serve(ASSETS, &name)?)
}
