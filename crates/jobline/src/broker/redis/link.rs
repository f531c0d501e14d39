//! One shared connection to Redis, made again after any failure.

use futures_util::future::BoxFuture;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, ErrorKind, FromRedisValue, ServerErrorKind};
use tokio::sync::Mutex;

use super::address::{Address, timeouts};
use super::scripts::Script;
use crate::Result;

pub(super) struct Link {
    pub address: Address,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl Link {
    pub fn new(address: Address) -> Self {
        Self { address, connection: Mutex::new(None) }
    }

    pub async fn send<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.send_loading(command, None).await
    }

    /// Sends a command. If it calls a `script` that the server has forgotten, loads that and sends it again.
    pub async fn send_loading<T: FromRedisValue>(&self, command: &Cmd, script: Option<&Script>) -> Result<T> {
        let mut connection = self.connection().await?;
        let mut reply = command.query_async(&mut connection).await;
        if let (Err(error), Some(script)) = (&reply, script)
            && error.kind() == ErrorKind::Server(ServerErrorKind::NoScript)
        {
            reply = match redis::cmd("SCRIPT").arg("LOAD").arg(script.source).exec_async(&mut connection).await {
                Ok(()) => command.query_async(&mut connection).await,
                Err(error) => Err(error),
            };
        }
        // A stalled socket and a demoted master both need a new connection, perhaps to another server.
        if reply.is_err() {
            *self.connection.lock().await = None;
        }
        Ok(reply?)
    }

    /// Dials without the lock, so that callers fail together in an outage rather than in turn.
    async fn connection(&self) -> Result<MultiplexedConnection> {
        if let Some(connection) = &*self.connection.lock().await {
            return Ok(connection.clone());
        }
        let connection = self.dial().await?;
        Ok(self.connection.lock().await.get_or_insert(connection).clone())
    }

    /// Boxed, since this future is large and deep, and every command's would otherwise hold it.
    fn dial(&self) -> BoxFuture<'_, Result<MultiplexedConnection>> {
        Box::pin(async {
            Ok(self.address.client().await?.get_multiplexed_async_connection_with_config(&timeouts()).await?)
        })
    }
}
