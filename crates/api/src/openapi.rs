//! The API's description: what the routes declare, and what holds for all of them.

use std::sync::OnceLock;

use axum::Json;
use jobline_web::Problem;
use serde_json::{Value, json};
use utoipa::PartialSchema;
use utoipa::openapi::OpenApi;
use utoipa_axum::routes;

use crate::Routes;
use crate::auth::{SESSION_COOKIE, takes_basic};

/// Kept as text, which takes a fraction of the memory.
static DESCRIPTION: OnceLock<Box<serde_json::value::RawValue>> = OnceLock::new();

pub fn routes() -> Routes {
    Routes::new().routes(routes!(description))
}

/// This description
#[utoipa::path(get, path = "/api/openapi.json", responses((status = 200, body = Object)))]
async fn description() -> Json<Option<&'static serde_json::value::RawValue>> {
    Json(DESCRIPTION.get().map(AsRef::as_ref))
}

pub fn publish(public: OpenApi, protected: OpenApi) {
    let open: Vec<_> = public.paths.paths.keys().cloned().collect();
    let mut api = json!(protected.merge_from(public));
    api["info"] = json!({ "title": "novelsync", "version": env!("CARGO_PKG_VERSION") });
    api["security"] = json!([{ "token": [] }, { "session": [] }]);
    api["components"]["schemas"]["Problem"] = json!(Problem::schema());
    api["components"]["securitySchemes"] = json!({
        "token": { "type": "http", "scheme": "bearer" },
        "password": { "type": "http", "scheme": "basic" },
        "session": { "type": "apiKey", "in": "cookie", "name": SESSION_COOKIE },
    });
    for (path, methods) in api["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in methods.as_object_mut().into_iter().flatten() {
            complete(operation, method, path);
            if open.contains(path) {
                operation["security"] = json!([]);
            } else if takes_basic(path) {
                operation["security"] = json!([{ "token": [] }, { "password": [] }, { "session": [] }]);
            }
        }
    }
    DESCRIPTION.get_or_init(|| serde_json::value::to_raw_value(&api).unwrap_or_default());
}

fn complete(operation: &mut Value, method: &str, path: &str) {
    let words: Vec<_> = path.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    operation["operationId"] = json!(format!("{method}_{}", words.join("_")));
    operation["tags"] = match words[..] {
        ["api", area, ..] | [area @ "opds", ..] => json!([area]),
        ["healthz" | "readyz" | "metrics"] => json!(["monitoring"]),
        _ => json!(["pages"]),
    };
    let problem = json!({ "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } });
    operation["responses"]["default"] = json!({ "description": "An error", "content": problem });

    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    for (name, _) in path.split('{').filter_map(|part| part.split_once('}')) {
        if !parameters.iter().any(|declared| declared["name"] == name && declared["in"] == "path") {
            parameters.push(json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
        }
    }
    operation["parameters"] = parameters.into();
}
