//! Checking a DAG and sorting it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use petgraph::graph::{DiGraph, NodeIndex};

use super::Dependency;
use crate::bounds::check_key;
use crate::{Error, Result};

/// A step and its distinct parents, as positions in the list that was sorted.
pub(super) struct Sorted {
    pub index: usize,
    pub parents: Vec<usize>,
}

/// Puts parents before their children, and otherwise keeps the order given.
pub(super) fn sort(steps: &[Dependency]) -> Result<Vec<Sorted>> {
    let mut parents = parents(steps)?;
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = steps.iter().map(|_| graph.add_node(())).collect();
    for (child, parents) in parents.iter().enumerate() {
        graph.extend_with_edges(parents.iter().map(|parent| (nodes[*parent], nodes[child])));
    }
    let mut unsorted: Vec<_> = parents.iter().map(Vec::len).collect();
    let mut free: BinaryHeap<_> = (0..steps.len()).filter(|step| unsorted[*step] == 0).map(Reverse).collect();
    let mut sorted = Vec::with_capacity(steps.len());
    while let Some(Reverse(index)) = free.pop() {
        sorted.push(Sorted { index, parents: std::mem::take(&mut parents[index]) });
        for child in graph.neighbors(nodes[index]).map(NodeIndex::index) {
            unsorted[child] -= 1;
            free.extend((unsorted[child] == 0).then_some(Reverse(child)));
        }
    }
    if sorted.len() < steps.len() {
        return Err(cycle(&graph, steps));
    }
    Ok(sorted)
}

fn parents(steps: &[Dependency]) -> Result<Vec<Vec<usize>>> {
    let mut positions = HashMap::new();
    for (index, step) in steps.iter().enumerate() {
        step.after.iter().chain([&step.name]).try_for_each(|name| check_key("a step's id", name))?;
        if positions.insert(&step.name, index).is_some() {
            return Err(Error::Invalid(format!("two steps have the id {:?}", step.name)));
        }
    }
    let of = |step: &Dependency| {
        let unknown = |parent| Error::Invalid(format!("step {:?} comes after {parent:?}, which is no step", step.name));
        let found = step.after.iter().map(|parent| positions.get(parent).copied().ok_or_else(|| unknown(parent)));
        let mut parents = found.collect::<Result<Vec<_>>>()?;
        parents.sort_unstable();
        parents.dedup();
        Ok(parents)
    };
    steps.iter().map(of).collect()
}

fn cycle(graph: &DiGraph<(), ()>, steps: &[Dependency]) -> Error {
    const NAMED: usize = 50;
    let is_cycle = |part: &Vec<NodeIndex>| part.len() > 1 || graph.contains_edge(part[0], part[0]);
    let mut cycle = petgraph::algo::kosaraju_scc(graph).into_iter().find(is_cycle).unwrap_or_default();
    cycle.sort();
    let names: Vec<_> = cycle.iter().take(NAMED).map(|step| format!("{:?}", steps[step.index()].name)).collect();
    let more = if cycle.len() > NAMED { ", and more" } else { "" };
    Error::Invalid(format!("these steps form a cycle: {}{more}", names.join(", ")))
}
