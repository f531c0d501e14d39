//! Reading an EPUB as a reader's device would.

use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read};
use std::path::Path;

use testsite::Book;

pub struct Epub {
    /// Every file, by its path in the archive.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The package document.
    pub package: String,
    /// The paths of the spine, in reading order.
    pub spine: Vec<String>,
}

impl Epub {
    pub fn open(path: &Path) -> Self {
        Self::read(&std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    }

    pub fn read(bytes: &[u8]) -> Self {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
        let mut files = BTreeMap::new();
        for index in 0..archive.len() {
            let (mut file, mut content) = (archive.by_index(index).unwrap(), Vec::new());
            file.read_to_end(&mut content).unwrap();
            files.insert(String::from_utf8(file.name_raw().to_vec()).unwrap(), content);
        }
        let (path, package) = files.iter().find(|(path, _)| path.ends_with(".opf")).unwrap();
        let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let package = String::from_utf8(package.clone()).unwrap();
        let items: HashMap<_, _> =
            package.split("<item ").skip(1).map(|tag| (attribute(tag, "id"), attribute(tag, "href"))).collect();
        let spine = package.split("<itemref ").skip(1).map(|tag| format!("{folder}{}", items[attribute(tag, "idref")]));
        Self { spine: spine.collect(), files, package }
    }

    /// The markup of the whole spine.
    pub fn markup(&self) -> String {
        self.spine.iter().map(|path| str::from_utf8(&self.files[path]).unwrap()).collect()
    }

    /// The same without its tags.
    pub fn text(&self) -> String {
        let text: String = self.markup().split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect();
        let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&")];
        entities.iter().fold(text, |text, (entity, character)| text.replace(entity, character))
    }

    /// Asserts that every paragraph of `book` is here, in order, and that no chapter is here twice.
    #[track_caller]
    pub fn assert_holds(&self, book: &Book) {
        let text = self.text();
        let mut rest = text.as_str();
        for chapter in &book.chapters {
            for paragraph in &chapter.paragraphs {
                let Some(at) = rest.find(paragraph) else { panic!("{} is missing or out of order", chapter.title) };
                rest = &rest[at + paragraph.len()..];
            }
        }
        let mut openings: HashMap<_, _> = book.chapters.iter().map(|chapter| (&*chapter.paragraphs[0], 0)).collect();
        for line in text.lines() {
            openings.entry(line.trim()).and_modify(|count| *count += 1);
        }
        assert_eq!(openings.iter().find(|(_, count)| **count > 1), None, "a chapter is doubled");
    }
}

fn attribute<'a>(tag: &'a str, name: &str) -> &'a str {
    tag.split_once(&format!("{name}=\"")).and_then(|(_, rest)| rest.split('"').next()).unwrap()
}
