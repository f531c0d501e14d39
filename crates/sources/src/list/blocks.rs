//! Tells the list itself from its echoes: "latest chapters" blocks, "start reading" buttons and sidebars.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Pick, gaps, order, rows};
use crate::html::Tree;
use crate::reading::Reading;
use crate::words::{Pattern, pattern};

/// A block of latest chapters is no longer than this.
const LATEST_AT_MOST: usize = 30;

static LATEST: Pattern = pattern!(
    "最新|最近更新|新着|最[后後]更新",
    "(?:latest|newest|recent|new|last) ?(?:[0-9]+ )?(?:chapters?|releases?|updates?|posts?|episodes?)|^latest",
);

pub struct MainList {
    /// In page order, once each.
    pub picks: Vec<Pick>,
    pub only_latest: bool,
    /// The titles of latest chapters that the list lacks.
    pub unlisted: Vec<String>,
}

/// Links in a row, in the same kind of place, with no heading between them.
struct Block {
    picks: Range<usize>,
    path: u64,
    is_latest: bool,
    is_dropped: bool,
}

pub fn main_list(reading: &Reading, mut picks: Vec<Pick>, is_ruled: bool) -> MainList {
    // A row may link its chapter twice, by its title and by its date.
    picks.dedup_by(|later, earlier| {
        let same_row = later.key == earlier.key
            && (later.title != earlier.title || later.node - earlier.node < 4)
            && reading.line_at(later.node) - reading.line_at(earlier.node) <= 2;
        let is_twin = same_row && reading.tree.span(reading.tree.common_ancestor(earlier.node, later.node)).len() < 60;
        if is_twin && later.is_titled && !earlier.is_titled {
            std::mem::swap(later, earlier);
        }
        is_twin
    });
    let mut blocks = split(reading, &picks);
    drop_echoes(&reading.tree, &picks, &mut blocks);
    let only_latest = blocks.iter().all(|block| block.is_dropped || block.is_latest) && order::trend(&picks) <= 0;
    drop_outsiders(reading, &picks, &mut blocks, is_ruled);

    let kept = blocks.iter().filter(|block| !block.is_dropped).flat_map(|block| block.picks.clone());
    let mut seen = HashSet::new();
    let kept: Vec<usize> = kept.filter(|&at| seen.insert(&picks[at].key)).collect();
    let latest =
        blocks.iter().filter(|block| block.is_dropped && block.is_latest).flat_map(|block| &picks[block.picks.clone()]);
    let unlisted = latest
        .filter(|pick| !seen.contains(&pick.key) && reading.tree[pick.node].chrome == 0)
        .map(|pick| pick.title.clone())
        .collect();
    let mut kept = kept.into_iter().peekable();
    let picks = picks.into_iter().enumerate().filter_map(|(at, pick)| kept.next_if_eq(&at).map(|_| pick)).collect();
    MainList { picks, only_latest, unlisted }
}

fn split(reading: &Reading, picks: &[Pick]) -> Vec<Block> {
    let tree = &reading.tree;
    let holder = |pick: &Pick| tree[tree[tree[pick.node].block].parent].kind();
    let mut blocks: Vec<Block> = Vec::new();
    let turn = unmarked_latest(tree, picks);
    for (at, pick) in picks.iter().enumerate() {
        let (path, line) = (rows::path(tree, pick.node), reading.line_at(pick.node));
        let after = at.checked_sub(1).map_or(0, |previous| reading.line_at(tree[picks[previous].node].end));
        let before = reading.lines[after.min(line)..line].iter().rev().take(3).filter(|line| !line.text.is_empty());
        let heading = before.clone().find(|line| {
            gaps::is_heading(tree, line) || !line.is_links() && line.text.len() < 120 && LATEST.is_match(&line.text)
        });
        match blocks.last_mut() {
            Some(block)
                if block.path == path
                    && heading.is_none()
                    && holder(&picks[at - 1]) == holder(pick)
                    && Some(at) != turn =>
            {
                block.picks.end = at + 1;
            }
            _ => {
                let own_line =
                    reading.lines.get(line).and_then(|line| line.text.split_once(&pick.title)).map(|parts| parts.0);
                let caption =
                    heading.filter(|line| tree[tree[line.start()].block].tag() != "h1").map(|line| &*line.text);
                let is_named = tree
                    .ancestry(pick.node)
                    .take(5)
                    .any(|node| tree[node].is_named(&["latest", "lastest", "newest", "recent"]));
                let is_latest = is_named
                    || own_line.into_iter().chain(caption).any(|text| LATEST.is_match(text))
                    || at == 0 && turn.is_some();
                blocks.push(Block { picks: at..at + 1, path, is_latest, is_dropped: false });
            }
        }
    }
    // "X 最新章节列表" also heads whole lists, which are long, or which the next block carries on.
    for block in &mut blocks {
        let own = block.picks.clone();
        let last_number = picks[own.clone()].iter().rev().find_map(|pick| pick.number);
        let next_number = picks[own.end..].iter().take(3).find_map(|pick| pick.number);
        let carried_on = own.len() > 1
            && last_number.zip(next_number).is_some_and(|(last, next)| {
                last.abs_diff(next) == 1 && picks[own.clone()].iter().all(|pick| pick.number != Some(next))
            });
        block.is_latest &= own.len() <= LATEST_AT_MOST && !carried_on;
    }
    blocks
}

