//! Benchmarks of novelsync. Build with `cargo build --release`: some run the binaries that lie beside this one.

mod book;
mod extract;
mod http;
mod installation;
mod pages;
mod recovery;
mod serials;
mod server;
mod shelf;
mod sites;

use clap::Parser;

/// As in the product, since extraction is timed within this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Benchmarks of novelsync
#[derive(Parser)]
enum Benchmark {
    /// One book from nginx, from its URL to its EPUB
    Book(book::Args),
    /// `POST /api/jobs` under wrk
    Http(http::Args),
    /// Every page, over a long queue and a large library
    Pages(pages::Args),
    /// Extraction on one core: saved pages, long lists and deep nesting
    Extract(extract::Args),
    /// A sync through two killed workers and a wipe of the Redis that `scripts/with-servers` starts
    Recovery,
    /// Many sites at once, each at the default rate
    Sites(sites::Args),
    /// A round of checks of many unchanged novels, and the idle service
    Serials(serials::Args),
    /// One long stored book: its exports, its backup and its restore
    Export(shelf::BookArgs),
    /// Listing and searching many stored novels
    Library(shelf::ShelfArgs),
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Benchmark::parse() {
        Benchmark::Book(args) => book::run(args).await,
        Benchmark::Http(args) => http::run(args).await,
        Benchmark::Pages(args) => pages::run(args).await,
        Benchmark::Extract(args) => extract::run(args),
        Benchmark::Recovery => recovery::run().await,
        Benchmark::Sites(args) => sites::run(args).await,
        Benchmark::Serials(args) => serials::run(args).await,
        Benchmark::Export(args) => shelf::book(args).await,
        Benchmark::Library(args) => shelf::shelf(args).await,
    }
}
