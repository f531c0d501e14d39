//! The words of a document, without its structure.

use crate::{Block, Document, Inline};

/// The text of a line, without ruby readings, images or footnote marks.
pub fn plain_text(line: &[Inline]) -> String {
    line.iter().map(Inline::text).collect()
}

impl Inline {
    /// What this adds to the story's text.
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Styled(text, _) | Self::Ruby { base: text, .. } => text,
            Self::LineBreak => "\n",
            Self::Image(_) | Self::FootnoteRef(_) => "",
        }
    }
}

impl Block {
    /// The block's text. A table has one row a line, with tabs between cells.
    pub fn text(&self) -> String {
        let Self::Table(rows) = self else { return self.inlines().map(Inline::text).collect() };
        let rows = rows.iter().map(|row| row.iter().map(|cell| plain_text(&cell.content)).collect::<Vec<_>>());
        rows.map(|cells| cells.join("\t")).collect::<Vec<_>>().join("\n")
    }
}

impl Document {
    /// The story alone, one block a line: no ruby readings, author notes or footnotes.
    pub fn text(&self) -> String {
        self.body.iter().map(Block::text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// How many characters the story has, not counting white space.
    pub fn char_count(&self) -> usize {
        // `is_whitespace` alone would mispredict a branch at every word.
        let counts = |character: char| if character.is_ascii() { character > ' ' } else { !character.is_whitespace() };
        let count = |inline: &Inline| inline.text().chars().map(counts).map(usize::from).sum::<usize>();
        self.body.iter().flat_map(Block::inlines).map(count).sum()
    }

    /// Whether the story has neither text nor a picture.
    pub fn is_empty(&self) -> bool {
        let blank = |inline: &Inline| !matches!(inline, Inline::Image(_)) && inline.text().trim().is_empty();
        self.body.iter().flat_map(Block::inlines).all(blank)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Block, Document, Inline};

    #[test]
    fn story_text_leaves_out_readings_and_notes() {
        let mut document = Document::from_paragraphs(["One two."]);
        document.body.push(Block::SceneBreak);
        document.body.push(Block::Paragraph(vec![Inline::Ruby { base: "灯".into(), reading: "ひ".into() }]));
        document.notes_after.push(Block::paragraph("Thanks for reading."));
        assert_eq!(document.text(), "One two.\n灯");
        assert_eq!(document.char_count(), 8);
        assert!(!document.is_empty());
        assert!(Document::from_paragraphs([" "]).is_empty());
    }
}
