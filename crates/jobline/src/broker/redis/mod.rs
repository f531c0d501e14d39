//! The Redis broker. Each change to jobs is one script; `lua/common.lua` lists the keys.

mod address;
mod arguments;
mod link;
mod scripts;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use redis::{Cmd, FromRedisValue, InfoDict};
use tokio::time::timeout;

use super::{Ack, Ask, Broker, Exchange, Leased, Limited, Parcel, SLICE, Session, Wait, Wake};
use crate::clock::{Clock, millis};
use crate::envelope::{Envelope, Ticket};
use crate::{Error, JobId, Limit, QueueStatus, Result};
use address::{Address, RESPONSE_TIMEOUT};
use arguments::{against_latest, delay, with_acks};
use link::Link;
use scripts::Script;

/// A subscription that stays silent for this long is checked with a ping.
const QUIET: Duration = Duration::from_secs(5);

pub(crate) struct RedisBroker {
    link: Link,
    prefix: String,
    clock: Clock,
}

impl RedisBroker {
    pub async fn connect(url: &str, prefix: &str, clock: Clock) -> Result<Self> {
        // The redis crate picks no TLS provider. This fails only if the program has already picked one.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let broker = Self { link: Link::new(Address::parse(url)?), prefix: format!("{prefix}:"), clock };
        if broker.info().await?.get("cluster_enabled") == Some(1) {
            return Err(Error::Invalid("Redis Cluster is not supported: use one Redis server, or Sentinel".into()));
        }
        Ok(broker)
    }

    async fn info(&self) -> Result<InfoDict> {
        self.link.send(&redis::cmd("INFO")).await
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn call_of(&self, script: &Script) -> Cmd {
        let mut command = Cmd::with_capacity(16, 512);
        command.arg("EVALSHA").arg(&script.hash).arg(0).arg(&self.prefix).arg(self.clock.advanced());
        command
    }

    async fn run<T: FromRedisValue>(&self, script: &Script, arguments: impl FnOnce(&mut Cmd) -> &mut Cmd) -> Result<T> {
        self.link.send_loading(arguments(&mut self.call_of(script)), Some(script)).await
    }

    fn wait_for_news(&self, queues: &[(&str, usize)], wait: Wait) -> Cmd {
        let streams: Vec<_> = queues.iter().map(|(queue, _)| self.key(&format!("news:{queue}"))).collect();
        // An entry's id starts with the time of its making.
        let after = vec![wait.since - self.clock.advanced() - 1; streams.len()];
        let mut command = redis::cmd("XREAD");
        command.arg("BLOCK").arg(millis(wait.most).max(1)).arg("STREAMS").arg(streams).arg(after);
        command
    }
}

#[async_trait]
impl Broker for RedisBroker {
    async fn push(&self, sender: &str, call: i64, parcels: &[Parcel]) -> Result<()> {
        let alike = |a: &Parcel, b: &Parcel| a.place == b.place && a.job.line() == b.job.line();
        self.run(&scripts::PUSH, |command| {
            command.arg(sender).arg(call);
            for run in parcels.chunk_by(alike) {
                command.arg(delay(run[0].place)).arg(run.len());
                for parcel in run {
                    command.arg(parcel.job.bytes());
                }
            }
            command
        })
        .await
    }

    async fn open(&self, worker: &str, about: &str, lease: Duration) -> Result<()> {
        self.run(&scripts::RENEW, |command| command.arg(worker).arg(millis(lease)).arg(about)).await
    }

    async fn renew(&self, worker: &str, lease: Duration) -> Result<bool> {
        self.run(&scripts::RENEW, |command| command.arg(worker).arg(millis(lease)).arg("")).await
    }

    async fn exchange(&self, exchange: Exchange<'_>) -> Result<Option<Leased>> {
        let Exchange { worker, call, latest: (answered, latest), acks, shares, most, cores, wait } = exchange;
        let (still_held, acks) = against_latest(latest, acks);
        let mut command = self.call_of(&scripts::EXCHANGE);
        command.arg(worker).arg(call).arg(most).arg(cores).arg(answered).arg(&still_held[..]);
        with_acks(command.arg(shares.len()).arg(shares), acks);
        let reply: Option<(Vec<u8>, i64, i64, bool, usize)> = match wait {
            Some(wait) => self.link.send_after(self.wait_for_news(shares, wait), wait.most, command).await?,
            None => self.link.send_loading(&command, Some(&scripts::EXCHANGE)).await?,
        };
        let Some((jobs, now, next_due, parked, held)) = reply else { return Ok(None) };
        let jobs = Envelope::split(jobs).collect();
        Ok(Some(Leased { jobs, now, next_due: (next_due >= 0).then_some(next_due), parked, held: Some(held) }))
    }

    fn can_wait(&self) -> bool {
        true
    }

    async fn sessions(&self) -> Result<Vec<Session>> {
        let sessions: Vec<(String, String, bool)> = self.run(&scripts::SESSIONS, |command| command).await?;
        Ok(sessions.into_iter().map(|(id, about, expired)| Session { id, about, expired }).collect())
    }

