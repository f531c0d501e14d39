//! Who is let in.

use std::os::unix::fs::PermissionsExt;

use reqwest::{Client, Method, Response, StatusCode};
use serde_json::json;

use crate::harness::{Server, Setup, TOKEN};

async fn sign_in(server: &Server, query: &str, token: &str) -> Response {
    let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    client.post(format!("{}/sign-in{query}", server.url)).form(&[("token", token)]).send().await.unwrap()
}

#[tokio::test]
async fn every_route_but_a_few_is_refused_without_the_token() {
    let setup = Setup::embedded();
    let server = setup.serve(&["--no-workers"]).await;
    let (description, mut open) = (server.get("/api/openapi.json").await, Vec::new());
    let paths = description["paths"].as_object().unwrap();
    assert!(
        ["/", "/api/jobs", "/api/tasks/{id}/events", "/dashboard", "/metrics"]
            .iter()
            .all(|path| paths.contains_key(*path))
    );
    for (path, methods) in paths {
        for (method, operation) in methods.as_object().unwrap() {
            let url = format!("{}{}", server.url, path.replace(['{', '}'], ""));
            let request = || server.client.request(method.to_uppercase().parse::<Method>().unwrap(), &url);
            if request().send().await.unwrap().status() != 401 {
                assert_eq!(operation["security"], json!([]), "{method} {path}");
                open.push(format!("{method} {path}"));
                continue;
            }
            let session = format!("novelsync_session={TOKEN}");
            for wrong in [
                request().bearer_auth(&TOKEN[1..]),
                request().basic_auth(TOKEN, Some("")),
                request().header("cookie", session),
            ] {
                assert_eq!(wrong.send().await.unwrap().status(), 401, "{method} {path}");
            }
        }
    }
    open.sort();
    assert_eq!(open, ["get /healthz", "get /readyz", "get /sign-in", "get /static/{name}", "post /sign-in"]);
    assert_eq!(server.client.get(format!("{}/nowhere", server.url)).send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn the_first_start_makes_a_token_that_only_its_owner_can_read() {
    let mut setup = Setup::embedded();
    setup.env.remove("NOVELSYNC_TOKEN");
    let log = setup.serve(&[]).await.process.stop().await.stderr;
    let file = setup.path("data/token");
    let token = std::fs::read_to_string(&file).unwrap().trim().to_owned();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(token.len() >= 32 && log.contains(file.to_str().unwrap()) && !log.contains(&token), "{log}");

    setup.write("data/token", format!("\u{feff}{token} \r\n"));
    let server = setup.serve(&[]).await;
    let tasks =
        server.client.get(format!("{}/api/tasks", server.url)).header("authorization", format!("bearer {token}"));
    assert_eq!(tasks.send().await.unwrap().status(), 200);

    setup.write("data/token", "\n");
    setup.run(&["serve", "--listen", "127.0.0.1:0"]).await.fails("delete it to get a new token");
}

#[tokio::test]
async fn a_session_serves_only_our_own_pages() {
    let setup = Setup::embedded();
    let server = setup.serve(&["--no-workers"]).await;
    let answer = sign_in(&server, "?next=//elsewhere.example", TOKEN).await;
    let cookie = answer.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax") && !cookie.contains(TOKEN));
    assert_eq!(answer.headers()["location"], "/");

    let (session, task) = (cookie.split(';').next().unwrap(), server.submit("http://127.0.0.1:1/book").await);
    for (origin, post, socket) in [("http://127.0.0.1:1", 403, 403), ("null", 403, 403), (&server.url, 204, 101)] {
        let from = |method, path: &str| {
            server
                .client
                .request(method, format!("{}{path}", server.url))
                .header("cookie", session)
                .header("origin", origin)
        };
        assert_eq!(from(Method::POST, "/api/queues/mail/pause").send().await.unwrap().status(), post);
        let handshake = from(Method::GET, &format!("/api/tasks/{task}/events"))
            .header("connection", "upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
        assert_eq!(handshake.send().await.unwrap().status(), socket);
    }
}

#[tokio::test]
async fn sign_in_attempts_are_limited_without_locking_out_the_api() {
    let setup = Setup::embedded();
    let server = setup.serve(&["--no-workers"]).await;
    for _ in 0..10 {
        assert_eq!(sign_in(&server, "", "wrong").await.status(), StatusCode::UNAUTHORIZED);
    }
    let refusal = sign_in(&server, "", TOKEN).await;
    assert!(refusal.status() == 429 && refusal.headers().contains_key("retry-after"));
    assert!(refusal.text().await.unwrap().contains("limit of 10"));
    assert_eq!(server.get("/api/tasks").await, json!([]));
}
