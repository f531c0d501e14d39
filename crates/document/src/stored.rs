//! The JSON form, which every later release must still read.
//!
//! The commonest values are the shortest: plain text, or a paragraph of it, is a string; any other paragraph is an
//! array; a line or scene break is `null`. Everything else is an object whose one key names its kind.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Block, Inline};

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Paragraph(line) => match line.as_slice() {
                [Inline::Text(text)] => serializer.serialize_str(text),
                line => serializer.collect_seq(line),
            },
            Self::SceneBreak => serializer.serialize_unit(),
            tagged => Self::serialize(tagged, serializer),
        }
    }
}

impl Serialize for Inline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::LineBreak => serializer.serialize_unit(),
            tagged => Self::serialize(tagged, serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BlockVisitor)
    }
}

impl<'de> Deserialize<'de> for Inline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(InlineVisitor)
    }
}

struct BlockVisitor;

impl<'de> Visitor<'de> for BlockVisitor {
    type Value = Block;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a block")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Block, E> {
        Ok(Block::paragraph(text))
    }

    fn visit_unit<E: Error>(self) -> Result<Block, E> {
        Ok(Block::SceneBreak)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, line: A) -> Result<Block, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(line)).map(Block::Paragraph)
    }

    fn visit_map<A: MapAccess<'de>>(self, tagged: A) -> Result<Block, A::Error> {
        Block::deserialize(MapAccessDeserializer::new(tagged))
    }
}

struct InlineVisitor;

impl<'de> Visitor<'de> for InlineVisitor {
    type Value = Inline;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a piece of a line")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Inline, E> {
        Ok(Inline::Text(text.to_owned()))
    }

    fn visit_unit<E: Error>(self) -> Result<Inline, E> {
        Ok(Inline::LineBreak)
    }

    fn visit_map<A: MapAccess<'de>>(self, tagged: A) -> Result<Inline, A::Error> {
        Inline::deserialize(MapAccessDeserializer::new(tagged))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Block, Cell, Document, Image, Inline, Style};

    #[test]
    fn the_stored_form_is_fixed() {
        let text = |text: &str| Inline::Text(text.into());
        let document = Document {
            body: vec![
                Block::paragraph("Plain."),
                Block::SceneBreak,
                Block::Paragraph(vec![
                    Inline::Styled("Loud".into(), Style::BOLD | Style::ITALIC),
                    Inline::LineBreak,
                    Inline::Ruby { base: "灯".into(), reading: "ひ".into() },
                    Inline::FootnoteRef(0),
                    Inline::Image(Image { url: "https://example.com/a.png".into(), alt: "map".into() }),
                ]),
                Block::Heading(vec![text("Later")]),
                Block::Quote(vec![text("Said")]),
                Block::Table(vec![vec![Cell { content: vec![text("HP")], header: true }, Cell::default()]]),
            ],
            notes_before: vec![Block::paragraph("Hello")],
            notes_after: vec![Block::paragraph("Bye")],
            footnotes: vec![vec![text("A lamp.")]],
        };
        let stored = concat!(
            r#"{"body":["Plain.",null,[{"em":["Loud",3]},null,{"ruby":{"b":"灯","r":"ひ"}},{"fn":0},"#,
            r#"{"img":{"url":"https://example.com/a.png","alt":"map"}}],{"h":["Later"]},{"quote":["Said"]},"#,
            r#"{"table":[[{"c":["HP"],"th":true},{"c":[]}]]}],"#,
            r#""notes_before":["Hello"],"notes_after":["Bye"],"footnotes":[["A lamp."]]}"#,
        );
        assert_eq!(serde_json::to_string(&document).unwrap(), stored);
        assert_eq!(serde_json::from_str::<Document>(stored).unwrap(), document);
    }
}
