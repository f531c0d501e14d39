//! The links of a page, and what their labels say they are for.

use std::sync::LazyLock;

use regex::RegexSet;
use url::Url;

use crate::html::Tree;
use crate::words::{Pattern, key, pattern};
use crate::{address, numbers};

/// What a link is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    NextChapter,
    NextPage,
    /// Next, without saying of what.
    Next,
    PreviousChapter,
    Previous,
    /// The first page of a pager.
    First,
    /// The last page of a pager.
    Last,
    /// The table of contents.
    Index,
    /// All of the table of contents, as opposed to the part shown.
    FullIndex,
    /// The book's own page.
    Book,
    /// The first chapter, as a button.
    Start,
    /// Some other control.
    Control,
}

impl Role {
    pub fn is_next(self) -> bool {
        matches!(self, Self::NextChapter | Self::NextPage | Self::Next)
    }

    /// Whether such links stand around a chapter's text.
    pub fn is_navigation(self) -> bool {
        self.is_next() || matches!(self, Self::PreviousChapter | Self::Previous | Self::Index | Self::Book)
    }
}

/// An `a` element, a button, or anything else that leads somewhere on a click.
pub struct Link {
    pub node: usize,
    pub label: String,
    pub role: Option<Role>,
}

impl Link {
    /// Where it leads, if that is a web address.
    pub fn url(&self, tree: &Tree) -> Option<Url> {
        target(tree, self.node)
    }

    /// Where it leads, if that is another page of the same site.
    pub fn local_url(&self, tree: &Tree) -> Option<Url> {
        self.url(tree).filter(|url| address::same_site(url, &tree.url) && !address::same_page(url, &tree.url))
    }
}