/// Where the list proper starts, if it opens with latest chapters that nothing marks: 30, 29, 28, 1, 2, ...
fn unmarked_latest(tree: &Tree, picks: &[Pick]) -> Option<usize> {
    let top = picks.len().min(LATEST_AT_MOST + 1);
    let holder = |pick: &Pick| tree[tree[pick.node].block].parent;
    let is_repeated = |&at: &usize| {
        picks[at + 1..].iter().any(|later| later.key == picks[at].key && holder(later) == holder(&picks[at]))
    };
    let repeated = (0..top).take_while(is_repeated).count();
    if (1..=LATEST_AT_MOST).contains(&repeated) {
        return Some(repeated);
    }
    let steps = |at: usize| picks[at - 1].number.zip(picks[at].number);
    let turn = (1..top).find(|&at| steps(at).is_none_or(|(before, number)| before.abs_diff(number) != 1))?;
    let highest = picks[turn..].iter().filter_map(|pick| pick.number).max()?;
    (turn > 1 && order::trend(&picks[turn..]) > 0 && picks[..turn].iter().all(|pick| pick.number > Some(highest)))
        .then_some(turn)
}

/// Drops blocks whose every link is also elsewhere, the likeliest echoes first.
fn drop_echoes(tree: &Tree, picks: &[Pick], blocks: &mut [Block]) {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    picks.iter().for_each(|pick| *counts.entry(&pick.key).or_default() += 1);
    if counts.len() == picks.len() {
        return;
    }
    let longest = blocks.iter().map(|block| &picks[block.picks.clone()]).max_by_key(|own| own.len());
    let overall = longest.map_or(0, order::trend).signum();
    let usual = rows::commonest(blocks.iter().flat_map(|block| block.picks.clone().map(|_| block.path)));
    let mut by_suspicion: Vec<&mut Block> = blocks.iter_mut().collect();
    by_suspicion.sort_by_cached_key(|block| {
        let own = &picks[block.picks.clone()];
        (
            !block.is_latest,
            tree[own[0].node].chrome == 0,
            Some(block.path) == usual,
            order::trend(own) * overall >= 0,
            own.len(),
        )
    });
    for block in by_suspicion {
        let own = &picks[block.picks.clone()];
        let distinct: HashSet<&str> = own.iter().map(|pick| &*pick.key).collect();
        block.is_dropped = distinct.len() == own.len() && own.iter().all(|pick| counts[&*pick.key] > 1);
        if block.is_dropped {
            own.iter().for_each(|pick| *counts.entry(&pick.key).or_default() -= 1);
        }
    }
}

/// Drops latest chapters that the list lacks, and links that stand apart from it.
fn drop_outsiders(reading: &Reading, picks: &[Pick], blocks: &mut [Block], is_ruled: bool) {
    let tree = &reading.tree;
    let is_chrome = |block: &Block| tree[picks[block.picks.start].node].chrome > 0;
    let mut sizes: HashMap<(u64, bool), usize> = HashMap::new();
    let weight = |block: &Block| block.picks.len() * if block.is_latest || is_chrome(block) { 1 } else { 10 };
    blocks
        .iter()
        .filter(|block| !block.is_dropped)
        .for_each(|block| *sizes.entry((block.path, is_chrome(block))).or_default() += weight(block));
    let live = blocks.iter().filter(|block| !block.is_dropped);
    let Some(main) = live.clone().max_by_key(|block| (sizes[&(block.path, is_chrome(block))], weight(block))) else {
        return;
    };
    let (path, in_chrome, main_is_latest) = (main.path, is_chrome(main), main.is_latest);
    let alike: Vec<&Block> = live.filter(|block| block.path == path && is_chrome(block) == in_chrome).collect();
    let (first, last) = (&picks[alike[0].picks.start], &picks[alike[alike.len() - 1].picks.end - 1]);
    let list = tree.common_ancestor(tree[first.node].block, last.node);
    let around = tree.span(tree[list].parent);
    let folder = |pick: &Pick| {
        pick.key
            .rsplit_once('/')
            .map(|parts| parts.0.to_owned())
            .filter(|folder| folder.contains(char::is_numeric) || folder.contains('-'))
    };
    let (main_folder, highest) = (folder(first), picks[main.picks.clone()].iter().filter_map(|pick| pick.number).max());
    let (main_start, rises) = (main.picks.start, order::trend(&picks[main.picks.clone()]) > 0);
    for block in blocks.iter_mut().filter(|block| !block.is_dropped) {
        let own = &picks[block.picks.clone()];
        let ahead_of_itself = rises
            && block.picks.start < main_start
            && own.len() <= LATEST_AT_MOST
            && block.path != path
            && own.iter().all(|pick| pick.number > highest);
        block.is_latest |= ahead_of_itself;
        let is_near = around.contains(&own[0].node)
            && (own.len() > 2
                || own[0].is_titled
                || tree.span(list).contains(&own[0].node)
                || folder(&own[0]) == main_folder);
        let belongs =
            block.path == path || is_near || own.len() > 2 && main_folder.is_some() && folder(&own[0]) == main_folder;
        block.is_dropped = block.is_latest && !main_is_latest
            || !is_ruled && (!belongs || is_chrome(block) && !in_chrome && !tree.span(list).contains(&own[0].node));
    }
}
