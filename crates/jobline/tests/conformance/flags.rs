//! The embeddable worker flags and commands.

use clap::Parser;
use jobline::schedule::Schedules;
use jobline::{Batch, JobId, Limit, State};

use crate::act::{Do, error, fails_once, job, ok};
use crate::rig::{Rig, ms, secs};

on_every_broker!(
    once_runs_one_job_and_honours_the_timeout,
    stop_when_empty_waits_for_throttled_jobs,
    a_jobs_own_settings_beat_the_flags,
    queues_are_taken_in_the_order_given,
    limits_of_time_and_memory_stop_the_worker,
    an_unknown_id_is_an_error_that_changes_nothing,
    filters_choose_what_is_retried_and_flushed,
    a_workflow_is_retried_and_cancelled,
);

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Cli {
    #[command(subcommand)]
    command: jobline::cli::Command,
}

async fn run(rig: &Rig, line: &str) -> jobline::Result<()> {
    Cli::try_parse_from(line.split(' ')).unwrap().command.run(rig, rig.jobs(), &Schedules::new()).await
}

async fn once_runs_one_job_and_honours_the_timeout(rig: Rig) {
    rig.dispatch_all([job("hangs", [Do::Hang]), job("hangs", [Do::Hang])]).await.unwrap();
    run(&rig, "work --once --timeout 0.2 --tries 1").await.unwrap();
    assert!(rig.failures().await[0].error.contains("timed out"));
    assert_eq!((rig.stage.starts().len(), rig.in_broker().await), (1, 1));
    rig.clear("default").await.unwrap();
    run(&rig, "work --once").await.unwrap();
}

async fn stop_when_empty_waits_for_throttled_jobs(rig: Rig) {
    rig.dispatch_all((0..4).map(|n| ok(n).limit(Limit::rate("slow", 1, ms(300))))).await.unwrap();
    rig.dispatch(ok("later").delay(secs(3600))).await.unwrap();
    run(&rig, "work --stop-when-empty").await.unwrap();
    assert_eq!((rig.stage.starts().len(), rig.in_broker().await), (4, 1));
}

async fn a_jobs_own_settings_beat_the_flags(rig: Rig) {
    rig.dispatch_all([job("flag", [error("no")]), job("own", [error("no")]).tries(2)]).await.unwrap();
    run(&rig, "work --max-jobs 7 --tries 5 --backoff 0 --sleep 0.05").await.unwrap();
    let mut attempts: Vec<_> = rig.failures().await.iter().map(|job| job.attempts).collect();
    attempts.sort();
    assert_eq!(attempts, [2, 5]);
}

async fn queues_are_taken_in_the_order_given(rig: Rig) {
    rig.dispatch_all(["low", "high", "other", "low", "high"].map(|queue| ok(queue).queue(queue))).await.unwrap();
    run(&rig, "work --queue high,low --concurrency 1 --stop-when-empty").await.unwrap();
    assert_eq!(rig.stage.starts(), ["high", "high", "low", "low"]);
    assert!(run(&rig, "work elsewhere --once").await.unwrap_err().to_string().contains("elsewhere"));
}

async fn limits_of_time_and_memory_stop_the_worker(rig: Rig) {
    for flag in ["--max-time=0.2", "--memory=1"] {
        run(&rig, &format!("work {flag}")).await.unwrap();
        assert!(rig.workers().await.unwrap().is_empty());
    }
}

async fn an_unknown_id_is_an_error_that_changes_nothing(rig: Rig) {
    let (known, unknown) = (rig.dispatch(fails_once("a")).await.unwrap(), "0".repeat(32));
    rig.drain().await;
    for command in ["queue retry", "queue forget", "queue failed", "workflow show", "workflow cancel", "workflow retry"]
    {
        assert!(run(&rig, &format!("{command} {unknown}")).await.unwrap_err().to_string().contains(&unknown));
    }
    assert!(run(&rig, &format!("queue retry {known} {unknown}")).await.is_err());
    assert!(run(&rig, "queue clear defualt").await.is_err());
    assert_eq!(rig.failures().await.len(), 1);
    run(&rig, "queue restart").await.unwrap();
}

async fn filters_choose_what_is_retried_and_flushed(rig: Rig) {
    rig.dispatch_all(["a", "b", "c"].map(|name| fails_once(name).queue(name))).await.unwrap();
    rig.drain().await;
    for line in ["retry --queue a", "retry all --kind other", "flush --older-than 1h", "flush --queue b"] {
        run(&rig, &format!("queue {line}")).await.unwrap();
    }
    assert_eq!(rig.drain().await, ["a"]);
    run(&rig, "queue retry all").await.unwrap();
    assert_eq!(rig.drain().await, ["c"]);
}

async fn a_workflow_is_retried_and_cancelled(rig: Rig) {
    let failed: JobId = rig.dispatch(Batch::new([fails_once("a")]).then(ok("then"))).await.unwrap();
    rig.drain().await;
    let waiting = rig.dispatch(Batch::new([ok("never")])).await.unwrap();
    run(&rig, &format!("workflow retry {failed}")).await.unwrap();
    run(&rig, &format!("workflow cancel {waiting}")).await.unwrap();
    assert_eq!(rig.drain().await, ["a", "then"]);
    assert_eq!(rig.progress(waiting).await.state, State::Cancelled);
}