static SCRIPTED: Pattern =
    pattern!(r#"(?:location(?:\.href)? ?= ?|(?:open|assign|replace)\()['"]([^'"]+)['"] ?(?:$|[;,)])"#);

/// Where a click on an element leads.
pub fn target(tree: &Tree, index: usize) -> Option<Url> {
    let node = &tree[index];
    let scripted = |name| tree.resolve(SCRIPTED.captures(node.attr(name))?.get(1)?.as_str());
    let written = ["href", "data-href"].iter().find_map(|name| tree.resolve(node.attr(name)));
    written.or_else(|| scripted("onclick")).or_else(|| scripted("href"))
}

pub fn links(tree: &Tree) -> Vec<Link> {
    let clickable = |&index: &usize| {
        let node = &tree[index];
        let leads = matches!(node.tag(), "a" | "button")
            || node.has_attr("data-href")
            || node.attr("onclick").contains("location");
        leads && !node.aside
    };
    let link = |node| {
        let label = tree.label(node);
        Link { role: role(tree, node, &label), node, label }
    };
    (0..tree.nodes.len()).filter(clickable).map(link).collect()
}

fn role(tree: &Tree, index: usize, label: &str) -> Option<Role> {
    let node = &tree[index];
    if let Some(role) = role_of_label(label) {
        return Some(role);
    }
    let rel = node.attr("rel");
    let bare = !label.chars().any(char::is_alphanumeric);
    if !bare && rel.is_empty() {
        return None;
    }
    // An icon: its purpose is in a tooltip or a name, its own or its parent's.
    let around = || tree.span(index).take(4).chain([node.parent]).map(|index| &tree[index]);
    let tooltips = around().flat_map(|node| ["aria-label", "title", "alt"].map(|name| node.attr(name)));
    let named = |words: &[&str]| bare && around().any(|node| node.is_named(words));
    match tooltips.filter(|_| bare).find_map(role_of_label) {
        Some(role) => Some(role),
        None if rel.contains("next") || named(&["next"]) => Some(Role::Next),
        None if rel.contains("prev") || named(&["prev", "previous"]) => Some(Role::Previous),
        None if named(&["last"]) => Some(Role::Last),
        None => match label {
            ">" | "›" | "»" | "→" | "＞" | "▶" | ">>" => Some(Role::Next),
            "<" | "‹" | "«" | "←" | "＜" | "◀" | "<<" => Some(Role::Previous),
            _ => None,
        },
    }
}

/// Whole labels, as [`key`] spells them.
const LABELS: [(Role, &[&str]); 12] = [
    (
        Role::NextChapter,
        &["^(?:next(?:chapter|chap|episode|part)|下一?[章节節篇回话話]|[后後]一[章节節篇]|次の?(?:話|章|エピソード))"],
    ),
    (Role::NextPage, &["^(?:nextpage|(?:[点點][击擊])?下一?[页頁]|[后後]一?[页頁]|次の?(?:ページ|頁)|次の[0-9]+件)"]),
    (Role::Next, &["^(?:next|次へ?|つぎへ|続き|older(?:posts|entries|chapters)?|continue)$"]),
    (
        Role::PreviousChapter,
        &[
            "^(?:(?:prev|previous)(?:chapter|chap|episode|part)|上一?[章节節篇回话話]|前一[章节節篇]|前の?(?:話|章|エピソード))",
        ],
    ),
    (
        Role::Previous,
        &[
            "^(?:prev|previous|back|前へ?|(?:prev|previous)page|newer(?:posts|entries|chapters)?)$",
            "^(?:上一?[页頁]|前の?(?:ページ|頁))",
        ],
    ),
    (Role::First, &["^(?:first|firstpage|最初へ?|第一[页頁])$"]),
    (Role::Last, &["^(?:last|lastpage|最後へ?|[尾末][页頁]|最[后後]一?[页頁])$"]),
    (
        Role::FullIndex,
        &[
            "(?:全部|完整|更多|所有)(?:章[节節]|目[录錄])(?:列表|目[录錄])?$",
            "^(?:(?:view|see|show|load)?(?:all|more)[0-9]*(?:chapters|episodes)|(?:view|see)?full(?:chapterlist|tableofcontents|index))$",
            "^(?:全話(?:一覧|を見る)|すべての(?:話|エピソード)を(?:見る|表示))$",
        ],
    ),
    (
        Role::Index,
        &[
            "^.{0,30}(?:目[录錄]|章[节節]列表)$",
            "^(?:返?回[书書]目|目次(?:へ|に戻る|へ戻る|を見る)?|もくじ|(?:エピソード|話)一覧)$",
            "^(?:backto|view)?(?:toc|tableofcontents?|contents|(?:chapter|fiction|story)?index|chapters?(?:list)?|catalog(?:ue)?|episodes|episodelist)$",
        ],
    ),
    (
        Role::Book,
        &[
            "^(?:(?:返?回)?[书書][页頁]|[书書]籍(?:介[绍紹]|[详詳]情)|(?:作品|小説)(?:トップ|top)(?:へ|ページ)?|(?:fiction|novel|series|story|project|main)(?:page|info))$",
        ],
    ),
    (
        Role::Start,
        &[
            "^(?:(?:[开開]始|立即|[点點][击擊]|在[线線]|免[费費]|[马馬]上|[从從][头頭])(?:[阅閱試试][读讀]))$",
            "^(?:(?:最初|はじめ|初め|第?[1一]話)から読む|第?[1一]話を読む|読む|読み始める)$",
            "^(?:read|readnow|(?:start|begin)(?:reading)?(?:now|here)?|(?:read|start)(?:fromthe)?(?:first|beginning)(?:chapter)?|firstchapter)$",
        ],
    ),
    (
        Role::Control,
        &[
            "^(?:read(?:last|latest)(?:chapter)?|(?:last|latest)chapter|continuereading|readmore|reply|[0-9]*comments?|download.{0,8}|home|login|edit|share)$",
            "^(?:加入[书書][架签籤簽]|.{0,12}txt.{0,4}下[载載]|首[页頁]|[正倒]序|最新話を読む|感想.{0,3})$",
        ],
    ),
];

/// What a control with this label does.
pub fn role_of_label(label: &str) -> Option<Role> {
    static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(LABELS.iter().map(|(_, patterns)| patterns.join("|"))).expect("the patterns are valid")
    });
    if label.is_empty() || label.len() > 120 {
        return None;
    }
    let key = key(label);
    let role = LABELS[ANY.is_match(&key).then(|| ANY.matches(&key).iter().next()).flatten()?].0;
    // "第三章 目录" is a chapter.
    (!matches!(role, Role::Index | Role::FullIndex) || !numbers::is_chapter_title(label)).then_some(role)
}
