//! Guesses from a list alone which stored chapter each row means, and which guesses to verify.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::row::{Listing, Row, arrange, last_serial};
use crate::GapKind;
use crate::words::letters;

/// What a row of the list has in common with the stored chapter that it is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bond {
    KeyAndTitle,
    /// The key, and the title but for its numbers.
    Renumbered,
    /// The title: the site has moved, or its URLs are positions.
    Title,
    Key,
}

/// For each row of the list, the index of its stored chapter.
struct Pairs<'a> {
    stored: &'a [Row],
    list: &'a [Listing],
    pairs: Vec<Option<(usize, Bond)>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn new(stored: &'a [Row], list: &'a [Listing]) -> Self {
        let mut pairs = Self { stored, list, pairs: vec![None; list.len()], taken: vec![false; stored.len()] };
        pairs.join(Bond::KeyAndTitle, |listing| (&listing.key, &listing.title));
        // Keys that changed places are ids, and say more than a title. Keys that stayed in place may be positions.
        let listed = stored.iter().filter(|row| !row.removed);
        let renumbered = |listing: &'a Listing| (&listing.key, without_numbers(&listing.title));
        if listed.zip(list).any(|(row, listing)| row.listing.key != listing.key) {
            pairs.join(Bond::Renumbered, renumbered);
        }
        pairs.join(Bond::Title, |listing| (&listing.volume, &listing.title));
        pairs.join(Bond::Title, |listing| &listing.title);
        pairs.join(Bond::Renumbered, renumbered);
        pairs.join(Bond::Key, |listing| &listing.key);
        pairs
    }

    /// Pairs, in order, what is still single and has the same `mark`. Listed chapters go before removed ones.
    fn join<M: Hash + Eq>(&mut self, bond: Bond, mark: impl Fn(&'a Listing) -> M) {
        let mut single: HashMap<M, VecDeque<usize>> = HashMap::new();
        for removed in [false, true] {
            for (index, row) in self.stored.iter().enumerate() {
                if row.removed == removed && !self.taken[index] {
                    single.entry(mark(&row.listing)).or_default().push_back(index);
                }
            }
        }
        for (pair, listing) in self.pairs.iter_mut().zip(self.list).filter(|(pair, _)| pair.is_none()) {
            if let Some(index) = single.get_mut(&mark(listing)).and_then(VecDeque::pop_front) {
                *pair = Some((index, bond));
                self.taken[index] = true;
            }
        }
    }

    /// Whether to fetch each row of the list for the sake of its bond. Rows that changed alike and together stand or
    /// fall together, so the ends of such a run suffice. An unchanged run is verified at its end, where a shift of
    /// numbered URLs and titles would show.
    fn to_verify(&self, complete: bool) -> Vec<bool> {
        let mut next_listed = vec![None; self.stored.len()];
        for index in (1..self.stored.len()).rev() {
            next_listed[index - 1] = if self.stored[index].removed { next_listed[index] } else { Some(index) };
        }
        let continues = |at: usize| match (self.pairs[at], self.pairs.get(at + 1)) {
            (Some((index, bond)), Some(Some((next, same)))) => next_listed[index] == Some(*next) && bond == *same,
            (Some((index, Bond::KeyAndTitle)), None) => next_listed[index].is_none() || !complete,
            _ => false,
        };
        let verify = |(at, pair): (usize, &Option<(usize, Bond)>)| match *pair {
            None | Some((_, Bond::Key)) => true,
            Some((index, _)) if self.stored[index].removed => true,
            Some((_, Bond::KeyAndTitle)) => !continues(at),
            Some(_) => !continues(at) || at == 0 || !continues(at - 1),
        };
        self.pairs.iter().enumerate().map(verify).collect()
    }
}

fn without_numbers(title: &str) -> String {
    letters(title)
        .replace(|character: char| character.is_numeric() || "零一二两三四五六七八九十百千".contains(character), "")
}

/// The novel's rows once `list` is applied. A list that is not `complete` removes nothing that it is silent on.
pub(super) fn apply(stored: &[Row], list: &[Listing], complete: bool) -> Vec<Row> {
    let pairs = Pairs::new(stored, list);
    let listed =
        pairs.pairs.iter().zip(list).zip(pairs.to_verify(complete)).map(|((pair, listing), verify)| match *pair {
            Some((index, bond)) => (Some(index), relist(stored[index].clone(), listing, bond, verify)),
            None => (None, Row::new(listing.clone())),
        });
    let keys: HashSet<_> = list.iter().map(|listing| &listing.key).collect();
    let left =
        stored.iter().cloned().enumerate().filter(|(index, _)| !pairs.taken[*index]).filter_map(|(index, row)| {
            let gone = complete || keys.contains(&row.listing.key);
            Some((index, if gone { row.into_removed()? } else { Row { tried: false, ..row } }))
        });
    arrange(listed.collect(), left.collect(), last_serial(stored))
}

fn relist(mut row: Row, listing: &Listing, bond: Bond, verify: bool) -> Row {
    let old = std::mem::replace(&mut row.listing, listing.clone());
    let revised = old.stamp.is_some() && listing.stamp.is_some() && old.stamp != listing.stamp;
    row.guessed |= bond == Bond::Title || row.removed;
    row.due |= verify || revised || row.text_id.is_none();
    row.removed = false;
    // A chapter that both its page and the list call locked is not asked for again until the list changes its word.
    row.tried = row.gap == Some(GapKind::Locked) && listing.locked && row.text_id.is_none() && !revised;
    if row.text_id.is_none() {
        row.title.clone_from(&listing.title);
    }
    if row.changed && old.key != listing.key {
        // What an unfinished sync fetched belongs to the old address.
        (row.changed, row.served_id, row.due) = (false, row.text_id, true);
    }
    row
}
