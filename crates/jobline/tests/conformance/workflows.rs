//! Chains, batches and DAGs.

use jobline::{
    Backoff, Batch, Chain, Dag, Error, FailedFilter, SkipIfCancelled, State, StepFilter, When, Worker, Workflow,
    WorkflowFilter,
};
use serde_json::json;

use crate::act::{Do, act, error, fails_once, job, ok};
use crate::rig::{Rig, ms, secs, start, until};

on_every_broker!(
    a_failure_stops_a_chain_and_catch_gets_the_error,
    a_batch_that_allows_failures_counts_every_kind_of_end,
    the_first_failure_cancels_a_batch_and_a_retry_resumes_it,
    an_open_batch_waits_for_all_its_members,
    a_cancel_skips_waiting_members_and_a_running_one_sees_it,
    chains_and_batches_nest,
    a_dag_step_reads_its_parents_results,
    a_failed_parent_skips_a_step_unless_it_runs_regardless,
    a_parent_that_keeps_killing_workers_ends_its_workflow,
    a_bad_dag_is_refused_naming_its_steps,
    steps_are_added_once_with_the_success_of_their_step,
    hurrying_makes_retries_due_but_not_snoozes,
    clearing_a_queue_ends_its_workflows,
    workflows_are_listed_newest_first,
);

async fn a_failure_stops_a_chain_and_catch_gets_the_error(rig: Rig) {
    let chain = Chain::of([ok("a"), fails_once("b"), ok("c")]).catch(job("catch", [Do::Look]));
    let id = rig.dispatch(chain).await.unwrap();
    assert_eq!(rig.drain().await, ["a", "b", "catch"]);
    assert_eq!(rig.stage.notes().seen["catch"]["error"], "b gave up");
    let progress = rig.progress(id).await;
    assert_eq!(
        (progress.state, progress.finished, progress.cancelled, progress.progress),
        (State::Failed, true, false, 100)
    );
    assert_eq!(rig.counts(id).await, [3, 1, 1, 1, 0]);

    rig.retry_failed(&FailedFilter::id(id)).await.unwrap();
    let progress = rig.progress(id).await;
    assert_eq!((progress.finished, progress.finished_at, progress.pending), (false, None, 2));
    assert_eq!(rig.drain().await, ["b", "c"]);
    assert_eq!(rig.progress(id).await.state, State::Succeeded);
}

async fn a_batch_that_allows_failures_counts_every_kind_of_end(rig: Rig) {
    let batch = Batch::empty().with(ok("deleted")).with(Chain::new(fails_once("fails")).then(ok("successor")));
    let batch = (0..7).map(ok).fold(batch, Batch::with).allow_failures();
    let id = rig.dispatch(batch.then(ok("then")).catch(ok("catch")).finally(ok("finally"))).await.unwrap();
    rig.cancel(rig.steps(id, &StepFilter::default()).await.unwrap()[0].id).await.unwrap();
    assert_eq!(rig.drain_sorted().await[7..], ["catch", "fails", "finally"]);
    assert_eq!(rig.counts(id).await, [10, 7, 1, 2, 0]);
    assert!(rig.progress(id).await.finished);
}

async fn the_first_failure_cancels_a_batch_and_a_retry_resumes_it(rig: Rig) {
    let batch =
        Batch::new([fails_once("a"), ok("b"), ok("c")]).then(ok("then")).catch(ok("catch")).finally(ok("finally"));
    let id = rig.dispatch(batch).await.unwrap();
    start(rig.worker().concurrency(1).stop_when_empty()).ended().await;
    assert_eq!(rig.stage.take_starts(), ["a", "catch", "finally"]);
    assert_eq!((rig.counts(id).await, rig.progress(id).await.cancelled), ([3, 0, 1, 2, 0], true));
    rig.retry_failed(&FailedFilter::id(id)).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["a", "b", "c", "finally", "then"]);
    assert_eq!((rig.counts(id).await, rig.progress(id).await.cancelled), ([3, 3, 0, 0, 0], false));
}

async fn an_open_batch_waits_for_all_its_members(rig: Rig) {
    let id =
        rig.dispatch(Workflow::new(Batch::new([ok("first")]).queue("imports").then(ok("then"))).open()).await.unwrap();
    assert_eq!(rig.drain().await, ["first"]);
    rig.add_to(id, (1..100).map(ok)).await.unwrap();
    rig.seal(id).await.unwrap();
    start(rig.worker().queues(["imports"]).stop_when_empty()).ended().await;
    assert_eq!(rig.stage.starts()[99..], ["then"]);
    assert_eq!(rig.counts(id).await, [100, 100, 0, 0, 0]);
    assert!(matches!(rig.add_to(id, [ok("late")]).await, Err(Error::Finished(_))));
    rig.dispatch(Batch::empty().then(ok("at once"))).await.unwrap();
    assert_eq!(rig.drain().await.last().unwrap(), "at once");
}

