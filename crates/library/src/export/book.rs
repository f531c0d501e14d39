//! What goes into one file.

use std::collections::HashMap;
use std::sync::Arc;

use document::{Document, Inline};

use super::labels::Labels;
use super::{ExportOptions, Split, file_name};
use crate::furniture::Furniture;
use crate::sync::identity::uuid;
use crate::{Chapter, Error, Library, Novel, NovelId, Result, versions};

/// A novel or a part of one, without its text.
#[derive(Clone)]
pub(super) struct Book {
    /// Its title and identifier are those of the part.
    pub novel: Novel,
    pub chapters: Vec<Chapter>,
    /// The media type of each stored picture, by URL.
    pub images: Arc<HashMap<String, String>>,
    furniture: Arc<Furniture>,
    pub options: ExportOptions,
    pub labels: &'static Labels,
}

impl Library {
    pub(super) async fn book(&self, id: NovelId, options: &ExportOptions) -> Result<Book> {
        let (first, last) = (options.first.unwrap_or(1), options.last.unwrap_or(u32::MAX));
        let (mut novel, mut chapters, images) =
            tokio::try_join!(self.novel(id), self.chapters_between(id, first, last), self.image_types(id))?;
        chapters.retain(|chapter| !chapter.hidden);
        let ranged = options.first.or(options.last).is_some();
        if chapters.is_empty() {
            return Err(Error::Invalid(format!(
                "the novel has no chapters{}",
                if ranged { " in that range" } else { " yet" }
            )));
        }
        if let Some(script) = options.script {
            if !novel.language.to_ascii_lowercase().starts_with("zh") {
                let language = &novel.language;
                return Err(Error::Invalid(format!(
                    "only Chinese can be converted, and the novel's language is `{language}`"
                )));
            }
            let names = chapters.iter_mut().flat_map(|chapter| [Some(&mut chapter.title), chapter.volume.as_mut()]);
            let names = names.chain([Some(&mut novel.title), novel.author.as_mut(), novel.synopsis.as_mut()]);
            names.flatten().for_each(|name| script.convert(name));
            novel.language = script.language().into();
        }
        for chapter in &mut chapters {
            chapter.volume.take_if(|volume| is_blank(volume));
            if is_blank(&chapter.title) {
                chapter.title = chapter.position.to_string();
            }
        }
        novel.author.take_if(|author| is_blank(author));
        novel.synopsis.take_if(|synopsis| is_blank(synopsis));
        let (labels, images) = (Labels::of(&novel.language), Arc::new(images.into_iter().collect()));
        let furniture = Arc::new(self.furniture(id).await?);
        let book = Book { novel, chapters, images, furniture, options: options.clone(), labels };
        Ok(if ranged { book.part(&book.chapters, None) } else { book })
    }
}

fn is_blank(name: &str) -> bool {
    name.chars().all(|character| character.is_whitespace() || character.is_control())
}

impl Book {
    pub fn file_name(&self) -> String {
        file_name(&self.novel.title, self.options.format.extension())
    }

    /// The runs of chapters that stand under one heading, or under none.
    pub fn volumes(&self) -> impl Iterator<Item = &[Chapter]> {
        self.chapters.chunk_by(|a, b| a.volume == b.volume)
    }

    /// The heading that comes before the chapter at `index`.
    pub fn volume_at(&self, index: usize) -> Option<&str> {
        let volume = &self.chapters[index].volume;
        volume.as_deref().filter(|_| index == 0 || self.chapters[index - 1].volume != *volume)
    }

    /// Parts are named by their number, so that the last one keeps its name as it grows.
    pub fn split(self, split: Option<Split>) -> Vec<Self> {
        let runs: Vec<_> = match split {
            None => return vec![self],
            Some(Split::Volume) => self.volumes().collect(),
            Some(Split::Count(count)) => self.chapters.chunks(count.get()).collect(),
        };
        let part = |(run, number): (&[Chapter], usize)| {
            let volume = run[0].volume.as_deref().filter(|_| split == Some(Split::Volume));
            self.part(run, Some(format!("{number:02} {}", volume.unwrap_or_default()).trim_end()))
        };
        runs.into_iter().zip(1..).map(part).collect()
    }

    fn part(&self, chapters: &[Chapter], label: Option<&str>) -> Self {
        let range = || format!("{}-{}", chapters[0].position, chapters[chapters.len() - 1].position);
        let label = label.map_or_else(range, str::to_owned);
        let (title, uid) = (format!("{} ({label})", self.novel.title), uuid(&format!("{} {label}", self.novel.uid)));
        let (novel, images) = (Novel { title, uid, ..self.novel.clone() }, self.images.clone());
        let (furniture, options) = (self.furniture.clone(), self.options.clone());
        Self { novel, chapters: chapters.to_vec(), images, furniture, options, labels: self.labels }
    }

    /// A stored text as this book shows it.
    pub fn document(&self, body: &[u8]) -> Result<Document> {
        let mut document = versions::parse(body)?;
        self.furniture.strip(&mut document);
        if self.options.without_notes {
            (document.notes_before, document.notes_after) = Default::default();
        }
        if let Some(script) = self.options.script {
            for inline in document.inlines_mut() {
                if let Inline::Text(text) | Inline::Styled(text, _) | Inline::Ruby { base: text, .. } = inline {
                    script.convert(text);
                }
            }
        }
        Ok(document)
    }

    /// What the book says of a chapter that is a gap, or that the site has dropped.
    pub fn remark(&self, chapter: &Chapter, has_text: bool) -> Option<String> {
        match (has_text, chapter.removed) {
            (false, _) => Some(format!("[{}] {}", self.labels.gap(chapter.gap), chapter.url)),
            (true, true) => Some(format!("[{}]", self.labels.removed)),
            (true, false) => None,
        }
    }
}
