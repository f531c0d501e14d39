//! Empty databases for tests. These functions panic when they fail.

use tempfile::TempDir;
use url::Url;

use crate::Db;

/// An empty database. A SQLite one is deleted when this is dropped.
pub struct TestDb {
    /// The open database.
    pub db: Db,
    /// Its URL, for other processes.
    pub url: String,
    _folder: Option<TempDir>,
}

impl TestDb {
    /// A file in a temporary folder.
    pub async fn sqlite() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Self::open(format!("sqlite://{}", folder.path().join("test.db").display()), Some(folder)).await
    }

    /// A new database on the throwaway server that `TEST_POSTGRES_URL` names.
    pub async fn postgres() -> Self {
        let server = std::env::var("TEST_POSTGRES_URL").expect("TEST_POSTGRES_URL, which scripts/with-servers sets");
        let name = format!("test_{:016x}", fastrand::u64(..));
        let admin = Db::connect(&server).await.expect("the test server");
        crate::query(format!("CREATE DATABASE {name}")).run(&admin).await.expect("a new database");
        admin.close().await;
        let mut url = Url::parse(&server).expect("a URL");
        url.set_path(&name);
        Self::open(url.into(), None).await
    }

    /// One of each kind.
    pub async fn both() -> [Self; 2] {
        [Self::sqlite().await, Self::postgres().await]
    }

    async fn open(url: String, folder: Option<TempDir>) -> Self {
        Self { db: Db::connect(&url).await.expect("the test database"), url, _folder: folder }
    }
}
