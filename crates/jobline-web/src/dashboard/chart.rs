//! Charts as SVG paths, one unit wide for each slot and 100 high.

use super::history::{SLOTS, Series, Sum};
use crate::format;

pub struct Chart {
    pub title: &'static str,
    pub unit: &'static str,
    /// The CSS class of its paths.
    pub style: &'static str,
    /// One for each series.
    pub paths: Vec<String>,
    /// The labels of the vertical axis, from the top.
    pub scale: [String; 3],
    /// The values in each slot that has any, for a tooltip.
    pub hints: Vec<(usize, String)>,
}

impl Chart {
    /// Counts per minute, stacked.
    pub fn bars(title: &'static str, series: &[Series], minutes_per_slot: i64, count: fn(&Sum) -> i64) -> Self {
        let rate = |sum: &Sum| (count(sum) > 0).then(|| count(sum) as f64 / minutes_per_slot as f64);
        let stacked = |slot: usize| series.iter().filter_map(|series| rate(&series.slots[slot])).sum();
        let (top, mut floors) = (round_up((0..SLOTS).map(stacked).fold(0.0, f64::max)), [100.0; SLOTS]);
        let path = |series: &Series| {
            let bar = |(slot, sum): (usize, &Sum)| {
                let height = 100.0 * rate(sum)? / top;
                floors[slot] -= height;
                Some(format!("M{slot}.12 {:.1}h.76v{height:.1}h-.76z", floors[slot]))
            };
            series.slots.iter().enumerate().filter_map(bar).collect()
        };
        let (paths, hints) = (series.iter().map(path).collect(), hints(series, rate, format::brief));
        Self { title, unit: "per minute", style: "bars", paths, scale: scale(top, format::brief), hints }
    }

    /// Mean times. A line breaks where nothing ran.
    pub fn lines(title: &'static str, series: &[Series], mean: fn(&Sum) -> Option<f64>) -> Self {
        let top = round_up_time(series.iter().flat_map(|series| &series.slots).filter_map(mean).fold(0.0, f64::max));
        let path = |series: &Series| {
            let point = |(slot, sum): (usize, &Sum)| {
                let joined = slot > 0 && mean(&series.slots[slot - 1]).is_some();
                // `h0` makes a lone point visible.
                Some(format!("{}{slot}.5 {:.1}h0", if joined { 'L' } else { 'M' }, 100.0 - 100.0 * mean(sum)? / top))
            };
            series.slots.iter().enumerate().filter_map(point).collect()
        };
        let (paths, hints) = (series.iter().map(path).collect(), hints(series, mean, format::span));
        Self { title, unit: "mean", style: "line", paths, scale: scale(top, format::span), hints }
    }
}

fn hints(series: &[Series], value: impl Fn(&Sum) -> Option<f64>, show: fn(f64) -> String) -> Vec<(usize, String)> {
    let hint = |slot: usize| {
        let line = |series: &Series| Some(format!("{}: {}\n", series.name, show(value(&series.slots[slot])?)));
        (slot, series.iter().filter_map(line).collect::<String>())
    };
    (0..SLOTS).map(hint).filter(|(_, text)| !text.is_empty()).collect()
}

fn scale(top: f64, show: fn(f64) -> String) -> [String; 3] {
    [show(top), show(top / 2.0), "0".into()]
}

/// The next number that halves neatly.
fn round_up(most: f64) -> f64 {
    let power = 10_f64.powf(most.max(1.0).log10().floor());
    [1.0, 2.0, 3.0, 4.0, 6.0, 8.0].map(|step| step * power).into_iter().find(|top| *top >= most).unwrap_or(10.0 * power)
}

fn round_up_time(millis: f64) -> f64 {
    let (size, _) = format::unit(millis);
    size * round_up(millis / size)
}
