//! Finding the Redis server that a URL names, directly or through Sentinel.

use std::time::Duration;

use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) enum Address {
    Direct(ConnectionInfo),
    /// `master` holds the credentials, database and TLS mode. The sentinels supply its host and port.
    Sentinel {
        sentinels: Vec<ConnectionInfo>,
        service: String,
        master: ConnectionInfo,
    },
}

pub(super) fn timeouts() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

impl Address {
    /// Reads `redis[s]://...` or `redis[s]+sentinel://[USER:PASSWORD@]HOST:PORT,HOST:PORT/SERVICE[/DB]`.
    pub fn parse(url: &str) -> Result<Self> {
        let (scheme, rest) = url.trim().split_once("://").ok_or_else(|| invalid("it must start with redis://"))?;
        let scheme = scheme.to_ascii_lowercase();
        let Some(scheme) = scheme.strip_suffix("+sentinel") else {
            return info(&format!("{scheme}://{rest}")).map(Self::Direct);
        };
        let (login, rest) =
            rest.rsplit_once('@').map_or((String::new(), rest), |(login, rest)| (format!("{login}@"), rest));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (service, db) = path.split_once('/').unwrap_or((path, ""));
        if service.is_empty() {
            return Err(invalid("the sentinels must be followed by /SERVICE"));
        }
        // A sentinel may or may not share the master's password, so each is tried both ways.
        let logins = if login.is_empty() { vec![""] } else { vec![login.as_str(), ""] };
        let sentinels = hosts.split(',').flat_map(|host| logins.iter().map(move |login| (login, host.trim())));
        Ok(Self::Sentinel {
            sentinels: sentinels
                .map(|(login, host)| info(&format!("{scheme}://{login}{host}")))
                .collect::<Result<_>>()?,
            service: service.to_owned(),
            master: info(&format!("{scheme}://{login}master/{db}"))?,
        })
    }

    /// A client for whichever server is the master now.
    pub async fn client(&self) -> Result<Client> {
        match self {
            Self::Direct(info) => Ok(Client::open(info.clone())?),
            Self::Sentinel { sentinels, service, master } => {
                let asked = sentinels.iter().map(|sentinel| Box::pin(ask_for_master(sentinel, service)));
                let ((host, port), _) = futures_util::future::select_ok(asked).await?;
                let address = match master.addr().clone() {
                    ConnectionAddr::TcpTls { insecure, tls_params, .. } => {
                        ConnectionAddr::TcpTls { host, port, insecure, tls_params }
                    }
                    _ => ConnectionAddr::Tcp(host, port),
                };
                Ok(Client::open(master.clone().set_addr(address))?)
            }
        }
    }
}

async fn ask_for_master(sentinel: &ConnectionInfo, service: &str) -> Result<(String, u16)> {
    let mut connection =
        Client::open(sentinel.clone())?.get_multiplexed_async_connection_with_config(&timeouts()).await?;
    let master: Option<_> =
        redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(service).query_async(&mut connection).await?;
    master.ok_or_else(|| Error::Redis(format!("the sentinels know no service called {service:?}")))
}

fn info(url: &str) -> Result<ConnectionInfo> {
    let info = url.into_connection_info().map_err(|_| invalid("it must look like redis://HOST:PORT"))?;
    Ok(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
}

/// The URL is not repeated, since it may hold a password.
fn invalid(cause: &str) -> Error {
    Error::Invalid(format!("the Redis URL is not valid: {cause}"))
}
