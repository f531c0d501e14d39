//! The stores under test, behind their proxies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jobline::Queue;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::proxy::Proxy;
use crate::servers::{Postgres, Redis, Sentinels, output};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Store {
    Sqlite,
    Postgres,
    /// With Postgres.
    Redis,
    /// Redis with a replica and a sentinel, and Postgres.
    Sentinel,
}

/// A server's lock keeps two faults from taking it apart at once.
pub struct Stores {
    pub postgres: Option<Mutex<Postgres>>,
    pub redis: Option<Mutex<Redis>>,
    pub sentinels: Option<Mutex<Sentinels>>,
    pub proxies: Vec<Proxy>,
    /// For the processes under test.
    pub urls: Urls,
    /// Past the proxies.
    pub direct: Urls,
    /// Last, so that it is unmounted after the servers have gone.
    pub disk: Option<Mutex<SmallDisk>>,
}

#[derive(Clone)]
pub struct Urls {
    pub database: String,
    pub redis: Option<String>,
}

/// A file system in memory that holds the SQL store, and can be filled.
pub struct SmallDisk(pub PathBuf);

impl Stores {
    pub async fn start(store: Store, folder: &Path, small_disk: bool) -> Result<Self> {
        let data = folder.join("data");
        std::fs::create_dir(&data)?;
        if small_disk {
            let mount = output(Command::new("mount").args(["-t", "tmpfs", "-o", "size=3g", "tmpfs"]).arg(&data)).await;
            mount.context("a small disk needs root")?;
        }
        let disk = small_disk.then(|| Mutex::new(SmallDisk(data.clone())));
        let urls = Urls { database: format!("sqlite://{}", data.join("jobs.db").display()), redis: None };
        let mut stores = Self {
            postgres: None,
            redis: None,
            sentinels: None,
            proxies: Vec::new(),
            direct: urls.clone(),
            urls,
            disk,
        };
        if store != Store::Sqlite {
            let postgres = Postgres::start(&data, None).await?;
            stores.urls.database = Postgres::url_at(stores.proxy(postgres.port).await?);
            (stores.direct.database, stores.postgres) = (postgres.url(), Some(postgres.into()));
        }
        if store == Store::Redis {
            let redis = Redis::start("appendonly yes").await?;
            stores.urls.redis = Some(format!("redis://127.0.0.1:{}", stores.proxy(redis.port).await?));
            (stores.direct.redis, stores.redis) = (Some(redis.url()), Some(redis.into()));
        } else if store == Store::Sentinel {
            let sentinels = Sentinels::start().await?;
            (stores.urls.redis, stores.direct.redis) = (Some(sentinels.url()), Some(sentinels.url()));
            stores.sentinels = Some(sentinels.into());
        }
        Ok(stores)
    }

    async fn proxy(&mut self, to_port: u16) -> Result<u16> {
        let proxy = Proxy::start(to_port).await?;
        let port = proxy.port;
        self.proxies.push(proxy);
        Ok(port)
    }

    pub async fn queue(&self) -> Result<Queue> {
        Ok(crate::roles::connect(&self.direct.database, self.direct.redis.as_deref()).await?)
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = std::process::Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}
