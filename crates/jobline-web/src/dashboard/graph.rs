//! Laying out a workflow from left to right: each job one column after the last of its parents.

use std::collections::{BTreeMap, BTreeSet};

use jobline::{JobId, State, StepInfo};
use unicode_width::UnicodeWidthChar;

pub const BOX_WIDTH: i32 = 148;
pub const BOX_HEIGHT: i32 = 50;
const COLUMN_WIDTH: i32 = BOX_WIDTH + 52;
const GAP: i32 = 14;
/// In widths of a Latin letter.
const LABEL_WIDTH: usize = 16;

pub struct Graph {
    pub width: i32,
    pub height: i32,
    pub boxes: Vec<Labelled>,
    /// SVG paths, each with whether it ends at a job.
    pub edges: Vec<(String, bool)>,
}

pub struct Labelled {
    pub id: JobId,
    pub x: i32,
    pub y: i32,
    pub label: String,
    pub state: State,
}

/// A job in its own column. In a later column, the lane on which its edges pass between the boxes there.
type Place = (i32, JobId);

impl Graph {
    /// `steps` are all of a workflow's, groups included.
    pub fn of(steps: &[StepInfo]) -> Self {
        let jobs = || steps.iter().filter(|step| step.kind.is_some());
        let parents: BTreeMap<_, _> = jobs().map(|job| (job.id, parents(job, steps))).collect();
        let columns = columns(&parents);
        let mut sources = BTreeMap::<Place, BTreeSet<JobId>>::new();
        for (job, parents) in &parents {
            sources.insert((columns[job], *job), parents.clone());
            for parent in parents {
                sources.extend((columns[parent] + 1..columns[job]).map(|column| ((column, *parent), [*parent].into())));
            }
        }
        let is_job = |(column, job): Place| columns[&job] == column;
        let middles = middles(&sources, |place| GAP + if is_job(place) { BOX_HEIGHT } else { 0 });
        let reach = middles.values().map(|middle| middle.abs()).max().unwrap_or(0) + BOX_HEIGHT / 2 + 1;

        let edge = |to: Place, from: JobId| {
            let (x, start, end) = (to.0 * COLUMN_WIDTH, reach + middles[&(to.0 - 1, from)], reach + middles[&to]);
            let (left, last) = (x + BOX_WIDTH - COLUMN_WIDTH, if is_job(to) { x } else { x + BOX_WIDTH });
            (format!("M{left} {start}C{0} {start} {0} {end} {1} {end}H{last}", left + 22, x - 8), is_job(to))
        };
        let labelled = |job: &StepInfo| {
            let (column, label) = (columns[&job.id], job.name.as_ref().or(job.kind.as_ref()));
            let y = reach + middles[&(column, job.id)] - BOX_HEIGHT / 2;
            Labelled {
                id: job.id,
                x: column * COLUMN_WIDTH,
                y,
                label: fit(label.map_or("", |text| text)),
                state: job.state,
            }
        };
        Self {
            width: columns.values().max().unwrap_or(&0) * COLUMN_WIDTH + BOX_WIDTH + 2,
            height: 2 * reach,
            boxes: jobs().map(labelled).collect(),
            edges: sources.iter().flat_map(|(to, from)| from.iter().map(|from| edge(*to, *from))).collect(),
        }
    }
}

/// The jobs that a step waits for. One that starts its group waits for what the group waits for.
fn parents(step: &StepInfo, steps: &[StepInfo]) -> BTreeSet<JobId> {
    let find = |id: &JobId| steps.iter().find(|step| step.id == *id);
    match step.group.as_ref().and_then(find) {
        Some(group) if step.after.is_empty() => parents(group, steps),
        _ => step.after.iter().filter_map(find).flat_map(|parent| last_jobs(parent, steps)).collect(),
    }
}

/// A job itself, or the jobs with which a group ends.
fn last_jobs(step: &StepInfo, steps: &[StepInfo]) -> Vec<JobId> {
    if step.kind.is_some() {
        return vec![step.id];
    }
    let members = || steps.iter().filter(|member| member.group == Some(step.id));
    let last = members().filter(|member| !members().any(|other| other.after.contains(&member.id)));
    last.flat_map(|member| last_jobs(member, steps)).collect()
}

fn columns(parents: &BTreeMap<JobId, BTreeSet<JobId>>) -> BTreeMap<JobId, i32> {
    let mut columns: BTreeMap<_, _> = parents.keys().map(|job| (*job, 0)).collect();
    // One pass is not enough: a callback comes before the members that were added to its group later.
    for _ in 0..parents.len() {
        let before = columns.clone();
        for (job, parents) in parents {
            columns.insert(*job, parents.iter().map(|parent| columns[parent] + 1).max().unwrap_or(0));
        }
        if columns == before {
            break;
        }
    }
    columns
}

/// Centres each column on 0, in the order of what leads to its places, so that few edges cross.
fn middles(sources: &BTreeMap<Place, BTreeSet<JobId>>, height: impl Fn(Place) -> i32) -> BTreeMap<Place, i32> {
    let (mut middles, mut places) = (BTreeMap::new(), Vec::from_iter(sources.keys().copied()));
    for column in places.chunk_by_mut(|a, b| a.0 == b.0) {
        column.sort_by_cached_key(|place| {
            let sum: i32 = sources[place].iter().map(|from| middles[&(place.0 - 1, *from)]).sum();
            sum / sources[place].len().max(1) as i32
        });
        let mut top = -column.iter().map(|place| height(*place)).sum::<i32>() / 2;
        for place in column {
            middles.insert(*place, top + height(*place) / 2);
            top += height(*place);
        }
    }
    middles
}

fn fit(label: &str) -> String {
    let mut width = 0;
    let overflow = label.char_indices().find(|(_, letter)| {
        width += letter.width().unwrap_or(0);
        width > LABEL_WIDTH
    });
    overflow.map_or_else(|| label.into(), |(end, _)| format!("{}…", &label[..end]))
}
