//! `list`, `show` and `search`.

use anyhow::Result;
use jobline::cli::{table, time};
use library::{Chapter, Hit, Novel, NovelQuery, Order};
use serde::Serialize;

use super::Shelf;

#[derive(clap::Args)]
pub struct List {
    /// Only the novels that are followed
    #[arg(long)]
    followed: bool,
    /// The order
    #[arg(long, default_value = "updated", value_parser = ["updated", "title", "added"], ignore_case = true)]
    sort: String,
    /// The most to list
    #[arg(long, short = 'n')]
    limit: Option<u32>,
}

impl List {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let order: Order = serde_json::from_value(self.sort.to_lowercase().into())?;
        let wanted =
            NovelQuery { followed: self.followed.then_some(true), order, limit: self.limit, ..NovelQuery::default() };
        let none = if self.followed {
            "No novel is followed."
        } else {
            "The library is empty. Fill it with `novelsync add URL`."
        };
        Ok(shelf.output.print(&shelf.library.novels(&wanted).await?.novels, |novels| novel_table(novels, none))?)
    }
}

fn novel_table(novels: &[Novel], if_none: &str) -> String {
    let unless_zero = |number: i64| if number == 0 { String::new() } else { number.to_string() };
    let row = |novel: &Novel| {
        let (author, updated) =
            (novel.author.clone().unwrap_or_default(), novel.updated_at.to_string()[..10].to_owned());
        let (new, gaps) = (unless_zero(novel.new_chapters), unless_zero(novel.gaps));
        [
            novel.id.to_string(),
            novel.title.clone(),
            author,
            novel.chapters.to_string(),
            new,
            gaps,
            updated,
            state(novel),
        ]
    };
    table(["id", "title", "author", "chapters", "new", "gaps", "updated", "state"], novels.iter().map(row), if_none)
}

fn state(novel: &Novel) -> String {
    words([(novel.finished, "finished"), (novel.followed, "followed"), (novel.attention.is_some(), "needs attention")])
}

/// Those that hold.
fn words<'a>(words: impl IntoIterator<Item = (bool, &'a str)>) -> String {
    words.into_iter().filter_map(|(holds, word)| holds.then_some(word)).collect::<Vec<_>>().join(", ")
}

#[derive(clap::Args)]
pub struct Show {
    /// Its id, its URL, or words of its title
    novel: String,
    /// List every chapter, not only those with a gap or a warning
    #[arg(long)]
    chapters: bool,
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    novel: Novel,
    contents: Vec<Chapter>,
}

impl Show {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let novel = shelf.find(&self.novel).await?;
        let shown = Shown { contents: shelf.library.chapters(novel.id).await?, novel };
        Ok(shelf.output.print(&shown, |shown| {
            let listed = shown.contents.iter().filter(|chapter| {
                self.chapters || (!chapter.hidden && (chapter.gap.is_some() || chapter.note.is_some()))
            });
            format!(
                "{}\n{}",
                facts(shown),
                table(["#", "title", "characters", "state", "note"], listed.map(chapter_row), "")
            )
        })?)
    }
}

fn facts(Shown { novel, contents }: &Shown) -> String {
    let counts = [
        (novel.new_chapters as usize, "new"),
        (novel.gaps as usize, "missing"),
        (contents.iter().filter(|chapter| chapter.removed).count(), "removed at the source"),
        (contents.iter().filter(|chapter| chapter.versions > 1).count(), "with other versions"),
        (contents.iter().filter(|chapter| chapter.hidden).count(), "hidden"),
    ];
    let counts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
    let facts = [
        ("Title", Some(novel.title.clone())),
        ("Author", novel.author.clone()),
        ("Id", Some(novel.id.to_string())),
        ("URL", Some(novel.url.clone())),
        ("Language", Some(novel.language.clone())),
        ("Chapters", Some([novel.chapters.to_string()].into_iter().chain(counts).collect())),
        ("State", Some(state(novel)).filter(|state| !state.is_empty())),
        ("Attention", novel.attention.clone()),
        ("Updated", Some(time(novel.updated_at.0))),
        ("Checked", novel.checked_at.map(|at| time(at.0))),
        ("Next check", novel.next_check_at.map(|at| time(at.0))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<12}{}\n", value?))).collect()
}

fn chapter_row(chapter: &Chapter) -> [String; 5] {
    let versions = format!("{} versions", chapter.versions);
    let gap = chapter.gap.map(|gap| (true, gap.as_str()));
    let marks = [
        (chapter.is_new, "new"),
        (chapter.removed, "removed"),
        (chapter.hidden, "hidden"),
        (chapter.versions > 1, &versions),
    ];
    let (state, note) = (words(gap.into_iter().chain(marks)), chapter.note.clone().unwrap_or_default());
    [chapter.position.to_string(), chapter.title.clone(), chapter.characters.to_string(), state, note]
}

#[derive(clap::Args)]
pub struct Search {
    /// What must all occur; for a phrase, put it in quotation marks, as in '"salt road"'
    #[arg(required = true)]
    words: Vec<String>,
    /// Search only this novel's text
    #[arg(long)]
    novel: Option<String>,
    /// The most novels, and the most chapters, to list
    #[arg(long, short = 'n', default_value_t = 20)]
    limit: u32,
}

impl Search {
    pub(super) async fn run(self, shelf: Shelf<'_>) -> Result<()> {
        let only = shelf.find_all(self.novel.as_slice()).await?.pop().map(|novel| novel.id);
        let found = shelf.library.search(&self.words.join(" "), only, self.limit).await?;
        let line = |hit: &Hit| {
            let Hit { novel_id, novel_title, position, chapter_title, excerpt, .. } = hit;
            format!("{novel_title} (id {novel_id}), #{position} {chapter_title}\n  {excerpt}\n")
        };
        Ok(shelf.output.print(&found, |found| {
            let parts = [novel_table(&found.novels, ""), found.chapters.iter().map(line).collect()];
            Some(parts.join("\n").trim_start().to_owned())
                .filter(|text| !text.is_empty())
                .unwrap_or("Nothing was found.".into())
        })?)
    }
}
