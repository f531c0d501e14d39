//! Unique and idempotency keys.

use jobline::{Batch, Chain, Limit, NewJob, Options, Workflow};

use crate::act::{Do, fails_once, job, ok};
use crate::rig::{Rig, secs};

on_every_broker!(
    of_many_dispatches_with_one_key_one_runs,
    a_key_is_freed_however_its_holder_ends,
    an_idempotency_key_lasts_until_pruned,
    a_duplicate_step_is_not_counted_and_keeps_its_place,
);

async fn of_many_dispatches_with_one_key_one_runs(rig: Rig) {
    let queues = [(*rig).clone(), rig.elsewhere().await];
    let dispatches = (0..20).map(|n| queues[n % 2].submit(ok("a").unique_key("k")));
    let dispatched = futures_util::future::try_join_all(dispatches).await.unwrap();
    assert_eq!(dispatched.iter().filter(|dispatch| !dispatch.duplicate).count(), 1);
    assert!(dispatched.iter().all(|dispatch| dispatch.id == dispatched[0].id));
    assert_eq!(rig.dispatch(Workflow::new(ok("b")).unique_key("k")).await.unwrap(), dispatched[0].id);
    assert_eq!(rig.drain().await, ["a"]);
}

async fn a_key_is_freed_however_its_holder_ends(rig: Rig) {
    let undecodable = NewJob::raw("act", "?", Options::new());
    for (end, holder) in
        [("run", ok("a")), ("run", fails_once("b")), ("run", undecodable), ("cancel", ok("c")), ("clear", ok("d"))]
    {
        let dispatched = rig.submit(holder.unique_key("k").limit(Limit::without_overlapping("k"))).await.unwrap();
        assert!(!dispatched.duplicate);
        match end {
            "cancel" => assert!(rig.cancel(dispatched.id).await.unwrap()),
            "clear" => assert_eq!(rig.clear("default").await.unwrap(), 1),
            _ => {}
        }
        rig.drain().await;
        assert_eq!((rig.rows("keys").await, rig.keys().await.unwrap().len()), (0, 0), "{end}");
    }
}

async fn an_idempotency_key_lasts_until_pruned(rig: Rig) {
    let first = rig.dispatch(ok("a").idempotency_key("request").unique_key("k")).await.unwrap();
    assert_eq!(rig.dispatch(ok("b").idempotency_key("joins").unique_key("k")).await.unwrap(), first);
    assert_eq!(rig.drain().await, ["a"]);
    for key in ["request", "joins"] {
        assert_eq!(rig.dispatch(ok("c").idempotency_key(key).unique_key("k")).await.unwrap(), first);
    }
    rig.after(secs(100)).await;
    assert_eq!(rig.prune(secs(50)).await.unwrap().jobs, 1);
    assert_ne!(rig.dispatch(ok("d").idempotency_key("request")).await.unwrap(), first);
}

async fn a_duplicate_step_is_not_counted_and_keeps_its_place(rig: Rig) {
    rig.dispatch(ok("holder").unique_key("k").delay(secs(9999))).await.unwrap();
    let chain = Chain::new(job("a", [Do::Snooze(100), Do::Succeed])).then(ok("never").unique_key("k")).then(ok("b"));
    let twins = ["twin", "twin"].map(|name| ok(name).unique_key("twin"));
    let id = rig.dispatch(Batch::new(twins).with(chain).then(ok("then"))).await.unwrap();
    assert_eq!(rig.drain_sorted().await, ["a", "twin"]);
    assert_eq!(rig.after(secs(100)).await, ["a", "b", "then"]);
    assert_eq!(rig.counts(id).await, [3, 3, 0, 0, 0]);
}
