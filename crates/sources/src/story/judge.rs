//! What each line of a page is, taken alone.

use std::borrow::Cow;

use super::watermarks::Watermarks;
use crate::html::Line;
use crate::links::{Role, role_of_label};
use crate::reading::Reading;
use crate::words::is_prose;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Words, pictures or a rule that may belong to the story.
    Text,
    /// Mostly links.
    Links,
    /// Links to the chapters around, or to the list.
    Navigation,
    /// The site's own words.
    Watermark,
}

pub struct Judged {
    pub kind: Kind,
    /// How much it looks like running text, in bytes.
    pub prose: usize,
    /// Its text, if a watermark was cut out of it.
    pub scrubbed: Option<String>,
}

/// What a picture weighs, so that a chapter of illustrations is found too.
const PICTURE: usize = 12;

pub fn judge(reading: &Reading) -> Vec<Judged> {
    let watermarks = Watermarks::of(reading);
    let mut judged: Vec<Judged> = reading.lines.iter().map(|line| judge_line(reading, line, &watermarks)).collect();
    for link in reading.links.iter().filter(|link| link.role.is_some_and(Role::is_navigation)) {
        let at = reading.line_at(link.node);
        let holds_link = |line: &&Line| line.start() < reading.tree[link.node].end;
        if reading
            .lines
            .get(at)
            .filter(holds_link)
            .is_some_and(|line| line.text.len() - line.linked.min(line.text.len()) < 60)
        {
            judged[at] = Judged { kind: Kind::Navigation, prose: 0, scrubbed: None };
        }
    }
    judged
}

fn judge_line(reading: &Reading, line: &Line, watermarks: &Watermarks) -> Judged {
    let plain = |kind, prose| Judged { kind, prose, scrubbed: None };
    if line.text.is_empty() {
        return plain(Kind::Text, if reading.tree[line.start()].tag() == "img" { PICTURE } else { 0 });
    }
    if line.is_links() {
        return plain(Kind::Links, 0);
    }
    let text = watermarks.scrub(&line.text);
    if text.trim().is_empty() {
        return plain(Kind::Watermark, 0);
    }
    let runs_on = is_prose(&text);
    if !runs_on && text.len() <= 20 && matches!(role_of_label(&text), Some(Role::NextChapter | Role::PreviousChapter)) {
        return plain(Kind::Navigation, 0);
    }
    let prose = if runs_on { text.len() } else { text.len().div_ceil(4) };
    let scrubbed = match text {
        Cow::Owned(text) if text != line.text => Some(text.trim().to_owned()),
        _ => None,
    };
    Judged { kind: Kind::Text, prose, scrubbed }
}
