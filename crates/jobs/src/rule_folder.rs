//! The user's site rules, which take effect without a restart.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use sources::{MAX_RULE_BYTES, Rules};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A folder of `.toml` rules, which need not exist.
pub struct RuleFolder {
    path: PathBuf,
    loaded: Mutex<Option<Loaded>>,
}

struct Loaded {
    rules: Arc<Rules>,
    files: Vec<Version>,
    looked: Instant,
}

type Version = (PathBuf, u64, Option<SystemTime>);

impl RuleFolder {
    /// Reads nothing yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, loaded: Mutex::default() }
    }

    /// The built-in rules with the user's over them, as the folder was at most a second ago.
    pub fn current(&self) -> Arc<Rules> {
        self.no_older_than(LOOK_EVERY)
    }

    /// The same, as the folder is now.
    pub fn latest(&self) -> Arc<Rules> {
        self.no_older_than(Duration::ZERO)
    }

    fn no_older_than(&self, age: Duration) -> Arc<Rules> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(recent) = loaded.as_ref().filter(|loaded| loaded.looked.elapsed() < age) {
            return recent.rules.clone();
        }
        let files = self.list();
        let rules =
            loaded.take().filter(|loaded| loaded.files == files).map_or_else(|| load(&files), |same| same.rules);
        loaded.insert(Loaded { rules, files, looked: Instant::now() }).rules.clone()
    }

    /// Hidden files are left out: editors keep their copies under such names.
    fn list(&self) -> Vec<Version> {
        let is_rule = |name: &str| !name.starts_with('.') && name.to_lowercase().ends_with(".toml");
        let entries = std::fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter(|entry| is_rule(&entry.file_name().to_string_lossy()))
            .filter_map(|entry| {
                let file = entry.path().metadata().ok().filter(|file| file.is_file())?;
                Some((entry.path(), file.len(), file.modified().ok()))
            })
            .collect();
        files.sort();
        files
    }
}

fn load(files: &[Version]) -> Arc<Rules> {
    let contents = files.iter().filter_map(|(path, ..)| {
        let bytes = read(path).inspect_err(|error| tracing::error!("cannot read {}: {error}", path.display()));
        Some((path.display().to_string(), bytes.ok()?))
    });
    let rules = Rules::with_user_files(contents);
    rules.errors().iter().for_each(|error| tracing::warn!("a site rule is ignored: {error}"));
    Arc::new(rules)
}

/// One byte past the limit is enough for the rule to be refused.
fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_RULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
