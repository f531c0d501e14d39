//! A throwaway installation of novelsync, and what its processes cost.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jobline::{Memory, Queue};
use jobline_sql::Db;
use jobline_sql::testing::TestDb;
use jobs::App;
use library::Library;
use tempfile::TempDir;
use testsite::Site;

#[derive(clap::Args, Clone, Copy)]
pub struct Stores {
    /// On Redis and Postgres; run this under `DURABLE=1 scripts/with-servers`
    #[arg(long)]
    pub cluster: bool,
}

pub struct Installation {
    pub folder: TempDir,
    database: String,
    /// Its URL and the prefix of its keys.
    redis: Option<(String, String)>,
    rate: f64,
}

impl Installation {
    /// May fetch from loopback, at `rate` requests a second from each host.
    pub async fn new(stores: Stores, rate: f64) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let (database, redis) = if stores.cluster {
            let redis = std::env::var("TEST_REDIS_URL").context("--cluster needs scripts/with-servers")?;
            (TestDb::postgres().await.url, Some((redis, format!("bench{:x}", fastrand::u64(..)))))
        } else {
            (format!("sqlite://{}", folder.path().join("novelsync.db").display()), None)
        };
        std::fs::write(folder.path().join("config.toml"), "[fetch]\nallow_private = [\"127.0.0.0/8\"]")?;
        Ok(Self { folder, database, redis, rate })
    }

    /// The same with another rate.
    pub fn at_rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// One of the binaries, set up for this installation.
    pub fn command(&self, program: &str) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?.with_file_name(program));
        command.current_dir(&self.folder).env("NOVELSYNC_DATA_DIR", ".").env("NOVELSYNC_CONFIG", "config.toml");
        command.env("NOVELSYNC_DATABASE_URL", &self.database).env("NOVELSYNC_LOG__LEVEL", "warn");
        command.env("NOVELSYNC_FETCH__REQUESTS_PER_SECOND", self.rate.to_string());
        if let Some((url, prefix)) = &self.redis {
            command.env("NOVELSYNC_REDIS_URL", url).env("NOVELSYNC_REDIS_PREFIX", prefix);
        }
        Ok(command)
    }

    /// The same installation within this process, to submit tasks to.
    pub async fn open(&self) -> Result<App> {
        let db = Db::connect(&self.database).await?;
        let mut queue = Queue::builder(db.clone());
        if let Some((url, prefix)) = &self.redis {
            queue = queue.redis(url).prefix(prefix);
        }
        let allow_private = vec!["127.0.0.0/8".parse()?];
        let fetch = fetch::Settings { allow_private, requests_per_second: self.rate, ..Default::default() };
        let library = Library::open(db, Default::default()).await?;
        Ok(App::open(queue.connect().await?, library, fetch, Default::default(), self.path("rules")).await?)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Sites on distinct loopback addresses.
pub async fn hosts(count: u32) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    for number in 0..count {
        sites.push(
            Site::start_at((Ipv4Addr::new(127, 1, (number / 250) as u8, (number % 250 + 1) as u8), 0).into()).await?,
        );
    }
    Ok(sites)
}

/// A child process, which is killed when this is dropped.
pub struct Process(Child);

/// What a process took to run to its end.
pub struct Cost {
    pub time: Duration,
    pub cpu: Duration,
    pub peak_megabytes: f64,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdout(Stdio::null()).spawn();
        Ok(Self(child.with_context(|| format!("cannot start {}", command.get_program().display()))?))
    }

    /// Runs a command, and looks at its use of memory and CPU every 5 ms.
    pub async fn measure(command: &mut Command) -> Result<Cost> {
        let (began, mut process) = (Instant::now(), Self::start(command)?);
        let (mut cpu, mut peak_megabytes) = (Duration::ZERO, 0.0);
        loop {
            cpu = process.cpu().unwrap_or(cpu);
            peak_megabytes = process.peak_megabytes().unwrap_or(peak_megabytes);
            if let Some(status) = process.0.try_wait()? {
                ensure!(status.success(), "{} failed", command.get_program().display());
                return Ok(Cost { time: began.elapsed(), cpu, peak_megabytes });
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// The fastest of several runs.
    pub async fn fastest(command: &mut Command, runs: u32) -> Result<Cost> {
        let mut costs = Vec::new();
        for _ in 0..runs {
            costs.push(Self::measure(command).await?);
        }
        costs.into_iter().min_by_key(|cost| cost.time).context("no run")
    }

    /// User and system time so far.
    pub fn cpu(&self) -> Result<Duration> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
        Ok(Duration::from_millis(10 * ticks.map(str::parse::<u64>).sum::<Result<u64, _>>()?))
    }

    /// The memory in use.
    pub fn megabytes(&self) -> Result<f64> {
        Ok(self.memory()?.resident as f64 / 1024.0)
    }

    pub fn peak_megabytes(&self) -> Result<f64> {
        Ok(self.memory()?.peak as f64 / 1024.0)
    }

    fn memory(&self) -> Result<Memory> {
        Memory::of(self.0.id()).context("the process has ended")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
