//! Failed jobs.

use std::time::SystemTime;

use jobline::{Chain, FailedFilter, Jobs, NewJob, Options, Outcome, Retried, Workflow};

use crate::act::{Do, error, fails_once, job, ok};
use crate::rig::{Rig, secs};

on_every_broker!(
    any_error_text_is_stored_cleaned_and_cut,
    retrying_resets_attempts_and_expired_deadlines,
    filters_choose_what_is_listed_retried_and_forgotten,
    a_step_is_not_retried_into_a_cancelled_or_superseded_workflow,
);

async fn any_error_text_is_stored_cleaned_and_cut(rig: Rig) {
    let jobs = Jobs::new().handle("noisy", Options::new(), |_| async {
        Ok(Outcome::give_up(format!("x\0{}{}", String::from_utf8_lossy(b"\xff"), "語".repeat(3_500_000))))
    });
    let payload = [&b"\0\xff"[..], &vec![b'p'; 1 << 20]].concat();
    let id = rig.dispatch(NewJob::raw("noisy", payload, Options::new()).tracked()).await.unwrap();
    jobline::testing::drain(&rig, &jobs).await;
    let error = rig.failed_job(id).await.unwrap().unwrap().error;
    assert!(error.starts_with("x\u{fffd}\u{fffd}語") && error.ends_with("語…") && error.len() < 17_000);
    let listed = &rig.failures().await[0];
    assert!(listed.payload.len() + listed.error.len() < 2100 && listed.payload.ends_with('…'));
}

async fn retrying_resets_attempts_and_expired_deadlines(rig: Rig) {
    let script = [Do::GiveUp, error("still down"), Do::Succeed];
    rig.dispatch(job("a", script).retry_until(SystemTime::now() + secs(100))).await.unwrap();
    rig.drain().await;
    rig.after(secs(1000)).await;
    assert_eq!(rig.retry_failed(&FailedFilter::default()).await.unwrap(), Retried { retried: 1, refused: 0 });
    rig.drain().await;
    rig.after(secs(5)).await;
    assert_eq!(rig.stage.notes().attempts, [1, 1, 2]);
    assert_eq!(rig.failures().await, []);
}

async fn filters_choose_what_is_listed_retried_and_forgotten(rig: Rig) {
    rig.dispatch(fails_once("Old_100%").queue("mail")).await.unwrap();
    rig.drain().await;
    jobline::testing::advance(&rig, secs(7200)).await;
    rig.dispatch_all([fails_once("new").queue("mail"), fails_once("other")]).await.unwrap();
    rig.drain().await;
    let all = FailedFilter::default;
    let search = |text: &str| FailedFilter { search: Some(text.into()), ..all() };
    let counts = [
        (FailedFilter { queue: Some(" mail ".into()), ..all() }, 2),
        (FailedFilter { kind: Some("none".into()), ..all() }, 0),
        (FailedFilter { older_than: Some(secs(3600)), ..all() }, 1),
        (search("oLD_100%"), 1),
        (search("%"), 1),
        (search("gave UP"), 3),
        (search("'\0"), 0),
    ];
    for (filter, count) in counts {
        assert_eq!(rig.count_failed(&filter).await.unwrap(), count, "{filter:?}");
    }
    assert!(rig.failed_jobs(&all(), 2, 5).await.unwrap()[0].payload.contains("Old"));
    rig.retry_failed(&FailedFilter { queue: Some("mail".into()), newer_than: Some(secs(3600)), ..all() })
        .await
        .unwrap();
    assert_eq!(rig.drain().await, ["new"]);
    assert_eq!((rig.forget_failed(&all()).await.unwrap(), rig.failures().await.len()), (2, 0));
}

async fn a_step_is_not_retried_into_a_cancelled_or_superseded_workflow(rig: Rig) {
    let cancelled = Workflow::new(jobline::Batch::new([fails_once("a")]).allow_failures()).open();
    let cancelled = rig.dispatch(cancelled).await.unwrap();
    rig.dispatch(Workflow::new(Chain::new(fails_once("b"))).unique_key("k")).await.unwrap();
    rig.drain().await;
    rig.cancel(cancelled).await.unwrap();
    rig.dispatch(Workflow::new(ok("newer")).unique_key("k")).await.unwrap();
    assert_eq!(rig.retry_failed(&FailedFilter::default()).await.unwrap(), Retried { retried: 0, refused: 2 });
    assert_eq!(rig.drain().await, ["newer"]);
    assert_eq!(rig.retry_failed(&FailedFilter::default()).await.unwrap(), Retried { retried: 1, refused: 1 });
    assert!(rig.submit(Workflow::new(ok("newest")).unique_key("k")).await.unwrap().duplicate);
    assert_eq!(rig.drain().await, ["b"]);
}
