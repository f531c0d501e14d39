//! The connections to Redis, made again after any failure.

use std::time::Duration;

use futures_util::future::BoxFuture;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, ErrorKind, FromRedisValue, ServerErrorKind};
use tokio::sync::Mutex;

use super::address::{Address, RESPONSE_TIMEOUT, timeouts};
use super::scripts::Script;
use crate::Result;

pub(super) struct Link {
    pub address: Address,
    /// Shared by all commands that answer at once.
    connection: Mutex<Option<MultiplexedConnection>>,
    /// For those that block, one each.
    spare: Mutex<Vec<MultiplexedConnection>>,
}

impl Link {
    pub fn new(address: Address) -> Self {
        Self { address, connection: Mutex::default(), spare: Mutex::default() }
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

    /// Has Redis run `command` as soon as `blocking` ends, which takes up to `patience`.
    /// If this future is dropped its connection closes, but the command may still have run.
    pub async fn send_after<T: FromRedisValue>(&self, blocking: Cmd, patience: Duration, command: Cmd) -> Result<T> {
        let spare = self.spare.lock().await.pop();
        let mut connection = if let Some(spare) = spare { spare } else { self.dial().await? };
        connection.set_response_timeout(patience + RESPONSE_TIMEOUT);
        let (reply,) =
            redis::pipe().add_command(blocking).ignore().add_command(command).query_async(&mut connection).await?;
        self.spare.lock().await.push(connection);
        Ok(reply)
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
