use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobline::{Backoff, Jobs, NewJob, Options, Outcome, Queue, Run, Worker};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

/// Each start, as the job's name and its attempt.
#[derive(Clone, Default)]
pub struct Starts(Arc<Mutex<Vec<(String, u32)>>>, Arc<Notify>);

/// A job whose name starts with `flaky` fails its first attempt, and one whose name starts with `slow` takes a moment.
/// The one called `gated` waits for [`Starts::open_gate`].
pub fn job(name: impl ToString) -> NewJob {
    NewJob::raw("note", name.to_string(), Options::new())
}

pub async fn until(what: &str, holds: impl AsyncFnMut() -> bool) {
    jobline_faults::servers::until(what, holds).await.unwrap();
}

impl Starts {
    pub fn jobs(&self) -> Jobs {
        let starts = self.clone();
        Jobs::new().handle("note", Options::new().backoff(Backoff::seconds([0])), move |run: Run| {
            let name = String::from_utf8_lossy(run.payload()).into_owned();
            starts.0.lock().unwrap().push((name.clone(), run.attempt()));
            let gate = starts.1.clone();
            async move {
                if name == "gated" {
                    gate.notified().await;
                }
                if name.starts_with("slow") {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
                Ok(if name.starts_with("flaky") && run.attempt() == 1 {
                    Outcome::retry("flaky")
                } else {
                    Outcome::Done
                })
            }
        })
    }

    pub fn work(&self, queue: &Queue) -> JoinHandle<jobline::Result<jobline::Stopped>> {
        tokio::spawn(Worker::new(queue, self.jobs()).concurrency(8).run_until(std::future::pending()))
    }

    pub fn open_gate(&self) {
        self.1.notify_one();
    }

    pub fn attempts(&self, name: &str) -> Vec<u32> {
        self.0.lock().unwrap().iter().filter(|start| start.0 == name).map(|start| start.1).collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    pub async fn until_started(&self, name: &str) {
        until(name, async || !self.attempts(name).is_empty()).await;
    }
}

pub async fn until_empty(queue: &Queue) {
    let is_empty = |status: &jobline::QueueStatus| status.ready + status.delayed + status.parked + status.running == 0;
    until("the queue is empty", async || queue.queues().await.is_ok_and(|queues| queues.iter().all(is_empty))).await;
}
