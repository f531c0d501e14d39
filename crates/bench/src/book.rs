//! One book from nginx, unthrottled and without a site rule.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use testsite::{Book, Language, paragraphs};

use crate::installation::{Cost, Installation, Process, Stores};

const PAGE_BYTES: usize = 19_000;
const SPIDER: &str = include_str!("../peers/spider.py");

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value_t = 5000)]
    chapters: usize,
    /// Each has markup of its own
    #[arg(long, value_delimiter = ',', default_value = "en,zh,ja", value_parser = ["en", "zh", "ja"])]
    languages: Vec<String>,
    /// A Python that has Scrapy, to run a spider that is written for the site too
    #[arg(long, value_name = "PYTHON")]
    scrapy: Option<PathBuf>,
    #[command(flatten)]
    stores: Stores,
}

pub async fn run(args: Args) -> Result<()> {
    for name in &args.languages {
        let language = match name.as_str() {
            "en" => Language::English,
            "zh" => Language::Chinese,
            _ => Language::Japanese,
        };
        let installation = Installation::new(args.stores, 0.0).await?;
        let path = write_site(&installation.path("site"), language, args.chapters)?;
        let (_nginx, port) = nginx(installation.folder.path()).await?;
        let url = format!("http://127.0.0.1:{port}{path}");
        let report = |who: &str, cost: &Cost| {
            let Cost { time, cpu, peak_megabytes } = cost;
            let rate = args.chapters as f64 / time.as_secs_f64();
            println!("{name} {who:9} {rate:5.0} chapters/s  {time:.2?}, {cpu:.2?} of CPU, {peak_megabytes:.0} MB");
        };

        let mut sync = installation.command("novelsync")?;
        let ours = Process::measure(sync.args(["sync", &url, "--out", "book.epub"])).await?;
        check_whole(&installation.path("book.epub"), args.chapters)?;
        report("novelsync", &ours);
        for (what, command) in [("sync", &mut sync), ("update", installation.command("novelsync")?.arg("update"))] {
            let Cost { time, cpu, .. } = Process::fastest(command, 5).await?;
            println!("{name} {what} with nothing new: {time:.0?}, {cpu:.0?} of CPU");
        }
        println!(
            "{name} list: {:.0?}",
            Process::fastest(installation.command("novelsync")?.arg("list"), 5).await?.time
        );
        if let Some(python) = &args.scrapy {
            let zip = installation.path("book.zip");
            let peer = Process::measure(Command::new(python).args(["-c", SPIDER, &url]).arg(&zip)).await?;
            check_whole(&zip, args.chapters)?;
            report("Scrapy", &peer);
            println!("{name} ratio {:.1}", peer.time.div_duration_f64(ours.time));
        }
    }
    Ok(())
}

/// Gives each page a sidebar of links, as real ones have, and fills the rest with story.
fn write_site(root: &Path, language: Language, chapters: usize) -> Result<String> {
    let links =
        (0..40).map(|n| format!("<li class=\"pick\"><a href=\"/ranking/{n}/\" title=\"Pick\">No. {n}</a></li>"));
    let sidebar = format!("<aside class=\"picks\"><ul>{}</ul></aside><footer>", links.collect::<String>());
    let mut book = Book::written_in(language, chapters);
    let page = |book: &Book, path: &str| book.page(path).unwrap_or_default().replace("<footer>", &sidebar);
    let folder = root.join(book.path.trim_matches('/'));
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("index.html"), page(&book, &book.path))?;
    for position in 1..=chapters {
        let path = book.chapter_path(position);
        let mut spare = paragraphs(language, position as u64, 120).into_iter().skip(8);
        let mut html = page(&book, &path);
        while html.len() < PAGE_BYTES - 500 {
            book.chapters[position - 1]
                .paragraphs
                .extend(spare.by_ref().take(((PAGE_BYTES - html.len()) / 400).max(1)));
            html = page(&book, &path);
        }
        book.chapters[position - 1].paragraphs.clear();
        std::fs::write(root.join(&path[1..]), html)?;
    }
    Ok(book.path)
}

async fn nginx(folder: &Path) -> Result<(Process, u16)> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ access_log off; log_not_found off; sendfile on; default_type text/html; keepalive_requests 1000000; {}
                 server {{ listen 127.0.0.1:{port}; root site; }} }}",
        temporary.concat()
    );
    std::fs::write(folder.join("nginx.conf"), settings)?;
    let nginx = Process::start(Command::new("nginx").args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder))?;
    for _ in 0..500 {
        if TcpStream::connect(("127.0.0.1", port)).is_ok() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok((nginx, port))
}

fn check_whole(archive: &Path, chapters: usize) -> Result<()> {
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(File::open(archive)?))?;
    let is_chapter =
        |index: &usize| archive.by_index_raw(*index).is_ok_and(|file| file.size() as usize > PAGE_BYTES / 2);
    let found = (0..chapters + 100).filter(is_chapter).count();
    ensure!(found >= chapters, "the book has {found} of {chapters} chapters");
    Ok(())
}
