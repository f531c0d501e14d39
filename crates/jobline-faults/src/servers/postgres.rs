//! Postgres, and PgBouncer in front of it.

use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use jobline::sql::Db;
use rustix::process::{Signal, geteuid};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Certificate, free_port, output, signal, until};

/// A folder of the user that the server runs as, since neither server will run as root.
struct Home {
    folder: TempDir,
    user: Option<u32>,
}

impl Home {
    async fn new(within: &Path) -> Result<Self> {
        let folder = tempfile::tempdir_in(within)?;
        let user = if geteuid().is_root() {
            Some(output(Command::new("id").args(["-u", "postgres"])).await?.parse()?)
        } else {
            None
        };
        chown(&folder, user, None)?;
        Ok(Self { folder, user })
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600))?;
        Ok(chown(path, self.user, None)?)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).stdout(Stdio::null()).stderr(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user);
        }
        command
    }
}

fn program(name: &str) -> Result<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").context("Debian's postgresql is not installed")?;
    Ok(versions.flatten().map(|version| version.path()).max().unwrap_or_default().join("bin").join(name))
}

pub struct Postgres {
    pub port: u16,
    process: Child,
    home: Home,
}

impl Postgres {
    pub const CONNECTIONS: usize = 100;

    /// Keeps its data `within` this folder. With a certificate, it takes TLS connections only.
    pub async fn start(within: &Path, tls: Option<&Certificate>) -> Result<Self> {
        let (home, port) = (Home::new(within).await?, free_port());
        output(
            home.command(program("initdb")?).args("-N -A trust -U postgres -E UTF8 --locale C.UTF-8 data".split(' ')),
        )
        .await?;
        let mut settings = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nmax_connections = {}\nmax_wal_size = 128MB\n",
            Self::CONNECTIONS
        );
        if let Some(tls) = tls {
            home.write("data/server.crt", std::fs::read(&tls.certificate)?)?;
            home.write("data/server.key", std::fs::read(&tls.key)?)?;
            home.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 trust\n")?;
            settings += "ssl = on\n";
        }
        home.write("data/postgresql.auto.conf", settings)?;
        let mut postgres = Self { port, process: Self::spawn(&home)?, home };
        postgres.revive().await.map(|()| postgres)
    }

    fn spawn(home: &Home) -> Result<Child> {
        Ok(home.command(program("postgres")?).args(["-D", "data"]).spawn()?)
    }

    pub fn url_at(port: u16) -> String {
        format!("postgres://postgres@127.0.0.1:{port}/postgres")
    }

    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    /// Ends every process of the server without a checkpoint, so that it must recover from its log.
    pub async fn crash(&mut self) -> Result<()> {
        signal(self.process.id(), Signal::QUIT);
        Ok(self.process.wait().await.map(drop)?)
    }

    /// Starts it if it is not running, and waits until it answers.
    pub async fn revive(&mut self) -> Result<()> {
        until("Postgres answers", async || {
            if matches!(self.process.try_wait(), Ok(Some(_)))
                && let Ok(process) = Self::spawn(&self.home)
            {
                self.process = process;
            }
            Db::connect(&self.url()).await.is_ok()
        })
        .await
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        signal(self.process.id(), Signal::QUIT);
        while matches!(self.process.try_wait(), Ok(None)) {
            std::thread::yield_now();
        }
    }
}

/// Pools by transaction, so no notification, prepared statement or setting reaches a client's next one.
pub struct PgBouncer {
    pub port: u16,
    _process: Child,
    _home: Home,
}

impl PgBouncer {
    pub async fn start(postgres: &Postgres) -> Result<Self> {
        let (home, port) = (Home::new(&std::env::temp_dir()).await?, free_port());
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n\
             server_round_robin = 1\n",
            postgres.port
        );
        home.write("pgbouncer.ini", settings)?;
        let process = home.command("/usr/sbin/pgbouncer").arg("pgbouncer.ini").kill_on_drop(true).spawn()?;
        let bouncer = Self { port, _process: process, _home: home };
        until("PgBouncer answers", async || Db::connect(&bouncer.url()).await.is_ok()).await.map(|()| bouncer)
    }

    pub fn url(&self) -> String {
        Postgres::url_at(self.port) + "?pgbouncer=true"
    }
}
