//! Command jobs that a test can submit, hold and watch.

use serde_json::{Value, json};

use super::{Server, Setup, eventually};

/// `hold` notes its worker in `held/ID`, and ends once `go` or `go-ID` exists, or the installation is gone.
const KINDS: &str = r#"
    [jobs.echo]
    command = ["cat"]
    [jobs.hold]
    command = ["sh", "-c", """
        echo $PPID > $JOBLINE_ID; mv $JOBLINE_ID held/
        until [ -e go -o -e go-$JOBLINE_ID -o ! -e config.toml ]; do sleep 0.1; done"""]
    timeout = 0
    [jobs.needs-go]
    command = ["sh", "-c", "[ -e go ] || { cat >&2; printf '\\033[2J' >&2; exit 65; }"]
"#;

impl Setup {
    /// Configures the kinds `echo`, `hold` and `needs-go`, with `more` settings, and serves them without workers.
    pub async fn serve_jobs(&mut self, more: &str) -> Server {
        self.configure(KINDS);
        self.configure(more);
        std::fs::create_dir_all(self.path("held")).unwrap();
        self.serve(&["--no-workers"]).await
    }

    /// Waits until this many `hold` jobs have started, and gives each one's id and its worker's process id.
    pub async fn held(&self, jobs: usize) -> Vec<(String, i32)> {
        eventually("the jobs to start", async || {
            let files = std::fs::read_dir(self.path("held")).unwrap().map(Result::unwrap);
            let worker = |path| std::fs::read_to_string(path).unwrap().trim().parse().unwrap();
            let held: Vec<_> =
                files.map(|file| (file.file_name().into_string().unwrap(), worker(file.path()))).collect();
            (held.len() >= jobs).then_some(held)
        })
        .await
    }

    /// Waits until this many workers are alive, none of them among `old`, and gives their process ids.
    pub async fn workers(&self, count: usize, old: &[i32]) -> Vec<i32> {
        eventually("the number of workers", async || {
            let workers = self.run(&["queue", "workers", "--json"]).await.json();
            let alive = workers.as_array().unwrap().iter().filter(|worker| worker["alive"] == true);
            let mut pids: Vec<_> = alive.map(|worker| worker["pid"].as_i64().unwrap() as i32).collect();
            pids.sort();
            pids.dedup();
            (pids.len() == count && !pids.iter().any(|pid| old.contains(pid))).then_some(pids)
        })
        .await
    }
}

impl Server {
    /// Submits a job, and gives its id.
    pub async fn job(&self, kind: &str, payload: Value) -> String {
        let (status, body) = self.post("/api/jobs", json!({ "kind": kind, "payload": payload })).await;
        assert_eq!(status, 202, "{body}");
        body["id"].as_str().unwrap().to_owned()
    }

    /// Waits until a job is in this state, and gives it.
    pub async fn job_is(&self, id: &str, state: &str) -> Value {
        eventually(&format!("the job to be {state}"), async || {
            Some(self.get(&format!("/api/jobs/{id}")).await).filter(|job| job["state"] == state)
        })
        .await
    }
}
