//! The *link family* heuristic: a book's chapters have URLs of one shape, and that family of links looks more like
//! chapters than any other on the page.

use std::collections::{HashMap, HashSet};

use url::Url;

use super::{Pick, rows, selects};
use crate::links::{Link, Role};
use crate::numbers::digit_runs;
use crate::reading::Reading;
use crate::words::{Pattern, pattern};
use crate::{address, numbers};

/// What sites name the element around a list.
const CONTENTS: [&str; 8] = ["toc", "contents", "chapters", "chapterlist", "episodes", "catalog", "mulu", "mokuji"];

static CHAPTER_WORD: Pattern = pattern!("chap|episode|/read/|/ch[-_/]?[0-9]");
static PAGE_WORD: Pattern =
    pattern!("^(?:index|catalog(?:ue)?|list|chapters|toc|contents|table-of-contents|navigate|page)(?:[-_]?[0-9]+)?$");
static ELSEWHERE: Pattern = pattern!(
    r"[/?&](?:tags?|genres?|category|categories|authors?|users?|profile|members?|search|sort|rank(?:ing)?|reviews?|comments?|feed|label|share)(?:$|[/=.?])",
    r"\.(?:jpe?g|png|gif|webp|zip|rar|epub|pdf|mobi|txt|apk|xml|rss)$",
    r"^/(?:19|20)[0-9]{2}(?:/[0-9]{2}){0,2}$",
);

/// The parts of a book's URL that tell it from the site's other books.
struct Tokens(Vec<String>);

impl Tokens {
    fn of(book: &Url) -> Self {
        let values = book.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let values = values.filter(|(key, _)| !matches!(*key, "page" | "tab" | "sort")).map(|(_, value)| value);
        let is_name = |part: &&str| !part.is_empty() && !PAGE_WORD.is_match(part);
        let parts: Vec<&str> = address::stem(book).split('/').chain(values).filter(is_name).collect();
        let runs = parts.iter().flat_map(|part| digit_runs(part));
        let number = runs.rev().max_by_key(|run| run.len()).filter(|run| run.len() > 2 || parts.contains(run));
        // The last part names the book, unless it is a plain word, such as a tab's name, after the book's id.
        let slug = parts
            .last()
            .filter(|part| part.contains(['-', '_', '%']) || number.is_none() || part.contains(char::is_numeric));
        Self(number.into_iter().chain(slug.copied()).map(str::to_ascii_lowercase).collect())
    }

    /// Whether the part holds a token, and not as a piece of a longer word or number.
    fn are_in(&self, part: &str) -> bool {
        self.0.iter().any(|token| {
            let joins = |c: char| {
                if token.starts_with(char::is_numeric) { c.is_ascii_digit() } else { c.is_ascii_alphanumeric() }
            };
            part.match_indices(token.as_str())
                .any(|(at, _)| !part[..at].ends_with(joins) && !part[at + token.len()..].starts_with(joins))
        })
    }

    /// The URL with its words kept, `B` for what names this book, and `*` for the rest.
    fn shape(&self, key: &str) -> String {
        let key = key.to_ascii_lowercase();
        let (path, query) = key.split_once('?').unwrap_or((&key, ""));
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut shape = String::new();
        for folder in folders.split('/') {
            let is_word = folder.len() <= 12 && folder.bytes().all(|byte| byte.is_ascii_lowercase());
            shape.extend([
                if self.are_in(folder) {
                    "B"
                } else if is_word {
                    folder
                } else {
                    "*"
                },
                "/",
            ]);
        }
        let extension = name
            .rsplit_once('.')
            .map(|parts| parts.1)
            .filter(|end| end.len() < 6 && end.bytes().all(|byte| byte.is_ascii_lowercase()));
        let is_script = !query.is_empty() && extension.is_some();
        shape.extend([
            if is_script {
                name
            } else if !shape.contains('B') && self.are_in(name) {
                "B"
            } else {
                "*"
            },
            extension.unwrap_or_default(),
        ]);
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            shape.extend(["&", name, if !shape.contains('B') && self.are_in(value) { "B" } else { "" }]);
        }
        shape
    }
}

/// Whether a URL has the book's id or slug in it.
pub fn names_book(book: &Url, url: &Url) -> bool {
    let tokens = Tokens::of(book);
    tokens.0.is_empty() || tokens.are_in(&address::page_key(url).to_ascii_lowercase())
}

#[derive(Default)]
struct Family {
    score: f32,
    members: usize,
    /// Members that are titled like chapters, or numbered under this book's URL.
    evident: usize,
}

