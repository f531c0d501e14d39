//! Decides, by the texts that a sync found, which chapter stands in each row of the list.

use std::collections::HashMap;

use super::likeness::{Text, Texts};
use super::probe::Sighting;
use super::row::{Row, arrange, last_serial};
use crate::{ChapterId, GapKind, VersionId};

/// No notice is longer, so a longer text under a new title is a chapter.
const LONGEST_NOTICE: i64 = 1500;

/// What a sync comes to.
#[derive(Default)]
pub(super) struct Resolution {
    /// In reading order. Those that got their first text are `fresh`.
    pub rows: Vec<Row>,
    /// Copies of a text that another version holds.
    pub copies: Vec<VersionId>,
    /// How many chapters have a new version in the book.
    pub edited: usize,
}

struct Resolver<'a> {
    rows: &'a [Row],
    texts: &'a Texts,
    versions: HashMap<(ChapterId, i64), VersionId>,
    sightings: HashMap<usize, &'a Sighting<'a>>,
    /// At how many addresses each text stands.
    served: HashMap<i64, usize>,
    /// For a row, the row whose chapter has moved into it.
    arrivals: HashMap<usize, usize>,
    /// Whether a row's chapter has moved out.
    moved: Vec<bool>,
    /// Whether listed chapters moved between addresses, which makes the addresses mere positions.
    shifted: bool,
    left: Vec<(usize, Row)>,
    resolution: Resolution,
}

pub(super) fn resolve(rows: &[Row], texts: &Texts, sightings: &[Sighting]) -> Resolution {
    let mut resolver = Resolver {
        rows,
        texts,
        versions: texts.values().map(|text| ((text.chapter_id, text.digest), text.id)).collect(),
        sightings: sightings.iter().map(|sighting| (sighting.row, sighting)).collect(),
        served: HashMap::new(),
        arrivals: HashMap::new(),
        moved: vec![false; rows.len()],
        shifted: false,
        left: Vec::new(),
        resolution: Resolution::default(),
    };
    for text in rows.iter().filter(|row| !row.removed).filter_map(|row| texts.get(&row.served_id?)) {
        *resolver.served.entry(text.print).or_default() += 1;
    }
    for exact in [true, false] {
        sightings.iter().filter(|sighting| sighting.exact == exact).for_each(|sighting| resolver.claim(sighting));
    }
    let listed = (0..rows.len()).filter_map(|index| resolver.occupant(index)).collect();
    let mut resolution = resolver.resolution;
    resolution.rows = arrange(listed, resolver.left, last_serial(rows));
    drop_repeats(&mut resolution, texts);
    resolution
}

impl Resolver<'_> {
    /// Moves a chapter to where its text was sighted, unless the text is known to be at its old address too.
    fn claim(&mut self, sighting: &Sighting) {
        let is_free = |owner: &&usize| {
            let (row, surprised) = (&self.rows[**owner], self.sightings.get(owner).map(|own| !own.is_edit()));
            !self.moved[**owner] && surprised.unwrap_or(row.removed || row.due || row.gap.is_some())
        };
        if let Some(&owner) = sighting.owners.iter().find(is_free) {
            self.moved[owner] = true;
            self.arrivals.insert(sighting.row, owner);
            self.shifted |= self.rows[sighting.row].changed || !self.rows[owner].removed;
        }
    }

    /// The chapter that stands in this row from now on, with the index that it had. One that does not stay is left over.
    fn occupant(&mut self, index: usize) -> Option<(Option<usize>, Row)> {
        let (row, sighting) = (&self.rows[index], self.sightings.get(&index).copied());
        let (origin, occupant) = match (sighting, self.arrivals.get(&index)) {
            _ if row.removed => (None, None),
            (Some(sighting), Some(&owner)) => {
                let chapter = Row { listing: row.listing.clone(), removed: false, ..self.rows[owner].clone() };
                (Some(owner), Some(self.adopt(outcome_of(row, chapter), sighting.text)))
            }
            (Some(sighting), None) if row.changed && !self.moved[index] && self.stays(sighting) => {
                (Some(index), Some(self.adopt(row.clone(), sighting.text)))
            }
            (Some(sighting), None) if row.changed => {
                let (text_id, served_id) = (Some(sighting.text.id), Some(sighting.text.id));
                (None, Some(outcome_of(row, Row { text_id, served_id, fresh: true, ..Row::new(row.listing.clone()) })))
            }
            (None, _) if self.moved[index] => {
                (None, Some(Row { due: true, ..outcome_of(row, Row::new(row.listing.clone())) }))
            }
            _ => (Some(index), Some(row.clone())),
        };
        let was_a_copy = sighting.is_some() && !row.changed;
        if origin != Some(index) && !self.moved[index] && !was_a_copy {
            self.left.extend(row.clone().into_removed().map(|row| (index, row)));
        }
        Some((origin, occupant?))
    }

    /// Whether a new text at a chapter's address is a version of that chapter, rather than another in its place.
    fn stays(&self, sighting: &Sighting) -> bool {
        let row = &self.rows[sighting.row];
        let notice = self.is_notice(row, sighting.text) && sighting.text.characters <= LONGEST_NOTICE;
        sighting.is_edit() || (!self.shifted && !row.guessed && (row.title == row.listing.title || notice))
    }

    /// Whether a text must not take the place of the chapter's: it is far shorter, or it stands at other addresses too.
    fn is_notice(&self, chapter: &Row, text: &Text) -> bool {
        let Some(shown) = chapter.text_id.and_then(|id| self.texts.get(&id)) else { return false };
        text.print != shown.print && (text.characters * 2 < shown.characters || self.served[&text.print] > 1)
    }

    /// Makes `text` a version of the chapter, and the one in the book unless it is a notice.
    fn adopt(&mut self, mut chapter: Row, text: &Text) -> Row {
        let version = self.versions.get(&(chapter.id, text.digest)).copied().unwrap_or(text.id);
        if version != text.id {
            self.resolution.copies.push(text.id);
        }
        if self.is_notice(&chapter, text) {
            chapter.gap = Some(GapKind::Placeholder);
            chapter.note = Some("the site now shows a notice or a far shorter text; the earlier text is kept".into());
        } else if chapter.text_id != Some(version) {
            chapter.text_id = Some(version);
            self.resolution.edited += 1;
        }
        Row { served_id: Some(version), ..chapter }
    }
}

/// `chapter`, with what the last fetch of `row` came to.
fn outcome_of(row: &Row, chapter: Row) -> Row {
    Row { gap: row.gap, note: row.note.clone(), due: row.due, fetched_at: row.fetched_at, ..chapter }
}

/// A new chapter that repeats the one before it is a placeholder: it becomes a gap, to be fetched again.
fn drop_repeats(resolution: &mut Resolution, texts: &Texts) {
    let mut previous: Option<(i64, i64)> = None;
    for row in resolution.rows.iter_mut().filter(|row| !row.removed) {
        let Some(text) = row.text_id.and_then(|id| texts.get(&id)) else { continue };
        match previous {
            Some((print, position)) if print == text.print && row.fresh && !row.changed => {
                resolution.copies.push(text.id);
                (row.text_id, row.served_id, row.fresh, row.due) = (None, None, false, true);
                (row.gap, row.note) = (Some(GapKind::Placeholder), Some(format!("it repeats chapter {position}")));
            }
            _ => previous = Some((text.print, row.position)),
        }
    }
}
