//! `novelsync demo`.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use anyhow::Result;
use testsite::{Book, Reply, Site};

use super::sync;
use crate::config::Config;

const CHAPTERS: usize = 36;
const PER_VOLUME: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(long, short, value_name = "FILE.epub", default_value = "The Salt Road.epub")]
    out: PathBuf,
}

/// Uses a temporary library and its own settings, so the user's are left alone.
pub async fn run(args: Args) -> Result<()> {
    let mut book = Book { per_page: 15, latest: 3, finished: true, ..Book::new(CHAPTERS) };
    for (index, chapter) in book.chapters.iter_mut().enumerate() {
        chapter.volume = Some(format!("Volume {}", index / PER_VOLUME + 1));
    }
    let site = Site::start_at((Ipv4Addr::LOCALHOST, 0).into()).await?;
    site.script(&book.chapter_path(CHAPTERS / 2), [Reply::retry_after(1)]);
    let url = site.publish(book).url;
    eprintln!("Syncing a made-up novel from {url}, a site that lists it on three pages and once asks for a pause.");

    let library = tempfile::tempdir()?;
    let allow_private = vec![IpAddr::from(Ipv4Addr::LOCALHOST).into()];
    let fetch = fetch::Settings { allow_private, requests_per_second: 40.0, ..Default::default() };
    let config = Config { data_dir: Some(library.path().into()), fetch, ..Config::default() };
    sync::run(sync::Args { url, out: Some(args.out), recheck: false }, config).await
}
