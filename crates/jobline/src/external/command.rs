//! Running a program as a job.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::fs::{Access, access};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::group::Group;
use super::settings::Private;
use super::{explained, facts, succeeded, too_much_output};
use crate::{Error, JobResult, MAX_RESULT, Outcome, Result, Run};

/// `EX_DATAERR` of sysexits.h: the input was wrong, so another try is of no use.
const DO_NOT_RETRY: i32 = 65;
/// How much of the end of standard error goes into the job's error.
const KEPT_ERRORS: usize = 8 << 10;
/// A process that has left the group may keep the pipes open for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Command {
    words: Vec<String>,
    dir: Option<PathBuf>,
    pub(super) env: BTreeMap<String, Private>,
    has_result: bool,
}

impl Command {
    /// A command whose standard output is discarded.
    pub fn new(words: Vec<String>) -> Result<Self> {
        if words.first().is_none_or(|program| program.trim().is_empty()) {
            return Err(Error::Invalid("a command needs a program, as in [\"python3\", \"job.py\"]".into()));
        }
        Ok(Self { words, dir: None, env: BTreeMap::new(), has_result: false })
    }

    pub(super) fn for_result(self, dir: Option<PathBuf>, env: BTreeMap<String, Private>) -> Self {
        Self { dir, env, has_result: true, ..self }
    }

    /// Its arguments may hold secrets, so only this is shown.
    pub fn program(&self) -> &str {
        &self.words[0]
    }

    pub fn is_installed(&self) -> bool {
        let path = self.env.get("PATH").map(|path| path.expose().into()).or_else(|| std::env::var_os("PATH"));
        let folders = match self.program().contains('/') {
            true => vec![self.dir.clone().unwrap_or_default()],
            false => std::env::split_paths(&path.unwrap_or_default()).collect(),
        };
        folders.iter().any(|folder| access(folder.join(self.program()), Access::EXEC_OK).is_ok())
    }

    pub async fn run(&self, run: &Run, input: &[u8]) -> JobResult {
        let started = Group::start(&mut self.process(run)).await;
        let (mut child, group) = started.map_err(|error| format!("cannot start {}: {error}", self.program()))?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut output, mut errors) = (Vec::new(), Vec::new());
        let status = {
            let feed = async {
                // A program need not read its input.
                if let Some(mut stdin) = stdin {
                    let _ = stdin.write_all(input).await;
                }
                Ok(())
            };
            let mut pipes = std::pin::pin!(async {
                tokio::try_join!(feed, read_capped(stdout, &mut output), read_tail(stderr, &mut errors))
            });
            tokio::select! {
                piped = &mut pipes => match piped {
                    Ok(_) => child.wait().await,
                    Err(error) => Err(error),
                },
                status = child.wait() => {
                    drop(group);
                    tokio::time::timeout(LAST_OUTPUT, pipes).await.map_or(Ok(()), |piped| piped.map(drop)).and(status)
                }
            }
        };
        let status = match status {
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Ok(too_much_output()),
            status => status?,
        };
        let error = || explained(format!("{} ended with {status}", self.program()), &errors);
        match status.code() {
            Some(0) => Ok(succeeded(&output)),
            Some(DO_NOT_RETRY) => Ok(Outcome::GiveUp(error())),
            _ => Err(error().into()),
        }
    }

    fn process(&self, run: &Run) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(self.program());
        command.args(&self.words[1..]);
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        command.stdout(if self.has_result { Stdio::piped() } else { Stdio::null() });
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_inherited(name)));
        command.envs(self.env.iter().map(|(name, value)| (name, value.expose())));
        command.envs(facts(run).map(|(name, value)| (format!("JOBLINE_{}", name.to_uppercase()), value)));
        if let Some(dir) = &self.dir {
            command.current_dir(dir);
        }
        command
    }
}

/// The rest of a worker's environment may hold passwords.
fn is_inherited(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("LC_") || ["PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR"].contains(&&*name)
}

async fn read_capped(pipe: Option<impl AsyncRead + Unpin>, output: &mut Vec<u8>) -> io::Result<()> {
    if let Some(pipe) = pipe {
        pipe.take(MAX_RESULT as u64 + 1).read_to_end(output).await?;
    }
    if output.len() > MAX_RESULT { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}

async fn read_tail(pipe: Option<impl AsyncRead + Unpin>, tail: &mut Vec<u8>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    tail.reserve(2 * KEPT_ERRORS);
    while pipe.read_buf(tail).await? > 0 {
        tail.drain(..tail.len().saturating_sub(KEPT_ERRORS));
    }
    Ok(())
}
