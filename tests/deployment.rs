//! The files under deploy/, with only their paths, user and port changed.

use std::path::Path;
use std::time::Duration;

use rustix::process::Signal;
use testsite::{Book, Site};

use crate::harness::{Process, Setup, until};

/// A shipped file, for the built binaries.
fn shipped(name: &str) -> String {
    let binaries = Path::new(env!("CARGO_BIN_EXE_novelsync")).parent().unwrap();
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy").join(name));
    text.unwrap().replace("/usr/bin", binaries.to_str().unwrap())
}

/// Killing supervisord would leave its programs running.
struct Supervisord(Process);

impl Drop for Supervisord {
    fn drop(&mut self) {
        if self.0.is_running() {
            self.0.signal(Signal::TERM);
        }
        while self.0.is_running() {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

#[tokio::test]
async fn supervisord_runs_a_sync_through_a_graceful_restart() {
    const WORKERS: usize = 7;
    let (mut setup, site) = (Setup::cluster().await, Site::start().await);
    let book = site.publish(Book::new(40));
    setup.configure("[fetch]\nrequests_per_second = 8");
    let folder = setup.path("").display().to_string();
    let programs = shipped("supervisor/novelsync.conf")
        .replace("/etc/novelsync/novelsync.toml", &format!("{folder}config.toml"))
        .replace("/var/lib/novelsync", &folder)
        .replace("user=novelsync\n", "")
        .replace("--no-workers", "--no-workers --listen 127.0.0.1:0");
    setup.write("supervisord.conf", format!("[supervisord]\nnodaemon=true\nchildlogdir={folder}\n{programs}"));
    let supervisord = Supervisord(Process::start(setup.command("supervisord", &["-c", "supervisord.conf"])));
    let old = setup.workers(WORKERS, &[]).await;

    let server = setup.serve(&["--no-workers"]).await;
    let task = server.submit(&book.url).await;
    until("the sync to be under way", || site.requests().len() > 8).await;
    setup.run(&["queue", "restart"]).await.ok();
    setup.workers(WORKERS, &old).await;
    server.book(&server.finished(&task).await).await.assert_holds(&book.book());
    assert!((1..=40).all(|chapter| site.hits(&book.chapter_path(chapter)) == 1));

    supervisord.0.signal(Signal::TERM);
    let stopped = || {
        supervisord
            .0
            .stdout()
            .lines()
            .filter(|line| line.contains("stopped: ") && line.contains("(exit status 0)"))
            .count()
    };
    until("every program to stop with code 0", || stopped() == WORKERS + 1).await;
}

#[tokio::test]
async fn systemd_accepts_the_units_and_finds_them_hardened() {
    let setup = Setup::embedded();
    let services = ["novelsync-api.service", "novelsync-supervisor.service", "novelsync-worker@.service"];
    for name in services.iter().chain(&["novelsync.target", "novelsync-.service.d/common.conf"]) {
        setup.write(name, shipped(&format!("systemd/{name}")));
    }
    let analyze = async |args: &[&str]| Process::start(setup.command("systemd-analyze", args)).wait().await;
    let verified = analyze(&[&["verify", "--man=no", "./novelsync.target"], &services[..]].concat()).await;
    assert!(verified.code == Some(0) && !verified.stderr.contains("novelsync"), "{}", verified.stderr);
    for service in services {
        // An exposure of 2.5 out of 10, where a unit with no hardening has 9.
        analyze(&["security", "--offline=true", "--threshold=25", service]).await.ok();
    }
}

#[tokio::test]
async fn man_pages_and_completions_cover_both_programs() {
    let setup = Setup::embedded();
    setup.run(&["man", "pages"]).await.ok();
    let page = |name: &str| std::fs::read_to_string(setup.path("pages").join(name)).unwrap();
    assert!(page("novelsync-worker.1").contains("concurrency") && page("novelsync-queue-retry.1").contains("kind"));
    assert!(setup.run(&["completions", "bash"]).await.ok().contains("supervise"));
    assert!(setup.run(&["completions", "zsh", "--worker"]).await.ok().contains("--max-jobs"));
}
