//! Who is let in.

use std::os::unix::fs::PermissionsExt;

use reqwest::{Client, Method, Response};
use serde_json::json;

use crate::harness::{Server, Setup, TOKEN, as_websocket, assert_problem};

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
        let handshake = as_websocket(from(Method::GET, &format!("/api/tasks/{task}/events")));
        assert_eq!(handshake.send().await.unwrap().status(), socket);
    }
}

async fn session(server: &Server, token: &str) -> String {
    sign_in(server, "", token).await.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

fn anonymous(server: &Server, method: Method, path: &str) -> reqwest::RequestBuilder {
    server.client.request(method, format!("{}{path}", server.url))
}

on_both_setups!(signing_out_ends_every_copy_of_that_session_on_every_server);

async fn signing_out_ends_every_copy_of_that_session_on_every_server(setup: Setup) {
    let (one, other) = (setup.serve(&["--no-workers"]).await, setup.serve(&["--no-workers"]).await);
    let (ended, kept) = (session(&one, TOKEN).await, session(&one, TOKEN).await);
    let status =
        async |cookie| anonymous(&other, Method::GET, "/").header("cookie", cookie).send().await.unwrap().status();
    assert_eq!(status(&ended).await, 200);
    anonymous(&one, Method::POST, "/sign-out").header("cookie", &ended).send().await.unwrap();
    assert_eq!([status(&ended).await, status(&kept).await], [401, 200]);
}

#[tokio::test]
async fn wrong_tokens_are_limited_and_lock_out_only_a_token_that_could_be_guessed() {
    for (token, after_the_guesses) in [(TOKEN, 200), ("short", 429)] {
        let mut setup = Setup::embedded().capped(250);
        setup.set_env("NOVELSYNC_TOKEN", token);
        let server = setup.serve(&["--no-workers"]).await;
        let (cookie, opds) = (session(&server, token).await, || anonymous(&server, Method::GET, "/opds"));
        let offer = async |way: usize, token: &str| match way % 3 {
            0 => opds().bearer_auth(token).send().await.unwrap(),
            1 => opds().basic_auth("me", Some(token)).send().await.unwrap(),
            _ => sign_in(&server, "", token).await,
        };
        for _ in 0..20 {
            assert_eq!(offer(0, "outdated").await.status(), 401);
        }
        for guess in 1..10 {
            assert_eq!(offer(guess, &guess.to_string()).await.status(), 401);
        }
        for way in 0..3 {
            let refusal = offer(way, "another").await;
            assert!(refusal.headers().contains_key("retry-after"));
            assert_problem(refusal, 429, "limit of 10 wrong tokens").await;
        }
        assert_eq!(offer(0, token).await.status(), after_the_guesses);
        assert_eq!(opds().header("cookie", cookie).send().await.unwrap().status(), 200);
    }
}
