//! The library at size: one long book and many short ones, through the commands that users run.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use document::Document;
use library::{Info, Library, Link, List, NovelId};
use serde_json::json;
use tokio::task::JoinSet;

use crate::installation::{Installation, Process, Stores};

/// As many as a worker runs at once.
const JOBS: usize = 64;

#[derive(clap::Args)]
pub struct BookArgs {
    /// Of 20 KB each
    #[arg(long, default_value_t = 10_000)]
    chapters: u64,
    /// In Chinese characters rather than in words
    #[arg(long)]
    chinese: bool,
    #[command(flatten)]
    stores: Stores,
}

#[derive(clap::Args)]
pub struct ShelfArgs {
    /// Every other one is in Chinese characters
    #[arg(long, default_value_t = 10_000)]
    novels: u64,
    /// In each novel, of 6 KB each
    #[arg(long, default_value_t = 5)]
    chapters: u64,
    #[command(flatten)]
    stores: Stores,
}

/// Text whose words have Zipf's frequencies, so that it compresses and fills an index no better than prose does.
fn prose(seed: u64, chinese: bool, bytes: usize) -> Document {
    let mut dice = fastrand::Rng::with_seed(seed);
    let paragraph = |_| {
        let mut text = String::new();
        while text.len() < 250 {
            let mut rank = if chinese { 4000_f32 } else { 30_000_f32 }.powf(dice.f32()) as u32;
            text.extend(char::from_u32(0x4e00 + rank * 5).filter(|_| chinese));
            while !chinese && rank > 0 {
                text.extend([b"tnshrdlcmw"[rank as usize % 10], b"eaoi"[rank as usize / 10 % 4]].map(char::from));
                rank /= 40;
            }
            text += [[" ", ". "], ["", "。"]][usize::from(chinese)][usize::from(dice.u8(..16) == 0)];
        }
        text
    };
    Document::from_paragraphs((0..bytes / 250).map(paragraph))
}

/// Prints the time of the fastest of `runs` runs of a command, and its peak memory.
async fn time(installation: &Installation, runs: u32, args: &[&str]) -> Result<()> {
    let cost = Process::fastest(installation.command("novelsync")?.args(args), runs).await?;
    let (command, time, cpu) = (args.join(" "), cost.time.as_millis(), cost.cpu.as_millis());
    println!("{command:<44} {time:>6} ms  {cpu:>6} ms of CPU  {:>4.0} MB", cost.peak_megabytes);
    Ok(())
}

pub async fn book(args: BookArgs) -> Result<()> {
    let installation = Installation::new(args.stores, 0.0).await?;
    let library = installation.open().await?.library;
    let (began, novel) = (Instant::now(), store(&library, &args).await?);
    ensure!(library.novel(novel).await?.chapters == args.chapters as i64, "chapters are missing");
    println!("made up and stored {:.0} chapters a second", args.chapters as f64 / began.elapsed().as_secs_f64());
    for file in ["book.epub", "book.txt", "book.md", "book.json"] {
        time(&installation, 1, &["export", "1", "--out", file]).await?;
    }
    if args.chinese {
        time(&installation, 1, &["export", "1", "--script", "traditional"]).await?;
    }
    time(&installation, 3, &["show", "1", "--chapters"]).await?;
    time(&installation, 1, &["backup", "backup.gz"]).await?;
    time(&installation, 1, &["remove", "1", "--yes"]).await?;
    time(&installation, 1, &["restore", "backup.gz"]).await
}

async fn store(library: &Library, args: &BookArgs) -> Result<NovelId> {
    let (url, chinese) = ("http://books.test/1", args.chinese);
    let info = Info { title: "Long".into(), language: if chinese { "zh" } else { "en" }.into(), ..Info::default() };
    let novel = library.save_novel(&[url], url, &info).await?.id;
    let link =
        |n| Link { key: format!("/{n}"), url: format!("{url}/{n}"), title: format!("Chapter {n}"), ..Link::default() };
    let list = List { links: (1..=args.chapters).map(link).collect(), complete: true, recheck: 0 };
    let (due, mut jobs) = (Arc::new(library.apply_list(novel, &list).await?), JoinSet::new());
    for first in 0..JOBS {
        let (library, due) = (library.clone(), due.clone());
        jobs.spawn(async move {
            for chapter in due.iter().skip(first).step_by(JOBS) {
                let target = library.target(*chapter).await?.context("the chapter is gone")?;
                library.store_chapter(&target, prose(target.position as u64, chinese, 20_000), None).await?;
            }
            anyhow::Ok(())
        });
    }
    jobs.join_all().await.into_iter().collect::<Result<()>>()?;
    library.settle(novel, 0).await?;
    Ok(novel)
}

pub async fn shelf(args: ShelfArgs) -> Result<()> {
    let installation = Installation::new(args.stores, 0.0).await?;
    write_backup(&installation, &args)?;
    time(&installation, 1, &["restore", "backup.gz"]).await?;
    for command in [&["list"][..], &["list", "--json"], &["list", "--sort", "title", "--limit", "50"], &["show", "77"]]
    {
        time(&installation, 5, command).await?;
    }
    // A title; the commonest word, a rare one, a phrase and an absent one; the same in characters.
    for words in ["7654", "ne", "wiwice", "\"ne se he\"", "walrus", "丅", "丅上丏", "鵝鵝"] {
        time(&installation, 5, &["search", words]).await?;
    }
    time(&installation, 1, &["backup", "again.gz"]).await
}

/// Restoring is the quickest way to fill a library.
fn write_backup(installation: &Installation, args: &ShelfArgs) -> Result<()> {
    let file = std::fs::File::create(installation.path("backup.gz"))?;
    let mut out = flate2::write::GzEncoder::new(file, flate2::Compression::none());
    let mut line = |record: serde_json::Value| out.write_all(format!("{record}\n").as_bytes());
    line(json!({ "novelsync_backup": { "format": 1 } }))?;
    for novel in 1..=args.novels {
        let (url, title, chinese) =
            (format!("http://books.test/{novel}"), format!("The Salt Road {novel}"), novel % 2 == 0);
        let (author, synopsis) = (format!("Heron {}", novel % 700), prose(novel, chinese, 500).text());
        line(
            json!({ "novel": { "keys": [url], "url": url, "title": title, "author": author, "synopsis": synopsis } }),
        )?;
        for n in 1..=args.chapters {
            line(json!({ "chapter": { "serial": n, "title": "Chapter", "listing": { "url": url }, "text_id": n } }))?;
        }
        for n in 1..=args.chapters {
            let document = prose(novel * args.chapters + n, chinese, 6000);
            line(json!({ "text": { "id": n, "chapter": n, "stored_at": 0, "document": document } }))?;
        }
    }
    line(json!({ "end": { "novels": args.novels } }))?;
    Ok(out.finish().map(drop)?)
}
