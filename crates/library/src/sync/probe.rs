//! Finds out whose text each address served, and which chapters must be fetched before that can be believed.

use super::likeness::{Likeness, Text, Texts};
use super::row::Row;

/// A text that this sync found at a row of the list, and has not seen there before.
pub(super) struct Sighting<'a> {
    pub row: usize,
    pub text: &'a Text,
    /// The rows whose stored chapters it is a version of: just `row` if it is an edit in place.
    pub owners: Vec<usize>,
    /// Whether it has their very words.
    pub exact: bool,
}

impl Sighting<'_> {
    pub fn is_edit(&self) -> bool {
        self.owners == [self.row]
    }
}

pub(super) fn sightings<'a>(rows: &[Row], texts: &'a Texts) -> Vec<Sighting<'a>> {
    let is_sighting = |row: &Row| !row.removed && (row.fresh || row.changed);
    let known = rows.iter().enumerate().filter(|(_, row)| row.changed || !is_sighting(row));
    let likeness = Likeness::new(known.filter_map(|(index, row)| Some((index, texts.get(&row.text_id?)?))));
    let sight = |(index, row): (usize, &Row)| {
        let text = texts.get(&row.served_id?)?;
        let same = likeness.same(text.print);
        let owners = match same {
            [] => likeness.similar(&text.sketch).into_iter().collect(),
            _ if same.contains(&index) => vec![index],
            _ => same.iter().copied().take(MOST_OWNERS).collect(),
        };
        Some(Sighting { row: index, text, owners, exact: !same.is_empty() })
    };
    rows.iter().enumerate().filter(|(_, row)| is_sighting(row)).filter_map(sight).collect()
}

/// Bounds the work for a book in which thousands of chapters are one notice.
const MOST_OWNERS: usize = 16;

/// Marks as due the chapters that the sightings cast doubt on: those whose text turned up elsewhere, and the
/// neighbours of an address that served a surprise. Each round reaches as far again as there are surprises, so a
/// long shift takes few rounds and a lone rewrite costs two requests.
pub(super) fn cast_doubt(rows: &mut [Row], sightings: &[Sighting]) {
    let mut surprising = vec![false; rows.len()];
    for sighting in sightings.iter().filter(|sighting| !sighting.is_edit()) {
        surprising[sighting.row] = rows[sighting.row].changed;
        if let Some(row) = sighting.owners.first().map(|owner| &mut rows[*owner]).filter(|row| is_unverified(row)) {
            row.due = true;
        }
    }
    let reach = surprising.iter().filter(|surprising| **surprising).count();
    for order in [(0..rows.len()).collect::<Vec<_>>(), (0..rows.len()).rev().collect()] {
        let mut left = 0;
        for index in order {
            let row = &mut rows[index];
            if surprising[index] {
                left = reach;
            } else if is_unverified(row) && left > 0 {
                (row.due, left) = (true, left - 1);
            } else if row.tried && !row.removed && !row.fresh && row.gap.is_none() && row.text_id.is_some() {
                left = 0;
            }
        }
    }
}

fn is_unverified(row: &Row) -> bool {
    !row.tried && !row.removed && !row.changed && row.text_id.is_some()
}