async fn a_cancel_skips_waiting_members_and_a_running_one_sees_it(rig: Rig) {
    let members =
        [job("sees", [Do::WaitThen(Do::Look.into())]), job("dropped", [Do::Hang]).queue("other"), ok("waiting")];
    let id = rig.dispatch(Batch::new(members).then(ok("then")).finally(ok("finally"))).await.unwrap();
    let skipping = Worker::new(&rig, rig.jobs().middleware(SkipIfCancelled)).queues(["other"]);
    let workers = [start(rig.worker().queues(["default"]).concurrency(1)), start(skipping)];
    rig.until_started(2).await;
    assert!(rig.cancel(id).await.unwrap());
    assert!(!rig.progress(id).await.finished);
    rig.stage.let_go(1);
    until("it ends", async || rig.progress(id).await.finished).await;
    for worker in workers {
        worker.stop().await;
    }
    assert_eq!(rig.stage.starts()[2..], ["finally"]);
    assert_eq!(rig.stage.notes().seen["sees"]["cancelled"], true);
    assert_eq!((rig.counts(id).await, rig.progress(id).await.state), ([3, 1, 0, 2, 0], State::Cancelled));
}

async fn chains_and_batches_nest(rig: Rig) {
    let chains = ["x", "y"].map(|name| Chain::of([1, 2].map(|n| ok(format!("{name}{n}")))));
    let id =
        rig.dispatch(Chain::new(ok("first")).then(Batch::new(chains).then(ok("then"))).then(ok("last"))).await.unwrap();
    start(rig.worker().concurrency(1).stop_when_empty()).ended().await;
    assert_eq!(rig.stage.starts(), ["first", "x1", "y1", "x2", "y2", "then", "last"]);
    assert_eq!(rig.counts(id).await, [6, 6, 0, 0, 0]);
}

async fn a_dag_step_reads_its_parents_results(rig: Rig) {
    let meets = |name, result: i32| job(name, [Do::WaitThen(Do::Return(result.into()).into())]);
    let dag = Dag::new()
        .step_after("transform", ["validate", "extract", "extract"], Chain::new(job("transform", [Do::Look])))
        .step("extract", meets("extract", 1))
        .step("validate", meets("validate", 2));
    assert_eq!(dag.order().unwrap(), ["extract", "validate", "transform"]);
    let id = rig.dispatch(dag).await.unwrap();
    let worker = start(rig.worker().stop_when_empty());
    rig.until_started(2).await;
    assert_eq!(rig.activity(id).await.unwrap().running, 2);
    rig.stage.let_go(2);
    worker.ended().await;
    assert_eq!(rig.stage.notes().seen["transform"]["results"], json!([1, 2]));
}

async fn a_failed_parent_skips_a_step_unless_it_runs_regardless(rig: Rig) {
    for (round, fails) in [error("broken"), Do::Hang].into_iter().enumerate() {
        let dag = Dag::new()
            .step("b", job(format!("b{round}"), [fails, Do::Succeed]).tries(1).timeout(ms(1500)))
            .step("c", ok("c"))
            .step_after("d", ["b", "c"], ok("d"))
            .step_when("e", When::Finished, ["b", "c"], ok("e"));
        let id = rig.dispatch(dag).await.unwrap();
        assert_eq!(rig.drain().await[2..], ["e"]);
        let states: Vec<_> =
            rig.steps(id, &StepFilter::default()).await.unwrap().iter().map(|step| step.state).collect();
        assert_eq!(states, [State::Failed, State::Succeeded, State::Skipped, State::Succeeded]);
        assert!(rig.progress(id).await.finished);
        rig.retry_failed(&FailedFilter::id(id)).await.unwrap();
        assert_eq!(rig.drain_sorted().await[1..], ["d", "e"]);
    }
}

