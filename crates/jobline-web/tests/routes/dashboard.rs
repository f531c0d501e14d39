use jobline::{Batch, Chain, Dag, NewJob, Options, Workflow};

use crate::mounted::{Fail, Mounted};

const MARKUP: &str = "<img src=x>";

fn fail() -> Fail {
    Fail(MARKUP.into())
}

#[tokio::test]
async fn every_page_shows_markup_as_text_and_links_under_its_prefix() {
    let app = Mounted::start().await;
    let flow = Workflow::new(Dag::new().step(MARKUP, fail())).name(MARKUP).metadata(MARKUP.into());
    let (workflow, job) = (app.queue.dispatch(flow).await.unwrap(), app.queue.dispatch(fail()).await.unwrap());
    app.queue.drain().await;
    app.queue.hold(MARKUP, std::time::Duration::from_secs(600)).await.unwrap();
    let (workflow, job, search) =
        (format!("/workflows/{workflow}"), format!("/failed/{job}"), format!("/failed?search={MARKUP}"));
    let with_markup = ["/workflows", &workflow, "/failed", &search, &job, "/limits"];
    for page in with_markup.into_iter().chain(["", "?by=kind&hours=24", "/queues", "/workers", "/schedules"]) {
        let html = app.text(&format!("GET /dashboard{page}")).await;
        assert!(!html.contains(MARKUP), "{page}");
        assert_eq!(html.contains("&#60;img src=x&#62;"), with_markup.contains(&page), "{page}");
        for opening in ["href=\"/", "src=\"/", "\"POST /", "\"DELETE /"] {
            assert!(html.split(opening).skip(1).all(|path| path.starts_with("ops/")), "{page}: {opening}");
        }
    }
    assert!(app.text("GET /dashboard/static/base.js").await.contains("refresh"));
}

#[tokio::test]
async fn lists_of_large_jobs_stay_small() {
    let app = Mounted::start().await;
    // Quotes grow the most when they are escaped.
    let payload = format!("\"{}{}\"", "\\\"".repeat(1000), "x".repeat(1_000_000));
    app.queue.dispatch_all((0..50).map(|_| NewJob::raw("fail", payload.clone(), Options::new()))).await.unwrap();
    app.queue.drain().await;
    for list in ["/api/failed", "/dashboard/failed"] {
        let reply = app.text(&format!("GET {list}")).await;
        assert!(reply.matches('…').count() == 100 && reply.len() < 100_000, "{list}: {} bytes", reply.len());
    }
}

#[tokio::test]
async fn nested_groups_are_drawn_as_their_jobs() {
    let app = Mounted::start().await;
    let chain = Chain::new(fail()).then(Batch::new([fail(), fail()])).then(fail());
    let html = app.text(&format!("GET /dashboard/workflows/{}", app.queue.dispatch(chain).await.unwrap())).await;
    let columns: Vec<_> = html.split("translate(").skip(1).map(|rest| rest.split(' ').next().unwrap()).collect();
    assert_eq!((columns, html.matches("marker-end").count()), (vec!["0", "200", "200", "400"], 4));
}

#[tokio::test]
async fn a_long_queue_is_counted_behind_its_page_but_a_pause_shows_at_once() {
    let app = Mounted::start().await;
    app.queue.dispatch_all((0..100_001).map(|_| NewJob::raw("fail", "0", Options::new()))).await.unwrap();
    assert!(app.text("GET /dashboard/queues").await.contains("100,001"));
    app.queue.dispatch(fail()).await.unwrap();
    let page = app.text("GET /dashboard/queues").await;
    assert!(page.contains("100,001") && page.contains("Counted"));

    app.text("POST /api/queues/default/pause").await;
    let page = app.text("GET /dashboard/queues").await;
    assert!(page.contains("100,002") && page.contains("Resume"));
}

#[tokio::test]
async fn a_large_batch_is_summarised() {
    let app = Mounted::start().await;
    let batch = app.queue.dispatch(Batch::new((0..1200).map(|_| fail()))).await.unwrap();
    let html = app.text(&format!("GET /dashboard/workflows/{batch}")).await;
    assert!(html.contains("<b>1,200</b>") && html.contains("Later steps") && !html.contains("<svg"));
}
