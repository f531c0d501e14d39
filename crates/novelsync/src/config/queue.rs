//! The queue and the schedules that a configuration describes.

use anyhow::{Context, Result, ensure};
use jobline::schedule::Schedules;
use jobline::{Connection, DEFAULT, Queue};

use super::Config;

/// In `[connections]`, in place of a Redis URL.
const DATABASE: &str = "database";

impl Config {
    /// Connects to the database and to every broker.
    pub async fn queue(&self) -> Result<Queue> {
        let prefix = self.redis_prefix.as_deref().unwrap_or("novelsync");
        let mut builder = Queue::builder(self.database().await?).prefix(prefix);
        let default = self.redis_url.iter().map(|url| (DEFAULT, url));
        for (name, url) in default.chain(self.connections.iter().map(|(name, url)| (name.as_str(), url))) {
            let is_database = url.expose().eq_ignore_ascii_case(DATABASE);
            let connection = if is_database { Connection::Database } else { Connection::Redis(url.expose().into()) };
            builder = builder.connection(name, connection);
        }
        builder.connect().await.context("cannot open the queue")
    }

    /// Lets the default connection also go by its driver's name, as in `novelsync-worker redis`.
    pub fn connection<'a>(&self, name: &'a str) -> &'a str {
        let driver = if self.redis_url.is_some() { "redis" } else { DATABASE };
        if name == driver && !self.connections.contains_key(name) { DEFAULT } else { name }
    }

    /// The configured schedules.
    pub fn schedules(&self) -> Result<Schedules> {
        self.schedules.iter().try_fold(Schedules::new(), |all, (name, settings)| {
            let added = settings.build(&self.jobs).and_then(|schedule| all.with(name, schedule));
            added.with_context(|| format!("`schedules.{name}`"))
        })
    }

    pub(super) fn check_queue(&self) -> Result<()> {
        ensure!(!self.connections.contains_key(DEFAULT), "`connections.{DEFAULT}`: set `redis_url` instead");
        self.supervisor.check().context("`supervisor`")?;
        self.schedules().map(drop)
    }
}
