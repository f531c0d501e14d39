//! The markup of a book's pages.

use crate::{Book, paragraphs};

/// A family of markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A modern site: `ul` and `p`. Its list pages have only a link to the next.
    Article,
    /// An old one: `dl`, and text split by `br`. A `select` names every list page.
    Breaks,
    /// A table of chapters, a paragraph per line with an id, and numbered list pages.
    Table,
}

impl Book {
    pub(crate) fn list_page(&self, page: usize) -> String {
        let words = |choices| self.language.pick(choices);
        let mut order: Vec<_> = (1..=self.chapters.len()).collect();
        let latest: String = order.iter().rev().take(self.latest).map(|position| self.row(*position)).collect();
        if self.newest_first {
            order.reverse();
        }
        let (mut rows, mut volume) = (String::new(), &None);
        for &position in order.chunks(self.per_page).nth(page - 1).unwrap_or_default() {
            let own = &self.chapters[position - 1].volume;
            if let Some(name) = own.as_ref().filter(|_| own != volume) {
                rows += &self.heading(name);
            }
            volume = own;
            rows += &self.row(position);
        }
        let section = |name, rows: &str| match self.layout {
            _ if rows.is_empty() => String::new(),
            Layout::Article => format!("<section><h2>{name}</h2><ul>{rows}</ul></section>"),
            Layout::Breaks => format!("<div class=\"box\"><h2>{name}</h2><dl>{rows}</dl></div>"),
            Layout::Table => format!("<div><h2>{name}</h2><table>{rows}</table></div>"),
        };
        let status =
            if self.finished { ["Completed", "完结", "完結済"] } else { ["Ongoing", "连载中", "連載中"] };
        let body = format!(
            "<h1>{}</h1><p class=\"author\">{}{}</p><p>{}{}</p><div class=\"summary\">{}</div>{}{}{}",
            escape(&self.title),
            words(["Author: ", "作者：", "作者："]),
            escape(&self.author),
            words(["Status: ", "状态：", "状態："]),
            words(status),
            paragraphs(self.language, 0, 1).concat(),
            section(words(["Latest chapters", "最新章节", "最新話"]), &latest),
            section(words(["Table of contents", "章节目录", "目次"]), &rows),
            self.pager(page),
        );
        self.frame(&self.title, &body)
    }

    pub(crate) fn chapter_page(&self, position: usize) -> String {
        let chapter = &self.chapters[position - 1];
        let lines = chapter.paragraphs.iter().map(|line| escape(line)).zip(1..);
        let text: String = match self.layout {
            Layout::Article => lines.map(|(line, _)| format!("<p>{line}</p>\n")).collect(),
            Layout::Breaks => lines.map(|(line, _)| format!("&nbsp;&nbsp;&nbsp;&nbsp;{line}<br /><br />\n")).collect(),
            Layout::Table => lines.map(|(line, number)| format!("<p id=\"L{number}\">{line}</p>\n")).collect(),
        };
        let neighbour = |position, label| match (1..=self.chapters.len()).contains(&position) {
            true => link(&self.chapter_path(position), self.language.pick(label)),
            false => String::new(),
        };
        let body = format!(
            "<p>{}</p><h1>{}</h1><div class=\"words\">{text}</div><div class=\"turn\">{} {} {}</div>",
            link(&self.path, &self.title),
            escape(&chapter.title),
            neighbour(position - 1, ["Previous chapter", "上一章", "前へ"]),
            link(&self.path, self.language.pick(["Table of contents", "目录", "目次"])),
            neighbour(position + 1, ["Next chapter", "下一章", "次へ"]),
        );
        self.frame(&format!("{} - {}", chapter.title, self.title), &body)
    }

    fn row(&self, position: usize) -> String {
        let chapter = &self.chapters[position - 1];
        let link = link(&self.chapter_path(position), &chapter.title);
        let date = chapter.date.as_ref().map(|date| format!(" <time>{date}</time>")).unwrap_or_default();
        match self.layout {
            Layout::Article => format!("<li>{link}{date}</li>\n"),
            Layout::Breaks => format!("<dd>{link}{date}</dd>\n"),
            Layout::Table => format!("<tr><td>{link}</td><td>{date}</td></tr>\n"),
        }
    }

    fn heading(&self, volume: &str) -> String {
        let volume = escape(volume);
        match self.layout {
            Layout::Article => format!("</ul><h3>{volume}</h3><ul>"),
            Layout::Breaks => format!("<dt>{volume}</dt>"),
            Layout::Table => format!("<tr><th colspan=\"2\">{volume}</th></tr>"),
        }
    }

    fn pager(&self, page: usize) -> String {
        let pages = 1..=self.list_pages();
        let option = |n| {
            let selected = if n == page { " selected" } else { "" };
            format!("<option value=\"{}\"{selected}>{n}</option>", self.list_path(n))
        };
        let number = |n: usize| if n == page { format!("{n} ") } else { link(&self.list_path(n), &n.to_string()) };
        let others = match self.layout {
            _ if self.list_pages() == 1 => return String::new(),
            Layout::Article => String::new(),
            Layout::Breaks => format!("<select>{}</select>", pages.map(option).collect::<String>()),
            Layout::Table => pages.map(number).collect(),
        };
        let label = self.language.pick(["Next page", "下一页", "次へ"]);
        let next = (page < self.list_pages()).then(|| link(&self.list_path(page + 1), label));
        format!("<div class=\"pager\">{others} {}</div>", next.unwrap_or_default())
    }

    fn frame(&self, title: &str, body: &str) -> String {
        let menu = self.language.pick([
            ["Home", "Ranking", "Search"],
            ["首页", "排行榜", "搜索"],
            ["トップ", "ランキング", "検索"],
        ]);
        let menu: String = ["/", "/top", "/find"].iter().zip(menu).map(|(path, label)| link(path, label)).collect();
        format!(
            "<!DOCTYPE html><html lang=\"{}\"><head><meta charset=\"utf-8\"><title>{}</title></head>\n\
             <body><nav>{menu}</nav>\n<main>{body}</main>\n<footer>{}</footer></body></html>",
            self.language.pick(["en", "zh", "ja"]),
            escape(title),
            self.language.pick(["A made-up site.", "虚构的网站。", "架空のサイトです。"]),
        )
    }
}

fn link(path: &str, label: &str) -> String {
    format!("<a href=\"{path}\">{}</a>", escape(label))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
