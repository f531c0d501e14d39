//! The operators' pages. They only read: their buttons call the JSON routes.

mod chart;
mod depths;
mod failed;
mod graph;
mod history;
mod lists;
mod overview;
mod page;
mod workflows;

use axum::extract::Path;
use axum::response::Response;
use utoipa_axum::routes;

pub use self::depths::Depths;
use crate::http::Name;
use crate::web::Routes;
use crate::{Answer, Asset};

const STYLE: Asset = Asset::new("dashboard.css", include_str!("../../assets/dashboard.css"));
const ICON: Asset = Asset::new("icon.svg", include_str!("../../assets/icon.svg"));

pub fn routes() -> Routes {
    overview::routes().merge(lists::routes()).merge(failed::routes()).merge(workflows::routes()).routes(routes!(asset))
}

/// The dashboard's styles and script
#[utoipa::path(get, path = "/dashboard/static/{name}")]
async fn asset(Path(file): Path<Name>) -> Answer<Response> {
    Asset::serve(&[Asset::BASE_STYLE, Asset::BASE_SCRIPT, STYLE, ICON], &file.name)
}
