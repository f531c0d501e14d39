//! Putting back the jobs of dead workers.

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::Result;
use crate::broker::SLICE;
use crate::envelope::Meta;
use crate::queue::About;
use crate::worker::attempt::{MOST_CRASHES, put_back};
use crate::worker::crew::Crew;

/// Revokes every lease that has expired, or whose process on this machine is gone, and frees its jobs.
pub(super) async fn pass(crew: &Crew) -> Result<()> {
    let here = pid_space();
    for session in crew.broker.sessions().await? {
        let about = About::read(&session.about);
        let gone = here.is_some() && about.pid_space == here && has_exited(about.pid);
        if session.expired || gone {
            free_jobs(crew, &session.id, gone).await?;
        }
    }
    Ok(())
}

async fn free_jobs(crew: &Crew, worker: &str, force: bool) -> Result<()> {
    let mut ran_alone = None;
    while let Some(held @ 1..) = crew.broker.revoke(worker, force).await? {
        let ran_alone = *ran_alone.get_or_insert(held == 1);
        let jobs = crew.broker.held(worker, SLICE).await?;
        if jobs.is_empty() {
            break;
        }
        tracing::warn!(worker, jobs = jobs.len(), "putting back the jobs of a dead worker");
        let blamed = |meta: Meta| {
            // The last crash fails a job, so it counts only if no other job could have caused it.
            let counts = meta.crashes + 1 < MOST_CRASHES || ran_alone;
            Meta { crashes: meta.crashes.saturating_add(counts.into()), ..meta }
        };
        let acks: Vec<_> = jobs.iter().map(|job| put_back(job, blamed(job.meta()), None)).collect();
        crew.broker.release(worker, &acks).await?;
    }
    Ok(())
}

/// Names this boot of this machine and this process's container. Only Linux says.
pub(in crate::worker) fn pid_space() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

fn has_exited(pid: u32) -> bool {
    i32::try_from(pid).ok().and_then(Pid::from_raw).is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}
