use serde::{Deserialize, Serialize};

/// One chapter, without its title.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    /// The story.
    pub body: Vec<Block>,
    /// The author's notes that the site shows before the story.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes_before: Vec<Block>,
    /// The author's notes that the site shows after the story.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes_after: Vec<Block>,
    /// The targets of [`Inline::FootnoteRef`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub footnotes: Vec<Vec<Inline>>,
}

/// A piece of a chapter that starts on a new line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Block {
    /// A paragraph, without indentation. An illustration is a paragraph that holds only an image.
    #[serde(skip)]
    Paragraph(Vec<Inline>),
    /// A break between scenes.
    #[serde(skip)]
    SceneBreak,
    /// A heading inside the chapter.
    #[serde(rename = "h")]
    Heading(Vec<Inline>),
    /// One paragraph of a quotation.
    #[serde(rename = "quote")]
    Quote(Vec<Inline>),
    /// Rows of cells. Rows may differ in length, and none is empty.
    #[serde(rename = "table")]
    Table(Vec<Vec<Cell>>),
}

/// A table cell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell {
    /// What the cell shows.
    #[serde(rename = "c")]
    pub content: Vec<Inline>,
    /// Whether it heads its row or column.
    #[serde(rename = "th", default, skip_serializing_if = "std::ops::Not::not")]
    pub header: bool,
}

/// A piece of a line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Inline {
    /// Plain text.
    #[serde(skip)]
    Text(String),
    /// A line break inside a block.
    #[serde(skip)]
    LineBreak,
    /// Emphasised text.
    #[serde(rename = "em")]
    Styled(String, Style),
    /// Text with its reading.
    #[serde(rename = "ruby")]
    Ruby {
        /// The text itself.
        #[serde(rename = "b")]
        base: String,
        /// What is shown above it.
        #[serde(rename = "r")]
        reading: String,
    },
    /// A picture.
    #[serde(rename = "img")]
    Image(Image),
    /// A mark that refers to this index of [`Document::footnotes`].
    #[serde(rename = "fn")]
    FootnoteRef(usize),
}

/// A picture, known by where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Image {
    /// The absolute `http` or `https` URL of the source.
    pub url: String,
    /// What to show where the picture cannot be; may be empty.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub alt: String,
}

/// A set of kinds of emphasis. The bits are stored data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style(u8);

impl Style {
    /// No emphasis.
    pub const PLAIN: Self = Self(0);
    /// Italics.
    pub const ITALIC: Self = Self(1);
    /// Bold type.
    pub const BOLD: Self = Self(2);
    /// Underlined.
    pub const UNDERLINE: Self = Self(4);
    /// Struck through.
    pub const STRIKE: Self = Self(8);
    /// Superscript.
    pub const SUPERSCRIPT: Self = Self(16);
    /// Subscript.
    pub const SUBSCRIPT: Self = Self(32);
    /// A dot beside each character, as Japanese and Chinese mark emphasis.
    pub const DOTS: Self = Self(64);

    /// Whether all of `other` is in this set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for Style {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Block {
    /// A paragraph of plain text.
    pub fn paragraph(text: impl Into<String>) -> Self {
        Self::Paragraph(vec![Inline::Text(text.into())])
    }

    /// Every inline of the block, in reading order.
    pub fn inlines(&self) -> impl Iterator<Item = &Inline> {
        let (line, rows): (&[Inline], &[Vec<Cell>]) = match self {
            Self::Paragraph(line) | Self::Heading(line) | Self::Quote(line) => (line, &[]),
            Self::Table(rows) => (&[], rows),
            Self::SceneBreak => (&[], &[]),
        };
        line.iter().chain(rows.iter().flatten().flat_map(|cell| &cell.content))
    }

    /// Like [`Self::inlines`], for editing.
    pub fn inlines_mut(&mut self) -> impl Iterator<Item = &mut Inline> {
        let (line, rows): (&mut [Inline], &mut [Vec<Cell>]) = match self {
            Self::Paragraph(line) | Self::Heading(line) | Self::Quote(line) => (line, &mut []),
            Self::Table(rows) => (&mut [], rows),
            Self::SceneBreak => (&mut [], &mut []),
        };
        line.iter_mut().chain(rows.iter_mut().flatten().flat_map(|cell| &mut cell.content))
    }
}

impl Document {
    /// A story of plain paragraphs.
    pub fn from_paragraphs(paragraphs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { body: paragraphs.into_iter().map(Block::paragraph).collect(), ..Self::default() }
    }

    /// Every inline of the notes, the story and the footnotes, in reading order.
    pub fn inlines(&self) -> impl Iterator<Item = &Inline> {
        let blocks = self.notes_before.iter().chain(&self.body).chain(&self.notes_after);
        blocks.flat_map(Block::inlines).chain(self.footnotes.iter().flatten())
    }

    /// Like [`Self::inlines`], for editing.
    pub fn inlines_mut(&mut self) -> impl Iterator<Item = &mut Inline> {
        let blocks = self.notes_before.iter_mut().chain(&mut self.body).chain(&mut self.notes_after);
        blocks.flat_map(Block::inlines_mut).chain(self.footnotes.iter_mut().flatten())
    }

    /// Every image, in reading order, repeats included.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.inlines().filter_map(|inline| match inline {
            Inline::Image(image) => Some(image),
            _ => None,
        })
    }
}