    async fn held(&self, worker: &str, most: usize) -> Result<Vec<Envelope>> {
        let held: Vec<Vec<u8>> = self.run(&scripts::HELD, |command| command.arg(worker).arg(most)).await?;
        Ok(held.into_iter().flat_map(Envelope::split).collect())
    }

    async fn revoke(&self, worker: &str, force: bool) -> Result<Option<usize>> {
        self.run(&scripts::REVOKE, |command| command.arg(worker).arg(force)).await
    }

    async fn release(&self, worker: &str, acks: &[Ack]) -> Result<()> {
        self.run(&scripts::RELEASE, |command| with_acks(command.arg(worker), acks)).await
    }

    async fn permit(&self, limit: &Limit) -> Result<Ask> {
        let limit = serde_json::to_string(limit).map_err(Error::unreadable)?;
        Ok(match self.run(&scripts::PERMIT, |command| command.arg(limit)).await? {
            (0, _) => Ask::Granted,
            (wait, true) => Ask::Held(wait),
            (wait, false) => Ask::Wait(wait),
        })
    }

    async fn hold(&self, key: &str, wait: i64) -> Result<()> {
        self.run(&scripts::HOLD, |command| command.arg(key).arg(wait)).await
    }

    async fn limited(&self) -> Result<Limited> {
        let (now, usage, lanes): (_, Vec<(String, String)>, _) = self.run(&scripts::LIMITED, |command| command).await?;
        let usage = usage.into_iter().map(|(key, json)| (key, serde_json::from_str(&json).unwrap_or_default()));
        Ok(Limited { now, usage: usage.collect(), lanes })
    }

    async fn queue_names(&self) -> Result<Vec<String>> {
        self.link.send(redis::cmd("SUNION").arg(self.key("queues")).arg(self.key("paused"))).await
    }

    async fn status(&self, queue: &str) -> Result<QueueStatus> {
        let (ready, delayed, parked, paused, first): (_, _, _, _, Vec<u8>) =
            self.run(&scripts::STATUS, |command| command.arg(queue)).await?;
        let oldest_due = Envelope::parse(first).ok().map(|job| job.due());
        Ok(QueueStatus { name: queue.to_owned(), ready, delayed, parked, running: 0, paused, oldest_due })
    }

    async fn set_paused(&self, queue: &str, paused: bool) -> Result<()> {
        let change = if paused { "SADD" } else { "SREM" };
        self.link.send::<()>(redis::cmd(change).arg(self.key("paused")).arg(queue)).await?;
        self.link.send(redis::cmd("PUBLISH").arg(self.key("wake")).arg(queue)).await
    }

    async fn clear(&self, queue: &str) -> Result<Vec<Ticket>> {
        let tickets: Vec<Vec<u8>> = self.run(&scripts::CLEAR, |command| command.arg(queue)).await?;
        Ok(tickets.into_iter().map(|ticket| ticket.try_into().unwrap_or_default()).collect())
    }

    async fn tidy(&self) -> Result<()> {
        while self.run::<usize>(&scripts::TIDY, |command| command).await? == SLICE {}
        Ok(())
    }

    async fn epoch(&self) -> Result<Option<String>> {
        self.run(&scripts::EPOCH, |command| command.arg(JobId::new(self.clock.now()).to_string())).await
    }

    async fn warnings(&self) -> Result<Vec<String>> {
        let info = self.info().await?;
        let mut warnings = Vec::new();
        if let Some(policy) = info.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
            warnings.push(format!("Redis may evict jobs under maxmemory-policy {policy}: set it to noeviction"));
        }
        if info.get("aof_enabled") == Some(0) {
            warnings.push("a restart of Redis loses plain jobs since its last snapshot: set appendonly yes".into());
        }
        Ok(warnings)
    }

    async fn listen(&self, wake: &Wake) -> Result<()> {
        let silent = |_| Error::Redis("the subscription timed out".into());
        let client = self.link.address.client().await?;
        let (mut sink, mut messages) = timeout(QUIET, client.get_async_pubsub()).await.map_err(silent)??.split();
        timeout(RESPONSE_TIMEOUT, sink.subscribe(self.key("wake"))).await.map_err(silent)??;
        wake(None);
        loop {
            match timeout(QUIET, messages.next()).await {
                Ok(Some(message)) => wake(str::from_utf8(message.get_payload_bytes()).ok()),
                Ok(None) => return Err(Error::Redis("the subscription was closed".into())),
                Err(_) => timeout(RESPONSE_TIMEOUT, sink.ping::<()>()).await.map_err(silent)??,
            }
        }
    }

    fn separate(&self) -> Arc<dyn Broker> {
        let link = Link::new(self.link.address.clone());
        Arc::new(Self { link, prefix: self.prefix.clone(), clock: self.clock.clone() })
    }
}
