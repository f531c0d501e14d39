//! What an element's tag, class and id say about its purpose.

use document::Style;

use super::Node;
use super::styles::{self, Sheet};

/// The purposes that an element's names suggest.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// Not shown to the reader.
    pub hidden: bool,
    /// Shown on a click, which makes it no less part of the story.
    pub spoiler: bool,
    /// The site's own: menus, adverts, sidebars, footers, comments.
    pub chrome: bool,
    /// Readers' comments or reviews.
    pub comments: bool,
    /// A note of some kind.
    pub note: bool,
    /// Certainly the author's note.
    pub author_note: bool,
    /// Named like the holder of a text.
    pub content: bool,
    /// Named like a synopsis.
    pub synopsis: bool,
    /// Named like a title.
    pub title: bool,
    /// Named like a paywall or a paid row.
    pub locked: bool,
    /// Named like a footnote.
    pub footnote: bool,
}

/// Calls `each` with the words of a class or id: `chapterNav_top2` gives `chapter`, `nav` and `top`.
pub(super) fn name_words(names: &str, mut each: impl FnMut(&str)) {
    let mut word = String::new();
    // Utility classes (`md:flex`, `w-[3px]`) and states (`has-sidebar`) say nothing of what an element is.
    let says_what = |name: &&str| {
        !name.contains([':', '['])
            && !["has-", "no-", "with-", "tag-", "category-", "text-", "justify-", "align-"]
                .iter()
                .any(|p| name.starts_with(p))
    };
    for name in names.split_ascii_whitespace().filter(says_what) {
        // Generated names are letters and digits at random, and would spell `ad` now and then.
        if name.len() > 7
            && !name.contains(['-', '_'])
            && name.trim_end_matches(char::is_numeric).contains(char::is_numeric)
        {
            continue;
        }
        let mut after_lower = false;
        for byte in name.bytes().chain([b' ']) {
            if !word.is_empty() && (!byte.is_ascii_alphabetic() || after_lower && byte.is_ascii_uppercase()) {
                each(&word);
                word.clear();
            }
            if byte.is_ascii_alphabetic() {
                word.push(char::from(byte.to_ascii_lowercase()));
            }
            after_lower = byte.is_ascii_lowercase();
        }
    }
}

impl Marks {
    pub(super) fn of(node: &Node, sheet: &Sheet) -> Self {
        let mut marks = Self::default();
        match node.tag() {
            "nav" | "footer" | "aside" | "button" | "label" | "dialog" => marks.chrome = true,
            "noscript" | "template" => marks.hidden = true,
            "article" | "main" => marks.content = true,
            "details" => marks.spoiler = true,
            "html" | "body" => return marks,
            _ => {}
        }
        if node.attrs.is_empty() {
            return marks;
        }
        let (class, id) = (node.attr("class"), node.attr("id"));
        let (mut author, mut remark) = (false, false);
        for names in [class, id, node.attr("itemprop"), node.attr("role")] {
            name_words(names, |word| {
                author |= matches!(word, "author" | "authors" | "translator" | "tl" | "writer" | "creator");
                remark |= matches!(word, "note" | "notes" | "say" | "says" | "words" | "thought" | "thoughts");
                marks.add_word(word, node.is_block());
            });
        }
        marks.author_note |= node.is_block() && author && remark;
        marks.note |= marks.author_note;
        marks.chrome = (marks.chrome || marks.comments) && !marks.author_note;
        let style = node.attr("style");
        let toggled = class.contains(":block") || class.contains(":flex") || class.contains("-block");
        marks.hidden |= node.has_attr("hidden")
            || !style.is_empty() && styles::hides(style)
            || sheet.hides(class, id)
            || !toggled && class.split_ascii_whitespace().any(is_hiding_class);
        marks
    }

    fn add_word(&mut self, word: &str, is_block: bool) {
        match word {
            "ad" | "ads" | "adv" | "advert" | "adverts" | "advertisement" | "adsbygoogle" | "adsense" | "adbox"
            | "sponsor" | "sponsored" | "watermark" | "count" => self.chrome = true,
            "spoiler" | "spoilers" | "collapse" | "collapsed" | "collapsible" | "folded" | "accordion" | "toggle" => {
                self.spoiler = true;
            }
            "lock" | "locked" | "vip" | "isvip" | "premium" | "paid" | "paywall" => self.locked = true,
            "title" | "tit" | "subtitle" | "booktitle" | "bookname" | "chaptername" | "headline" => self.title = true,
            "footnote" | "footnotes" => self.footnote = true,
            _ if !is_block => {}
            "comment" | "comments" | "commentlist" | "reviews" | "disqus" | "respond" | "replies" | "impression"
            | "pinglun" => self.comments = true,
            "nav" | "navbar" | "navigation" | "menu" | "dropdown" | "sidebar" | "footer" | "foot" | "copyright"
            | "contentinfo" | "complementary" | "breadcrumb" | "breadcrumbs" | "share" | "sharing" | "sharedaddy"
            | "social" | "related" | "relatedposts" | "recommend" | "recommended" | "recommendations" | "tuijian"
            | "ranking" | "modal" | "popup" | "toolbar" | "settings" | "cookie" | "promo" | "banner" | "donate"
            | "newsletter" | "rating" | "pagination" | "pager" | "btn" | "button" | "buttons" => self.chrome = true,
            "authornote" | "authornotes" | "authorsnote" | "preface" | "foreword" | "afterword" | "maegaki"
            | "atogaki" | "endnotes" | "postscript" => self.author_note = true,
            "note" | "notes" | "announcement" => self.note = true,
            "intro" | "introduction" | "summary" | "synopsis" | "desc" | "description" | "blurb" | "abstract"
            | "jianjie" | "arasuji" | "bookintro" => self.synopsis = true,
            "entry" | "story" | "prose" | "honbun" | "nr" | "chapter" | "episode" => self.content = true,
            _ => self.content |= ["content", "text", "txt", "article", "body"].iter().any(|name| word.contains(name)),
        }
    }
}

fn is_hiding_class(class: &str) -> bool {
    matches!(
        class,
        "hidden" | "hide" | "d-none" | "invisible" | "sr-only" | "visually-hidden" | "screen-reader-text" | "is-hidden"
    ) || class.ends_with("-hide") && !class.contains("scroll")
}

/// The emphasis that an element gives its text.
pub(super) fn emphasis(node: &Node) -> Style {
    let class = node.attr("class");
    if ["emphasisDots", "sesame", "bouten"].iter().any(|name| class.contains(name)) {
        return Style::DOTS;
    }
    styles::emphasis(node.attr("style"))
        | match node.tag() {
            "em" | "i" | "cite" => Style::ITALIC,
            "strong" | "b" => Style::BOLD,
            "u" => Style::UNDERLINE,
            "s" | "strike" | "del" => Style::STRIKE,
            "sup" => Style::SUPERSCRIPT,
            "sub" => Style::SUBSCRIPT,
            _ => Style::PLAIN,
        }
}
