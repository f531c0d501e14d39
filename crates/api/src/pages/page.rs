//! What every template is given: the reader's language.

use std::convert::Infallible;

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::ACCEPT_LANGUAGE;
use axum::http::request::Parts;
use axum::response::Html;
use jobline_web::Problem;
use library::{GapKind, Time};

use crate::Answer;
use crate::auth::cookies;

#[derive(Clone, Copy)]
pub struct Page {
    chinese: bool,
}

impl Page {
    /// By the language switch, or else by the first of the browser's languages that we have.
    pub fn of(headers: &HeaderMap) -> Self {
        let accepted = headers.get(ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let wishes = cookies(headers, "novelsync_language").chain(accepted.split(','));
        let mut codes = wishes.filter_map(|tag| Some(tag.trim().split(['-', ';']).next()?.to_ascii_lowercase()));
        Self { chinese: codes.find(|code| code == "en" || code == "zh").is_some_and(|code| code == "zh") }
    }

    /// Each phrase stands beside its translation, so that neither can be missing or change alone.
    pub fn say<T>(&self, english: T, chinese: T) -> T {
        if self.chinese { chinese } else { english }
    }

    pub fn gap(&self, kind: &GapKind) -> &'static str {
        match kind {
            GapKind::Failed => self.say("failed", "下载失败"),
            GapKind::Pending => self.say("to come", "待下载"),
            GapKind::Missing => self.say("missing", "页面缺失"),
            GapKind::Locked => self.say("locked", "付费章节"),
            GapKind::Placeholder => self.say("no text yet", "暂无正文"),
            GapKind::Blocked => self.say("blocked", "访问受阻"),
            GapKind::Protected => self.say("protected", "文字加密"),
        }
    }

    /// The day, in UTC.
    pub fn date(&self, time: &Time) -> String {
        time.timestamp().strftime(self.say("%-d %b %Y", "%Y年%-m月%-d日")).to_string()
    }

    /// As in "1 chapter" and "2 chapters".
    pub fn count(&self, number: &i64, noun: &str, chinese: &str) -> String {
        self.say(format!("{number} {noun}{}", if *number == 1 { "" } else { "s" }), format!("{number} {chinese}"))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Page {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::of(&parts.headers))
    }
}

pub fn show(template: impl Template) -> Answer<Html<String>> {
    Ok(Html(template.render().map_err(Problem::from)?))
}
