//! Whether a list runs forwards or backwards.

use super::Pick;
use crate::ChapterLink;

/// Steps up minus steps down, and how many steps there are.
fn votes<T: Ord>(values: impl Iterator<Item = T>) -> (isize, isize) {
    let (mut balance, mut steps, mut last) = (0, 0, None);
    for value in values {
        let step = last.as_ref().map_or(0, |last| value.cmp(last) as isize);
        (balance, steps, last) = (balance + step, steps + step.abs(), Some(value));
    }
    (balance, steps)
}

/// Positive if the picks run forwards, negative if backwards, 0 if nothing tells. The numbers in titles decide where
/// there are enough of them, else those in URLs, which must agree more clearly.
pub fn trend(picks: &[Pick]) -> isize {
    let (balance, steps) = votes(picks.iter().filter_map(|pick| pick.number));
    if steps * 4 >= picks.len() as isize && balance.abs() * 3 > steps {
        return balance;
    }
    let (balance, steps) = votes(picks.iter().map(|pick| numbers_in(&pick.key)));
    if balance.abs() * 2 > steps { balance } else { 0 }
}

fn numbers_in(text: &str) -> Vec<u128> {
    crate::numbers::digit_runs(text).filter_map(|run| run.parse().ok()).collect()
}

/// As [`trend`], and where that cannot tell, by the rows' dates.
pub fn is_newest_first(picks: &[Pick], chapters: &[ChapterLink]) -> bool {
    let dates = chapters
        .iter()
        .filter_map(|chapter| Some(numbers_in(chapter.stamp.as_ref()?)).filter(|date| date.first() > Some(&1900)));
    match trend(picks) {
        0 => matches!(votes(dates), (balance, steps) if -balance * 2 > steps),
        balance => balance < 0,
    }
}
