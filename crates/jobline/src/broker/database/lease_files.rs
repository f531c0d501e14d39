//! Heartbeats on SQLite. They must not wait for its one writer, or a long write would cost live workers their
//! leases. So each worker has an empty file beside the database, whose modification time is its deadline.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use jobline_sql::Db;

use crate::clock::{duration, instant_millis};
use crate::{Error, Result};

pub(super) struct LeaseFiles(PathBuf);

impl LeaseFiles {
    /// `None` on Postgres.
    pub fn beside(db: &Db) -> Option<Self> {
        let path = db.path()?;
        // All processes must agree, whichever link they opened the database by.
        let mut folder = path.canonicalize().unwrap_or(path).into_os_string();
        folder.push("-leases");
        Some(Self(folder.into()))
    }

    pub fn extend(&self, worker: &str, deadline: i64) -> Result<()> {
        let extend = || -> io::Result<()> {
            std::fs::create_dir_all(&self.0)?;
            File::options()
                .append(true)
                .create(true)
                .open(self.0.join(worker))?
                .set_modified(UNIX_EPOCH + duration(deadline))
        };
        extend().map_err(|error| Error::System(format!("cannot write to {}: {error}", self.0.display())))
    }

    pub fn is_live(&self, worker: &str, now: i64) -> bool {
        let deadline = std::fs::metadata(self.0.join(worker)).and_then(|file| file.modified());
        deadline.is_ok_and(|deadline| instant_millis(deadline) >= now)
    }

    pub fn remove(&self, worker: &str) {
        // A worker that never had to renew has no file.
        _ = std::fs::remove_file(self.0.join(worker));
    }
}
