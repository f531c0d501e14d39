//! Made-up books.

use crate::{Language, Layout, paragraphs};

/// A book and the way its site presents it. Change any field, before or after it is published.
#[derive(Debug, Clone)]
pub struct Book {
    /// The path of the book's page, with a slash at each end.
    pub path: String,
    /// As text, not markup, like everything here.
    pub title: String,
    /// The pen name.
    pub author: String,
    /// The language of the site's own words.
    pub language: Language,
    /// In reading order.
    pub chapters: Vec<Chapter>,
    /// The markup.
    pub layout: Layout,
    /// Chapters on each list page. Later pages are at `?page=N`.
    pub per_page: usize,
    /// How many of the last chapters a block above the list repeats.
    pub latest: usize,
    /// Whether the list runs backwards.
    pub newest_first: bool,
    /// Whether a chapter's URL holds its position rather than its id.
    pub positional: bool,
    /// Whether the site calls the book complete.
    pub finished: bool,
}

/// One chapter.
#[derive(Debug, Clone)]
pub struct Chapter {
    /// The site's id for it.
    pub id: usize,
    /// As listed, and as the heading of its page.
    pub title: String,
    /// The heading that it is listed under.
    pub volume: Option<String>,
    /// Shown beside it in the list.
    pub date: Option<String>,
    /// The story.
    pub paragraphs: Vec<String>,
}

impl Chapter {
    /// The chapter with this number, which is also its id and the seed of its text.
    pub fn new(language: Language, number: usize) -> Self {
        let names = language.pick([
            ["The Ferry", "Salt", "A Letter", "Low Tide", "The North Gate", "Reeds", "Lamplight"],
            ["渡口", "盐道", "来信", "退潮", "北门", "芦苇", "灯火"],
            ["渡し場", "塩の道", "手紙", "引き潮", "北門", "葦原", "灯火"],
        ]);
        let (before, after) = language.pick([("Chapter ", ":"), ("第", "章"), ("第", "話")]);
        let title = format!("{before}{number}{after} {}", names[number % names.len()]);
        Self { id: number, title, volume: None, date: None, paragraphs: paragraphs(language, number as u64, 8) }
    }
}

impl Book {
    /// An unfinished English book at `/book/1/`, with all its chapters on one list page.
    pub fn new(chapters: usize) -> Self {
        Self::written_in(Language::English, chapters)
    }

    /// The same in any language.
    pub fn written_in(language: Language, chapters: usize) -> Self {
        Self {
            path: "/book/1/".into(),
            title: language.pick(["The Salt Road", "盐道行", "塩の道"]).into(),
            author: language.pick(["Grey Heron", "苍鹭", "青鷺"]).into(),
            language,
            chapters: (1..=chapters).map(|number| Chapter::new(language, number)).collect(),
            layout: language.pick([Layout::Article, Layout::Breaks, Layout::Table]),
            per_page: usize::MAX,
            latest: 0,
            newest_first: false,
            positional: false,
            finished: false,
        }
    }

    /// Appends new chapters.
    pub fn grow(&mut self, more: usize) {
        let last = self.chapters.iter().map(|chapter| chapter.id).max().unwrap_or(0);
        self.chapters.extend((1..=more).map(|n| Chapter::new(self.language, last + n)));
    }

    /// The path of the chapter at this position, counted from 1.
    pub fn chapter_path(&self, position: usize) -> String {
        let number = if self.positional { position } else { Self::FIRST_ID + self.chapters[position - 1].id };
        format!("{}{number}.html", self.path)
    }

    /// The path of a list page, counted from 1.
    pub fn list_path(&self, page: usize) -> String {
        if page == 1 { self.path.clone() } else { format!("{}?page={page}", self.path) }
    }

    /// How many pages the list has.
    pub fn list_pages(&self) -> usize {
        self.chapters.len().div_ceil(self.per_page).max(1)
    }

    /// The page at `path`, if the book has one there.
    pub fn page(&self, path: &str) -> Option<String> {
        let rest = path.strip_prefix(&self.path)?;
        let Some(number) = rest.split('?').next()?.strip_suffix(".html") else {
            let page = rest.strip_prefix("?page=").map_or(Some(1), |page| page.parse().ok())?;
            let listed = (rest.is_empty() || rest.starts_with('?')) && (1..=self.list_pages()).contains(&page);
            return listed.then(|| self.list_page(page));
        };
        let number: usize = number.parse().ok()?;
        let index = match self.positional {
            true => number.checked_sub(1).filter(|index| *index < self.chapters.len()),
            false => self.chapters.iter().position(|chapter| Self::FIRST_ID + chapter.id == number),
        };
        Some(self.chapter_page(index? + 1))
    }

    /// Keeps ids from looking like positions.
    const FIRST_ID: usize = 7_310_000;
}
