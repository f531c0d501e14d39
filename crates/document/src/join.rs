//! Joins the pages of a chapter that a site has split.

use crate::{Block, Document, Inline, plain_text};

impl Document {
    /// Adds the next page of the same chapter. A sentence that the site cut between the pages is rejoined, and notes
    /// that both pages show are kept once.
    pub fn append_page(&mut self, mut page: Document) {
        for inline in page.inlines_mut() {
            if let Inline::FootnoteRef(index) = inline {
                *index += self.footnotes.len();
            }
        }
        self.footnotes.append(&mut page.footnotes);
        for (notes, more) in [(&mut self.notes_before, page.notes_before), (&mut self.notes_after, page.notes_after)] {
            if !notes.ends_with(&more) {
                notes.extend(more);
            }
        }
        let mut blocks = page.body.into_iter().peekable();
        if let (Some(Block::Paragraph(last)), Some(Block::Paragraph(first))) = (self.body.last_mut(), blocks.peek())
            && let Some(glue) = glue(&plain_text(last), &plain_text(first))
        {
            let glue = (!glue.is_empty()).then(|| Inline::Text(glue.to_owned()));
            for inline in glue.into_iter().chain(first.iter().cloned()) {
                match (last.last_mut(), inline) {
                    (Some(Inline::Text(text)), Inline::Text(more)) => text.push_str(&more),
                    (_, inline) => last.push(inline),
                }
            }
            blocks.next();
        }
        self.body.extend(blocks);
    }
}

/// What goes between two halves of a sentence, or `None` if `before` ends one.
fn glue(before: &str, after: &str) -> Option<&'static str> {
    let (end, start) = (before.chars().next_back()?, after.chars().next()?);
    let unfinished = end.is_alphanumeric() || matches!(end, ',' | '，' | '、' | ';' | '；' | '“' | '「' | '『');
    let closes = matches!(start, '”' | '」' | '』' | '）' | '。' | '，' | '、');
    let unspaced = |character: char| character >= '\u{2e80}' || character == '“';
    match (unfinished || closes, closes || unspaced(end) || unspaced(start)) {
        (false, _) => None,
        (true, true) => Some(""),
        (true, false) => Some(" "),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Block, Document, Inline};

    fn joined(first: &str, second: &str) -> String {
        let mut document = Document::from_paragraphs([first]);
        document.append_page(Document::from_paragraphs([second]));
        document.text()
    }

    #[test]
    fn only_a_cut_sentence_is_rejoined() {
        assert_eq!(joined("他推开了", "那扇门。"), "他推开了那扇门。");
        assert_eq!(joined("“走吧。", "”他说。"), "“走吧。”他说。");
        assert_eq!(joined("She opened", "the door."), "She opened the door.");
        assert_eq!(joined("She left.", "It rained."), "She left.\nIt rained.");
    }

    #[test]
    fn footnotes_keep_their_targets_and_notes_are_not_doubled() {
        let page = |note: &str| Document {
            body: vec![Block::Paragraph(vec![Inline::Text("Word.".into()), Inline::FootnoteRef(0)])],
            notes_after: vec![Block::paragraph("Thanks.")],
            footnotes: vec![vec![Inline::Text(note.into())]],
            ..Document::default()
        };
        let mut document = page("first");
        document.append_page(page("second"));
        assert_eq!(document.body[1].inlines().last(), Some(&Inline::FootnoteRef(1)));
        assert_eq!((document.footnotes.len(), document.notes_after.len()), (2, 1));
    }
}
