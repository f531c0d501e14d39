//! A list that a rule finds in a page's JSON.

use std::collections::{HashMap, HashSet};

use crate::ChapterLink;
use crate::html::collapse;
use crate::reading::Reading;
use crate::rules::{JsonList, Place};

pub fn chapters(reading: &Reading, rule: &JsonList) -> Vec<ChapterLink> {
    let context = &reading.context;
    let volumes = rule.volumes.as_ref().map(|path| context.find(path)).unwrap_or_default();
    let name = |volume: Place| volume.text_at(rule.volume_title.as_deref()?).map(|name| collapse(&name));
    let chapter = |row: Place, volume: Option<String>| {
        Some(ChapterLink {
            title: collapse(&row.text_at(&rule.title)?),
            url: reading.tree.resolve(&context.fill(&rule.url, Some(row))?)?,
            volume,
            stamp: rule.date.as_ref().and_then(|path| row.text_at(path)),
            locked: false,
        })
    };
    let mut chapters: Vec<ChapterLink> = if rule.volumes.is_some() && rule.volume_id.is_none() {
        let rows = volumes.iter().flat_map(|&volume| volume.find(&rule.rows).into_iter().map(move |row| (row, volume)));
        rows.take(crate::MAX_NODES).filter_map(|(row, volume)| chapter(row, name(volume))).collect()
    } else {
        let names: HashMap<String, String> =
            volumes.iter().filter_map(|&volume| volume.text_at("id").zip(name(volume))).collect();
        let volume_of = |row: Place| names.get(&row.text_at(rule.volume_id.as_ref()?)?).cloned();
        context.find(&rule.rows).into_iter().filter_map(|row| chapter(row, volume_of(row))).collect()
    };
    let mut seen = HashSet::new();
    chapters.retain(|chapter| seen.insert(chapter.url.clone()));
    chapters
}
