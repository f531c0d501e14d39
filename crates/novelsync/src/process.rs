//! What every command needs around it: configuration, logging, a runtime and an exit code.

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::{Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::cli::Global;
use crate::config::Config;
use crate::logging;

/// The code that clap gives to bad arguments. A service manager need not restart after it.
const BAD_USAGE: u8 = 2;

/// Exits with 0 on success, 1 on failure and 2 if the configuration is wrong.
pub fn run<F: Future<Output = Result<()>>>(
    global: &Global,
    daemon: bool,
    command: impl FnOnce(Config) -> F,
) -> ExitCode {
    let config = match Config::load(global.config.as_deref()) {
        Ok(config) => config,
        Err(error) => return fail(&error, BAD_USAGE.into()),
    };
    logging::start(&config.log, daemon);
    match block_on(command(config)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => fail(&error, ExitCode::FAILURE),
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    // Neither failure matters: a provider is there already, or the system's limit on sockets stands.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A look-up that hangs on a blocking thread must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// As when the output is piped into `head`.
fn reader_left(error: &Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

fn fail(error: &Error, code: ExitCode) -> ExitCode {
    eprintln!("error: {}", jobline::describe(error.as_ref()));
    code
}
