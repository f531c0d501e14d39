//! The processes of one attempt.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

/// Kills a process group when dropped, so that nothing outlives an attempt, however that ends.
pub(super) struct Group {
    id: Option<Pid>,
    /// A killed worker drops nothing. This shell then sees its input close, and kills the group.
    guard: Child,
}

impl Group {
    /// The guard starts first, so that the group has one from its first moment.
    pub async fn start(command: &mut Command) -> io::Result<(Child, Self)> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", r#"read group && { read never; kill -s KILL -- "-$group"; }"#]).env_clear();
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = guard.process_group(0).kill_on_drop(true).spawn()?;
        let leader = command.process_group(0).spawn()?;
        let mut group = Self { id: leader.id().and_then(|id| Pid::from_raw(id as i32)), guard };
        if let (Some(id), Some(input)) = (leader.id(), &mut group.guard.stdin) {
            input.write_all(format!("{id}\n").as_bytes()).await?;
        }
        Ok((leader, group))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // The group may be gone already.
        let _ = self.id.map(|group| kill_process_group(group, Signal::KILL));
    }
}
