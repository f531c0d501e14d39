//! One installation: its folders, stores and configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use jobline::Queue;
use jobline_faults::servers::Redis;
use jobline_sql::testing::TestDb;
use tempfile::TempDir;

use super::{Epub, Output, Process, Server};

/// The API token of every installation.
pub const TOKEN: &str = "a-token-for-the-end-to-end-tests";

/// May fetch from loopback, at an unlimited rate. Its programs run in its own temporary folder.
pub struct Setup {
    folder: TempDir,
    config: toml::Table,
    /// Options of `prlimit`.
    caps: Vec<String>,
    /// The whole environment of its programs, apart from `PATH`. Change it freely.
    pub env: BTreeMap<String, String>,
}

impl Setup {
    /// On SQLite.
    pub fn embedded() -> Self {
        let mut setup = Self {
            folder: tempfile::tempdir().unwrap(),
            config: toml::Table::new(),
            caps: Vec::new(),
            env: BTreeMap::new(),
        };
        for (name, path) in [("HOME", "home"), ("NOVELSYNC_DATA_DIR", "data"), ("NOVELSYNC_CONFIG", "config.toml")] {
            setup.set_env(name, setup.path(path).display());
        }
        setup.set_env("NOVELSYNC_TOKEN", TOKEN);
        setup.configure("[fetch]\nallow_private = [\"127.0.0.0/8\"]\nrequests_per_second = 0");
        setup
    }

    /// On a new Postgres database, with the `database` broker.
    pub async fn postgres() -> Self {
        let mut setup = Self::embedded();
        setup.set_env("NOVELSYNC_DATABASE_URL", TestDb::postgres().await.url);
        setup
    }

    /// On a new Postgres database, and under a prefix of its own on the Redis that all tests share.
    pub async fn cluster() -> Self {
        let mut setup = Self::postgres().await;
        let redis = std::env::var("TEST_REDIS_URL").expect("TEST_REDIS_URL, which scripts/with-servers sets");
        setup.set_env("NOVELSYNC_REDIS_URL", redis);
        setup.set_env("NOVELSYNC_REDIS_PREFIX", format!("test{:x}", fastrand::u64(..)));
        setup
    }

    /// Moves its waiting jobs to a Redis of its own, which the test may wipe or kill.
    pub async fn own_redis(&mut self) -> Redis {
        let redis = Redis::start("").await.unwrap();
        self.set_env("NOVELSYNC_REDIS_URL", redis.url());
        self.set_env("NOVELSYNC_REDIS_PREFIX", "test");
        redis
    }

    /// The queue of a cluster, for this process to use.
    pub async fn queue(&self) -> Queue {
        let [database, redis, prefix] =
            ["DATABASE_URL", "REDIS_URL", "REDIS_PREFIX"].map(|name| &self.env[&format!("NOVELSYNC_{name}")]);
        let db = jobline_sql::Db::connect(database).await.unwrap();
        Queue::builder(db).redis(redis).prefix(prefix).connect().await.unwrap()
    }

    /// Ends any of its programs that takes more megabytes than this, or more than a minute of processor time.
    pub fn capped(self, megabytes: u64) -> Self {
        self.capped_for(megabytes, 60)
    }

    /// The same, with this many seconds.
    pub fn capped_for(mut self, megabytes: u64, seconds: u64) -> Self {
        // Each thread's stack counts against the cap, and so does what the allocator has only reserved.
        self.set_env("TOKIO_WORKER_THREADS", 2);
        self.set_env("MIMALLOC_ARENA_RESERVE", "32MiB");
        Self { caps: vec![format!("--data={}", megabytes << 20), format!("--cpu={seconds}")], ..self }
    }

    /// Makes the clocks and timers of its programs run this many times as fast.
    pub fn speed_up_time(&mut self, times: u32) {
        let mut model = tokio::process::Command::new("true");
        jobline_faults::skew_clock(&mut model, &format!("+0 x{times}")).unwrap();
        for (name, value) in model.as_std().get_envs() {
            self.set_env(&name.to_string_lossy(), value.unwrap().display());
        }
        self.set_env("FAKETIME_DONT_FAKE_MONOTONIC", 0);
    }

    /// Sets a variable for programs that start from now on.
    pub fn set_env(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    /// Merges this TOML into the configuration file.
    pub fn configure(&mut self, settings: &str) {
        merge(&mut self.config, settings.parse().unwrap());
        self.write("config.toml", self.config.to_string());
    }

    /// A path in the working folder. The data folder is `data`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file there, and any folders above it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Any program, with this installation's folder and environment.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(if self.caps.is_empty() { program } else { "prlimit" });
        if !self.caps.is_empty() {
            command.args(&self.caps).arg(program);
        }
        command.args(args).current_dir(&self.folder).env_clear().envs(&self.env);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    /// Starts `novelsync`.
    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::start(self.command(env!("CARGO_BIN_EXE_novelsync"), args))
    }

    /// Runs `novelsync` to its end.
    pub async fn run(&self, args: &[&str]) -> Output {
        self.spawn(args).wait().await
    }

    /// Starts `novelsync-worker`.
    pub fn worker(&self, args: &[&str]) -> Process {
        Process::start(self.command(env!("CARGO_BIN_EXE_novelsync-worker"), args))
    }

    /// Starts `novelsync serve` on a free port, and waits until it answers.
    pub async fn serve(&self, args: &[&str]) -> Server {
        Server::start(self, args).await
    }

    /// Runs `novelsync sync URL --out book.epub`.
    pub async fn sync(&self, url: &str) -> Output {
        self.run(&["sync", url, "--out", "book.epub"]).await
    }

    /// What [`Self::sync`] wrote.
    pub fn book(&self) -> Epub {
        Epub::open(&self.path("book.epub"))
    }
}

fn merge(table: &mut toml::Table, more: toml::Table) {
    for (key, value) in more {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(section)), toml::Value::Table(more)) => merge(section, more),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}
