//! `novelsync serve`.

use std::io::{IsTerminal, stderr};
use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Context, Result};
use jobline_web::Web;
use jobs::App;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::token::Token;
use crate::{daemon, wiring};

#[derive(clap::Args)]
pub struct Args {
    /// The address and port, or a port alone for loopback; 0.0.0.0:8080 lets other devices in
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Leave all jobs to novelsync-worker
    #[arg(long)]
    no_workers: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let signal = jobline::shutdown_signal()?;
    let (token, app) = (Token::find(&config)?, wiring::open(&config).await?);
    let (auth, routes) = (api::Auth::open(&app.queue, token.secret.expose()).await?, queue_routes(&app, &config)?);
    let listener = listen(args.listen.trim()).await?;
    welcome(listener.local_addr()?, &token);
    daemon::started(&app, &config);

    let stop = CancellationToken::new();
    let server = api::serve(listener, app.clone(), routes, auth, stop.clone());
    let work = async {
        if args.no_workers { Ok(()) } else { work(&app, &config, &stop).await.inspect_err(|_| stop.cancel()) }
    };
    let watch = async {
        stop.run_until_cancelled(signal).await;
        tracing::info!("stopping once the requests and jobs in progress have ended");
        stop.cancel();
    };
    let ((), ended, ()) = tokio::join!(server, work, watch);
    app.queue.flush().await;
    ended
}

/// Clients may submit the configured kinds, and none of our own.
fn queue_routes(app: &App, config: &Config) -> Result<Web> {
    let mut web = Web::new(&app.queue).schedules(wiring::schedules(app, config)?);
    for (name, kind) in config.jobs.iter() {
        let (owned_name, kind) = (name.to_owned(), kind.clone());
        web = web.accept(name, move |payload| kind.job(&owned_name, payload));
    }
    Ok(web)
}

async fn listen(address: &str) -> Result<TcpListener> {
    let bound = match address.parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    bound
        .with_context(|| format!("cannot listen on {address:?}; choose another address, as in --listen 127.0.0.1:8081"))
}

/// `queue restart` ends a worker, but must not end the server.
async fn work(app: &App, config: &Config, stop: &CancellationToken) -> Result<()> {
    while !stop.is_cancelled() {
        wiring::worker(app, config)?.run_until(stop.cancelled()).await?;
    }
    Ok(())
}

/// The token itself is shown only on a terminal, since anything else may be a log.
fn welcome(mut address: SocketAddr, token: &Token) {
    let listening = address;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    match &token.file {
        Some(_) if stderr().is_terminal() => eprintln!(
            "novelsync is listening on {listening}. Open this link to sign in:\n\n    http://{address}/sign-in#{}\n\n\
             The part after # is your token, for other devices and the API.",
            token.secret.expose()
        ),
        Some(file) => {
            tracing::info!(%listening, "open http://{address} and sign in with the token in {}", file.display());
        }
        None => tracing::info!(%listening, "open http://{address} and sign in with the token that you configured"),
    }
}