async fn a_parent_that_keeps_killing_workers_ends_its_workflow(rig: Rig) {
    let dag = Dag::new().step("b", job("b", [Do::Hang])).step_after("d", ["b"], ok("d"));
    let id = rig.dispatch(dag.step_when("e", When::Finished, ["b"], ok("e"))).await.unwrap();
    for crash in 1..=3 {
        let worker = tokio::spawn(rig.worker().lease(secs(1000)).run_until(std::future::pending()));
        rig.until_started(crash).await;
        worker.abort();
        worker.await.unwrap_err();
        jobline::testing::advance(&rig, secs(1001)).await;
    }
    assert_eq!(rig.drain().await, ["b", "b", "b", "e"]);
    assert_eq!((rig.counts(id).await, rig.progress(id).await.finished), ([3, 1, 1, 1, 0], true));
}

async fn a_bad_dag_is_refused_naming_its_steps(rig: Rig) {
    let start = || Dag::new().step("a", ok("a"));
    let bad = [
        (
            start().step_after("b", ["a", "c"], ok("b")).step_after("c", ["b"], ok("c")),
            r#"these steps form a cycle: "b", "c""#,
        ),
        (start().step_after("b", ["b"], ok("b")), r#"these steps form a cycle: "b""#),
        (start().step_after("b", ["z"], ok("b")), r#"step "b" comes after "z", which is no step"#),
        (start().step("a", ok("a")), r#"two steps have the id "a""#),
    ];
    for (dag, message) in bad {
        assert_eq!(rig.dispatch(dag).await.unwrap_err().to_string(), message);
    }
    assert_eq!(rig.rows("steps").await, 0);
}

async fn steps_are_added_once_with_the_success_of_their_step(rig: Rig) {
    let page = act("page", [Do::AddThen(vec![act("chapter", [Do::Succeed])], Do::Succeed.into())]);
    let list = job("list", [Do::Retry, Do::Succeed].map(|then| Do::AddThen(vec![page.clone()], then.into())));
    let inner = Batch::new([list.backoff(Backoff::seconds([0])).uncounted()]);
    let id = rig.dispatch(Chain::new(ok("before")).then(inner).then(ok("after"))).await.unwrap();
    assert_eq!(rig.drain().await, ["before", "list", "list", "page", "chapter", "after"]);
    assert_eq!(rig.counts(id).await, [4, 4, 0, 0, 0]);
}

async fn hurrying_makes_retries_due_but_not_snoozes(rig: Rig) {
    let retries = job("retries", [error("down"), Do::Succeed]).backoff(Backoff::seconds([600]));
    let id = rig.dispatch(Batch::new([retries, job("snoozes", [Do::Snooze(900), Do::Succeed])])).await.unwrap();
    rig.drain().await;
    let activity = rig.activity(id).await.unwrap();
    assert!(activity.retrying == 1 && activity.snoozed == 1 && activity.next_retry < activity.next_wake);
    assert_eq!(rig.hurry(id).await.unwrap(), 1);
    assert_eq!(rig.drain().await, ["retries"]);
    assert_eq!(rig.after(secs(900)).await, ["snoozes"]);
    assert_eq!(rig.stage.notes().attempts, [1, 1, 2, 1]);
}

async fn clearing_a_queue_ends_its_workflows(rig: Rig) {
    let id = rig.dispatch(Chain::of([ok("a").delay(secs(600)), ok("b")]).finally(ok("finally"))).await.unwrap();
    assert_eq!(rig.clear("default").await.unwrap(), 1);
    assert_eq!(rig.drain().await, ["finally"]);
    assert_eq!((rig.counts(id).await, rig.progress(id).await.state), ([2, 0, 0, 2, 0], State::Cancelled));
}

async fn workflows_are_listed_newest_first(rig: Rig) {
    let mut ids = Vec::new();
    for name in ["import", "import", "report"] {
        ids.push(rig.dispatch(Workflow::new(ok("a")).name(name).metadata(json!({"by": "\0"}))).await.unwrap());
    }
    rig.cancel(ids[0]).await.unwrap();
    let all = WorkflowFilter::default;
    let lists = [
        (WorkflowFilter { name: Some("import".into()), ..all() }, vec![ids[1], ids[0]]),
        (WorkflowFilter { finished: Some(false), limit: Some(1), ..all() }, vec![ids[2]]),
        (WorkflowFilter { finished: Some(true), before: Some(ids[2]), ..all() }, vec![ids[0]]),
    ];
    for (filter, listed) in lists {
        assert_eq!(
            rig.workflows(&filter).await.unwrap().iter().map(|workflow| workflow.id).collect::<Vec<_>>(),
            listed
        );
    }
    assert_eq!(rig.progress(ids[1]).await.metadata["by"], "\0");
}
