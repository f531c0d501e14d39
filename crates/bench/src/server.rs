//! `novelsync serve --no-workers`, to be measured.

use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Result, bail};
use reqwest::Client;

use crate::installation::{Installation, Process};

pub const TOKEN: &str = "a-token-for-the-benchmarks";

pub struct Server {
    pub process: Process,
    pub url: String,
    client: Client,
}

impl Server {
    /// It takes jobs of the kind `nothing`.
    pub async fn start(installation: &Installation) -> Result<Self> {
        std::fs::write(
            installation.path("server.toml"),
            format!("token = '{TOKEN}'\njobs.nothing.command = ['true']"),
        )?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let args = ["serve", "--no-workers", "--config", "server.toml", "--listen", &address];
        let process = Process::start(installation.command("novelsync")?.args(args))?;
        let server = Self { process, url: format!("http://{address}"), client: Client::builder().no_proxy().build()? };
        for _ in 0..300 {
            if server.get("/readyz").await.is_ok() {
                return Ok(server);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        bail!("the server did not start")
    }

    pub async fn get(&self, path: &str) -> Result<String> {
        let response = self.client.get(format!("{}{path}", self.url)).bearer_auth(TOKEN).send().await?;
        Ok(response.error_for_status()?.text().await?)
    }
}
