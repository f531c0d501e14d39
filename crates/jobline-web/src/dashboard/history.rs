//! The queue's statistics, summed for the charts and the table under them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jobline::Stats;

/// Bars or points in a chart.
pub const SLOTS: usize = 60;
/// With colours of their own. The rest are summed.
const NAMED_SERIES: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub done: i64,
    pub retried: i64,
    pub failed: i64,
    wait_ms: i64,
    run_us: i64,
}

impl Sum {
    fn add(&mut self, stats: &Stats) {
        self.done += stats.done;
        self.retried += stats.retried;
        self.failed += stats.failed;
        self.wait_ms += stats.wait_ms;
        self.run_us += stats.run_us;
    }

    fn attempts(&self) -> i64 {
        self.done + self.retried + self.failed
    }

    /// The mean in milliseconds, if anything ran.
    pub fn wait(&self) -> Option<f64> {
        (self.attempts() > 0).then(|| self.wait_ms as f64 / self.attempts() as f64)
    }

    /// The mean in milliseconds, if anything ran.
    pub fn run(&self) -> Option<f64> {
        (self.attempts() > 0).then(|| self.run_us as f64 / 1e3 / self.attempts() as f64)
    }
}

/// One queue or kind over time, oldest first.
pub struct Series {
    pub name: String,
    pub slots: [Sum; SLOTS],
}

pub fn totals<'a, K: Ord>(stats: &'a [Stats], key: impl Fn(&'a Stats) -> K) -> BTreeMap<K, Sum> {
    let mut totals = BTreeMap::<K, Sum>::new();
    stats.iter().for_each(|stats| totals.entry(key(stats)).or_default().add(stats));
    totals
}

/// The busiest by name, so that colours stay put between refreshes, and then all others as one.
pub fn series(stats: &[Stats], name: fn(&Stats) -> &str, now: i64, minutes_per_slot: i64) -> Vec<Series> {
    let mut busiest = Vec::from_iter(totals(stats, name));
    busiest.sort_by_key(|(_, sum)| Reverse(sum.attempts()));
    let mut names: Vec<_> = busiest.iter().take(NAMED_SERIES).map(|(name, _)| *name).collect();
    names.sort_unstable();
    names.extend((busiest.len() > NAMED_SERIES).then_some("all others"));

    let empty = |name: &&str| Series { name: (*name).into(), slots: [Sum::default(); SLOTS] };
    let mut series: Vec<_> = names.iter().map(empty).collect();
    for stats in stats {
        let age = ((now - stats.minute).max(0) / 60_000 / minutes_per_slot) as usize;
        let index = names.iter().position(|known| *known == name(stats)).unwrap_or(NAMED_SERIES);
        series[index].slots[(SLOTS - 1).saturating_sub(age)].add(stats);
    }
    series
}
