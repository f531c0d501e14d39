//! Redis, alone or with a replica and sentinels.

use std::process::Stdio;

use anyhow::Result;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Certificate, free_port, output, until};

pub struct Redis {
    pub port: u16,
    process: Child,
    /// What `redis-cli` needs to connect.
    login: Vec<String>,
    sentinel: bool,
    folder: TempDir,
}

impl Redis {
    /// `settings` are lines of its configuration.
    pub async fn start(settings: &str) -> Result<Self> {
        let port = free_port();
        Self::launch(port, &format!("port {port}\nsave \"\"\n{settings}"), Vec::new(), false).await
    }

    pub async fn with_tls_and_password(tls: &Certificate, password: &str) -> Result<Self> {
        let (port, [authority, certificate, key]) =
            (free_port(), [&tls.authority, &tls.certificate, &tls.key].map(|path| path.display()));
        let settings = format!(
            "port 0\ntls-port {port}\ntls-cert-file {certificate}\ntls-key-file {key}\ntls-auth-clients no\nrequirepass {password}"
        );
        let login = ["--tls", "--cacert", &authority.to_string(), "--pass", password].map(String::from);
        Self::launch(port, &settings, login.into(), false).await
    }

    async fn launch(port: u16, settings: &str, login: Vec<String>, sentinel: bool) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("redis.conf"), format!("bind 127.0.0.1\n{settings}\n"))?;
        let redis = Self { port, process: spawn(&folder, sentinel)?, login, sentinel, folder };
        redis.ready().await.map(|()| redis)
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub async fn ask(&self, words: &str) -> Result<String> {
        output(
            Command::new("redis-cli")
                .args(["-e", "-p", &self.port.to_string()])
                .args(&self.login)
                .args(words.split(' ')),
        )
        .await
    }

    pub async fn kill(&mut self) -> Result<()> {
        Ok(self.process.kill().await?)
    }

    /// Starts it again after [`Redis::kill`].
    pub async fn revive(&mut self) -> Result<()> {
        self.process = spawn(&self.folder, self.sentinel)?;
        self.ready().await
    }

    async fn ready(&self) -> Result<()> {
        until("Redis answers", async || self.ask("PING").await.is_ok_and(|answer| answer == "PONG")).await
    }
}

fn spawn(folder: &TempDir, sentinel: bool) -> std::io::Result<Child> {
    let mut command = Command::new("redis-server");
    command.arg(folder.path().join("redis.conf")).args(sentinel.then_some("--sentinel"));
    command.current_dir(folder).stdout(Stdio::null()).kill_on_drop(true).spawn()
}

/// A master and a replica, both with a password, and one sentinel without.
pub struct Sentinels {
    servers: [Redis; 2],
    sentinel: Redis,
}

impl Sentinels {
    const PASSWORD: &str = "made-up";

    pub async fn start() -> Result<Self> {
        let (password, [first, second, third]) = (Self::PASSWORD, [(); 3].map(|()| free_port()));
        let shared = format!("save \"\"\nrequirepass {password}\nmasterauth {password}\nrepl-diskless-sync-delay 0");
        let login = || vec!["--pass".to_owned(), password.to_owned()];
        let master = Redis::launch(first, &format!("port {first}\n{shared}"), login(), false).await?;
        let replica =
            Redis::launch(second, &format!("port {second}\n{shared}\nreplicaof 127.0.0.1 {first}"), login(), false)
                .await?;
        until("the replica follows", async || replica.follows().await).await?;
        let watch = format!(
            "port {third}\nsentinel monitor jobs 127.0.0.1 {first} 1\nsentinel auth-pass jobs {password}\n\
             sentinel down-after-milliseconds jobs 1000\nsentinel failover-timeout jobs 3000"
        );
        Ok(Self { servers: [master, replica], sentinel: Redis::launch(third, &watch, Vec::new(), true).await? })
    }

    pub fn url(&self) -> String {
        format!("redis+sentinel://:{}@127.0.0.1:{}/jobs", Self::PASSWORD, self.sentinel.port)
    }

    pub async fn master(&mut self) -> Result<&mut Redis> {
        let port = self.master_port().await?;
        Ok(&mut self.servers[usize::from(self.servers[1].port == port)])
    }

    async fn master_port(&self) -> Result<u16> {
        Ok(self
            .sentinel
            .ask("SENTINEL GET-MASTER-ADDR-BY-NAME jobs")
            .await?
            .lines()
            .last()
            .unwrap_or_default()
            .parse()?)
    }

    /// Kills the master, waits until the sentinel has promoted the replica, and brings the old master back as one.
    pub async fn fail_over(&mut self) -> Result<()> {
        let knows_the_replica =
            async || self.sentinel.ask("SENTINEL REPLICAS jobs").await.is_ok_and(|all| all.contains("\nok\n"));
        until("the sentinel knows the replica", knows_the_replica).await?;
        let old = self.master_port().await?;
        let index = usize::from(self.servers[1].port == old);
        self.servers[index].kill().await?;
        until("the replica is promoted", async || self.master_port().await.is_ok_and(|port| port != old)).await?;
        let (new, demoted) = (self.servers[1 - index].port, &mut self.servers[index]);
        demoted.revive().await?;
        demoted.ask(&format!("REPLICAOF 127.0.0.1 {new}")).await?;
        until("the old master follows", async || demoted.follows().await).await
    }
}

impl Redis {
    async fn follows(&self) -> bool {
        self.ask("INFO replication").await.is_ok_and(|info| info.contains("master_link_status:up"))
    }
}
