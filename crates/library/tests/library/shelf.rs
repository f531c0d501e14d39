//! A library, and a site to sync it from as the jobs would.

use std::io::Read;
use std::ops::Deref;

use document::Document;
use jobline_sql::testing::TestDb;
use library::{
    ChapterId, ExportOptions, FollowSettings, GapKind, Info, Library, Link, List, NovelId, Settled, Summary,
};
use testsite::{Language, paragraphs};

pub struct Shelf {
    library: Library,
    pub test_db: TestDb,
}

impl Deref for Shelf {
    type Target = Library;

    fn deref(&self) -> &Library {
        &self.library
    }
}

#[derive(Clone, Debug)]
pub struct Page {
    pub id: u64,
    pub name: String,
    pub volume: Option<String>,
    pub stamp: Option<String>,
    pub served: Result<Document, GapKind>,
}

/// How a site titles its chapters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Titles {
    /// "Name 7", wherever it stands.
    Names,
    /// "3. Name h", by its position.
    Numbered,
    /// "Chapter 3", by its position.
    Positions,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub address: String,
    pub info: Info,
    pub pages: Vec<Page>,
    pub positional: bool,
    pub titles: Titles,
    pub recheck: usize,
}

pub fn story(seed: u64) -> Document {
    Document::from_paragraphs(paragraphs(Language::English, seed, 5))
}

pub fn page(id: u64) -> Page {
    Page { id, name: format!("Name {id}"), volume: None, stamp: None, served: Ok(story(id)) }
}

fn spell(character: char) -> char {
    character.to_digit(10).map_or(character, |digit| char::from(b'a' + digit as u8))
}

impl Site {
    pub fn new(chapters: u64) -> Self {
        let info = Info {
            title: "The Salt Road".into(),
            author: Some("Grey Heron".into()),
            language: "en".into(),
            ..Info::default()
        };
        let (address, pages) = ("http://books.test/1".into(), (1..=chapters).map(page).collect());
        Self { address, info, pages, positional: false, titles: Titles::Names, recheck: 0 }
    }

    pub fn list(&self) -> List {
        let link = |(page, position): (&Page, u64)| {
            let url = format!("{}/{}", self.address, if self.positional { position } else { 1000 + page.id });
            let title = match self.titles {
                Titles::Names => page.name.clone(),
                Titles::Numbered => format!("{position}. {}", page.name.chars().map(spell).collect::<String>()),
                Titles::Positions => format!("Chapter {position}"),
            };
            let locked = page.served == Err(GapKind::Locked);
            Link { key: url.clone(), url, title, volume: page.volume.clone(), stamp: page.stamp.clone(), locked }
        };
        List { links: self.pages.iter().zip(1..).map(link).collect(), complete: true, recheck: self.recheck }
    }

    pub fn texts(&self) -> Vec<String> {
        self.pages.iter().flat_map(|page| &page.served).map(Document::text).collect()
    }
}

pub struct Synced {
    pub novel: NovelId,
    pub summary: Summary,
    pub requests: usize,
}

impl Shelf {
    pub async fn on(test_db: TestDb) -> Self {
        Self { library: Library::open(test_db.db.clone(), FollowSettings::default()).await.unwrap(), test_db }
    }

    pub async fn add(&self, site: &Site) -> NovelId {
        self.save_novel(&[&site.address], &site.address, &site.info).await.unwrap().id
    }

    pub async fn sync(&self, site: &Site) -> Synced {
        let novel = self.add(site).await;
        let (mut due, mut requests) = (self.apply_list(novel, &site.list()).await.unwrap(), 0);
        for round in 0.. {
            requests += due.len();
            self.fetch(site, &due).await;
            match self.settle(novel, round).await.unwrap() {
                Settled::Fetch(more) => due = more,
                Settled::Done(summary) => return Synced { novel, summary, requests },
            }
        }
        unreachable!()
    }

    /// Fetches these chapters all at once.
    pub async fn fetch(&self, site: &Site, chapters: &[ChapterId]) {
        let (links, mut jobs) = (site.list().links, tokio::task::JoinSet::new());
        for chapter in chapters {
            let (library, target) = (self.library.clone(), self.target(*chapter).await.unwrap().unwrap());
            let index = links.iter().position(|link| link.url == target.url);
            let served = index.map_or(Err(GapKind::Missing), |index| site.pages[index].served.clone());
            jobs.spawn(async move {
                match served {
                    Ok(document) => library.store_chapter(&target, document, None).await.unwrap(),
                    Err(kind) => library.record_gap(&target, kind, "no text").await.unwrap(),
                }
            });
        }
        jobs.join_all().await;
    }

    /// Each chapter's text, empty for a gap, and whether it is removed.
    pub async fn book(&self, novel: NovelId) -> Vec<(String, bool)> {
        let json =
            self.export(novel, ExportOptions { format: library::Format::Json, ..ExportOptions::default() }).await;
        let json: serde_json::Value = serde_json::from_slice(&json).unwrap();
        let chapters = json["chapters"].as_array().unwrap().iter();
        chapters
            .map(|chapter| (chapter["text"].as_str().unwrap_or_default().into(), chapter["removed"] == true))
            .collect()
    }

    pub async fn texts(&self, novel: NovelId) -> Vec<String> {
        self.book(novel).await.into_iter().map(|(text, _)| text).collect()
    }

    pub async fn export(&self, novel: NovelId, options: ExportOptions) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.export_download(novel, &options).await.unwrap().file.read_to_end(&mut bytes).unwrap();
        bytes
    }
}

pub fn picture(format: image::ImageFormat, shade: u8) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(8, 8, image::Rgb([shade, 90, 40])).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// The text of one file of an EPUB.
pub fn part(epub: &[u8], name: &str) -> String {
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(epub)).unwrap();
    std::io::read_to_string(archive.by_name(&format!("EPUB/{name}")).unwrap()).unwrap()
}
