//! Drop-down menus that lead to chapters, or to the pages of a list.

use url::Url;

use super::{Pick, pager};
use crate::html::Tree;
use crate::reading::Reading;
use crate::words::{Pattern, pattern};

/// A handler such as `location = '/s/1/' + this.value + '/slug'`.
static BUILT_URL: Pattern = pattern!(r#"['"]([^'"]*[/=][^'"]*)['"] ?\+[^+;]*value ?(?:\+ ?['"]([^'"]*)['"])?"#);

pub struct Choice {
    pub node: usize,
    pub label: String,
    pub url: Url,
    pub is_selected: bool,
}

/// The options that lead somewhere, for each menu that has any.
pub fn menus(tree: &Tree) -> impl Iterator<Item = Vec<Choice>> {
    let choices = |select: usize| {
        let built = BUILT_URL.captures(tree[select].attr("onchange"));
        let options = || tree.span(select).filter(|&node| tree[node].tag() == "option");
        // A menu of ids: the selected one stands in this page's URL, and so shows where the others go.
        let selected = options().find(|&node| tree[node].has_attr("selected")).map(|node| tree[node].attr("value"));
        let around = selected.filter(|id| id.len() > 3).and_then(|id| tree.url.as_str().rsplit_once(id));
        let template = built.as_ref().map(|built| (&built[1], built.get(2).map_or("", |end| end.as_str()))).or(around);
        let choice = |node: usize| {
            let value = Some(tree[node].attr("data-redirect"))
                .filter(|value| !value.is_empty())
                .unwrap_or(tree[node].attr("value"));
            let is_url = value.contains(['/', '?']) || value.contains(".htm");
            let url = match template {
                _ if is_url => tree.resolve(value),
                Some((front, back)) if !value.is_empty() => tree.resolve(&[front, value, back].concat()),
                _ => None,
            };
            Some(Choice { node, label: tree.label(node), url: url?, is_selected: tree[node].has_attr("selected") })
        };
        options().filter_map(choice).collect::<Vec<_>>()
    };
    let selects = (0..tree.nodes.len()).filter(|&node| tree[node].tag() == "select" && !tree[node].in_comments);
    selects.map(choices).filter(|choices| !choices.is_empty())
}

/// The longest menu of chapters.
pub fn chapters(reading: &Reading) -> Vec<Pick> {
    let picks = |choices: Vec<Choice>| {
        choices.into_iter().map(|choice| Pick::new(choice.node, choice.url, choice.label)).collect()
    };
    let of_chapters = |picks: &Vec<Pick>| {
        picks.iter().filter(|pick| pick.is_titled && !pager::is_page_label(&pick.title)).count() * 2 > picks.len()
    };
    menus(&reading.tree).map(picks).filter(of_chapters).max_by_key(Vec::len).unwrap_or_default()
}