/// The links of the best family and those that share its rows, in page order, and whether they are surely chapters.
pub fn best(reading: &Reading, book: &Url) -> (Vec<Pick>, bool) {
    let (tree, tokens) = (&reading.tree, Tokens::of(book));
    let mut candidates: Vec<(Pick, Option<Role>)> =
        reading.links.iter().filter_map(|link| Some((candidate(reading, link, book)?, link.role))).collect();
    let linked = candidates.iter().filter(|(pick, _)| pick.is_titled).count();
    candidates.extend(
        Some(selects::chapters(reading))
            .filter(|options| options.len() > linked)
            .into_iter()
            .flatten()
            .map(|pick| (pick, None)),
    );
    candidates.sort_by_key(|(pick, _)| pick.node);
    let shapes: Vec<String> = candidates.iter().map(|(pick, _)| tokens.shape(&pick.key)).collect();

    let mut families: HashMap<&str, Family> = HashMap::new();
    let mut counted = HashSet::new();
    let book_key = address::page_key(book);
    let book_numbers: Vec<&str> = digit_runs(&book_key).collect();
    for ((pick, role), shape) in candidates.iter().zip(&shapes) {
        if role.is_some() || !counted.insert((&pick.key, pick.is_titled)) {
            continue;
        }
        let node = &tree[pick.node];
        let of_book = shape.contains('B') && address::same_site(&pick.url, book);
        let has_own_number = digit_runs(&pick.key).nth(book_numbers.len()).is_some()
            || digit_runs(&pick.key).any(|run| !book_numbers.contains(&run));
        let has_word = CHAPTER_WORD.is_match(&pick.key);
        let is_in_contents = || {
            tree.ancestry(pick.node).take(5).any(|node| tree[node].is_named(&CONTENTS) && tree[node].tag() != "body")
        };
        let weight = match (pick.is_titled, of_book) {
            (true, true) => 30.0,
            _ if ELSEWHERE.is_match(&pick.key) => 0.0,
            (true, false) => 6.0,
            (false, true) if has_own_number || has_word => 8.0,
            (false, _) if has_word => 3.0,
            (false, _) if is_in_contents() => 3.0,
            (false, true) => 0.6,
            (false, false) if !address::same_site(&pick.url, book) => 0.0,
            (false, false) if tree.ancestry(pick.node).take(5).any(|node| tree[node].marks.content) => 0.5,
            (false, false) => 0.1,
        };
        let family = families.entry(shape).or_default();
        family.score += if node.chrome > 0 { weight * 0.3 } else { weight };
        family.members += 1;
        family.evident += usize::from(weight >= 3.0);
    }
    let best = families.iter().max_by(|one, other| one.1.score.total_cmp(&other.1.score).then(one.0.cmp(other.0)));
    let Some((&shape, family)) =
        best.filter(|(_, family)| family.score >= 2.0 && (family.evident > 0 || family.members >= 3))
    else {
        return (Vec::new(), false);
    };
    let is_member: Vec<bool> =
        candidates.iter().zip(&shapes).map(|((_, role), own)| own == shape && role.is_none()).collect();
    let kept = with_row_mates(reading, &candidates, &is_member, |at| shapes[at] == shape);
    let picks = candidates.into_iter().zip(kept).filter_map(|((pick, _), kept)| kept.then_some(pick));
    (picks.collect(), family.evident * 4 >= family.members)
}

fn candidate(reading: &Reading, link: &Link, book: &Url) -> Option<Pick> {
    let tree = &reading.tree;
    if link.label.is_empty() || tree[link.node].in_comments {
        return None;
    }
    let pick = Pick::new(link.node, link.url(tree)?, rows::title(tree, link.node, &link.label));
    let is_here = address::same_page(&pick.url, &tree.url) || address::same_page(&pick.url, book);
    let is_own_row =
        pick.is_titled && !tree[link.node].attr("href").contains('#') && !tree.title.starts_with(&pick.title);
    let turns_page = || {
        super::pager::is_page_label(&link.label)
            && address::sibling_page(&tree.url, &pick.url)
                .is_some_and(|(_, paged)| paged.explicit || super::pager::is_in_pager(tree, link.node))
    };
    (pick.key != "/" && (!is_here || is_own_row) && !turns_page()).then_some(pick)
}

/// A list may mix shapes: a site changed its permalinks, or sells some chapters elsewhere. And a chapter may be
/// titled "Home". Such links are known by standing in the same kind of row as the family's.
fn with_row_mates(
    reading: &Reading,
    candidates: &[(Pick, Option<Role>)],
    is_member: &[bool],
    has_shape: impl Fn(usize) -> bool,
) -> Vec<bool> {
    let tree = &reading.tree;
    let place = |pick: &Pick| (rows::path(tree, pick.node), tree[pick.node].kind());
    let members = || candidates.iter().zip(is_member).filter(|(_, is_member)| **is_member).map(|((pick, _), _)| pick);
    let Some(usual) = rows::commonest(members().map(place)) else { return is_member.to_vec() };
    let in_place: Vec<&Pick> = members().filter(|pick| place(pick) == usual).collect();
    let (first, last) = (in_place[0], in_place[in_place.len() - 1]);
    let list = tree.span(tree.common_ancestor(tree[tree[first.node].block].parent, last.node));
    let taken: HashSet<usize> = members().map(|pick| reading.line_at(pick.node)).collect();
    let rows_with_member: HashSet<usize> = members().map(|pick| tree[pick.node].block).collect();
    let is_mate = |at: usize| {
        let (pick, role) = &candidates[at];
        let between = (first.node..last.node).contains(&pick.node);
        let block = tree[pick.node].block;
        let is_item = matches!(tree[block].tag(), "li" | "dd") && !rows_with_member.contains(&block);
        let fits = match role {
            Some(role) => {
                has_shape(at) && (between || is_item) && !matches!(role, Role::NextPage | Role::Index | Role::FullIndex)
            }
            None if pick.is_titled => {
                pick.title.parse::<u32>().is_err() && !numbers::is_volume_title(&pick.title)
                    || pick.number.is_some() && between
            }
            None => {
                (between || is_item)
                    && address::same_site(&pick.url, &first.url)
                    && pick.key.matches('/').count() == first.key.matches('/').count()
                    && !ELSEWHERE.is_match(&pick.key)
                    && !numbers::is_volume_title(&pick.title)
            }
        };
        fits && list.contains(&pick.node) && place(pick) == usual && !taken.contains(&reading.line_at(pick.node))
    };
    (0..candidates.len()).map(|at| is_member[at] || is_mate(at)).collect()
}
