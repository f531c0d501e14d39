//! The little of CSS that decides whether and how text shows.

use std::collections::HashSet;

use document::Style;

/// What a page's own style blocks hide.
#[derive(Default)]
pub struct Sheet {
    /// Selectors of one class or id, with their `.` or `#`.
    hidden: HashSet<String>,
    /// Whether the page brings a font of its own.
    pub has_font: bool,
}

impl Sheet {
    /// Reads top-level rules. Those inside `@media` hold for some screens only, so they hide nothing.
    pub fn read(&mut self, css: &str) {
        self.has_font |= css.contains("@font-face");
        if !["none", "hidden", "-99", ":0", ": 0"].iter().any(|cue| css.contains(cue)) {
            return;
        }
        let (mut depth, mut from, mut selectors) = (0_usize, 0, "");
        for (at, brace) in css.bytes().enumerate().filter(|(_, byte)| matches!(byte, b'{' | b'}')) {
            let before = &css[from..at];
            from = at + 1;
            if brace == b'{' {
                selectors = if depth == 0 { before.rsplit(['/', ';']).next().unwrap_or(before) } else { "" };
                depth += 1;
            } else {
                depth = depth.saturating_sub(1);
                self.add_rule(std::mem::take(&mut selectors), before);
            }
        }
    }

    fn add_rule(&mut self, selectors: &str, declarations: &str) {
        let mut names = selectors.split(',').filter_map(simple_name).peekable();
        if names.peek().is_some() && hides(declarations) {
            self.hidden.extend(names.map(str::to_owned));
        }
    }

    pub fn hides(&self, class: &str, id: &str) -> bool {
        !self.hidden.is_empty()
            && (class.split_ascii_whitespace().any(|class| self.hidden.contains(&format!(".{class}")))
                || !id.is_empty() && self.hidden.contains(&format!("#{id}")))
    }
}

/// The class or id that a selector such as `.a`, `p.a` or `#text .a` ends in, unless it depends on some state.
fn simple_name(selector: &str) -> Option<&str> {
    let mut parts = selector.split([' ', '>', '\n', '\t', '\r']).filter(|part| !part.is_empty());
    let last = parts.next_back()?;
    let plain = |part: &str| part.matches(['.', '#']).count() <= 1 && !part.contains([':', '[', '+', '~']);
    let name = &last[last.find(['.', '#'])?..];
    (plain(last) && parts.clone().count() <= 1 && parts.all(plain)).then_some(name)
}

fn declarations(css: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = css.split(';').filter_map(|declaration| declaration.split_once(':'));
    pairs.map(|(property, value)| (property.trim(), value.split('!').next().unwrap_or(value).trim()))
}

/// Whether these declarations keep an element from the reader's eyes.
pub fn hides(css: &str) -> bool {
    let number =
        |value: &str| value.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%').parse::<f32>().ok();
    let (mut flat, mut clipped) = (false, false);
    declarations(&css.to_ascii_lowercase()).any(|(property, value)| match property {
        "display" => value == "none",
        "visibility" => value == "hidden",
        "opacity" | "font-size" => number(value) == Some(0.0),
        "left" | "top" | "text-indent" | "margin-left" => number(value).is_some_and(|offset| offset <= -999.0),
        "height" | "width" | "max-height" | "overflow" => {
            flat |= number(value).is_some_and(|size| size == 0.0 || size == 1.0 && value.ends_with("px"));
            clipped |= value == "hidden";
            flat && clipped
        }
        _ => false,
    })
}

/// The emphasis that a `style` attribute gives.
pub fn emphasis(css: &str) -> Style {
    declarations(css).fold(Style::PLAIN, |style, declaration| match declaration {
        ("font-style", "italic" | "oblique") => style | Style::ITALIC,
        ("font-weight", "bold" | "bolder" | "600" | "700" | "800" | "900") => style | Style::BOLD,
        ("text-decoration" | "text-decoration-line", "underline") => style | Style::UNDERLINE,
        ("text-decoration" | "text-decoration-line", "line-through") => style | Style::STRIKE,
        ("text-emphasis" | "text-emphasis-style", value) if value != "none" => style | Style::DOTS,
        _ => style,
    })
}

/// Whether a `style` attribute makes line ends in the text count.
pub fn keeps_newlines(css: &str) -> bool {
    declarations(css).any(|(property, value)| property == "white-space" && value.starts_with("pre"))
}
