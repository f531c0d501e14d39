//! The site's own words among the story's.
//!
//! A watermark is a stock phrase, or a pitch together with a mention of a site. Either of those two alone also
//! occurs in stories and in authors' remarks.

use std::borrow::Cow;

use crate::address;
use crate::reading::Reading;
use crate::rules::Regexp;
use crate::words::{Pattern, fold, is_speech, key, pattern};

/// A longer line is judged a sentence at a time.
const SHORT_LINE: usize = 360;

static STOCK: Pattern = pattern!(
    "一秒[记記]住|[请請][记記]住本[书書站]|本章[节節]?未完|[点點][击擊]下一[页頁]|最新[网網]址|[请請]收藏本站|首[发發]域名",
    "快捷[键鍵] ?[:：]|[温溫]馨提示[:：] ?(?:按|方向)|ctrl ?\\+ ?d|章[节節][错錯][误誤].{0,8}[举舉报報]|把[网網]址[发發][给給]",
    "手[机機](?:版|用[户戶]|端).{0,24}(?:[阅閱][读讀]|[浏瀏][览覽])|[无無][弹彈]窗|添加到?桌[面麵]",
    "^[(（]?本章完[)）]?$|^(?:正文|chapter text|[广廣]告|広告|スポンサー(?:ド)?リンク)$",
    "^[-—– ]*(?:advertisements?|sponsored(?: content| links?)?|ads? by .{1,20}|chapter end|report chapter|loading\\.*|share this:|like this:)[-—– ]*$",
    "all rights reserved|^copyright ?(?:©|\\(c\\))|source of this content|if you find any errors|arrow keys|keyboard keys",
);

static PITCH: Pattern = pattern!(
    "最新章[节節]|[请請][记記]住|更新最快|最快更新|首[发發]|[阅閱][读讀]|收藏|本文[来來]自|最新最全|免[费費]|小[说說]|[转轉][载載]",
    "無断転載|この(?:作品|小説)",
    "chapters?|novels?|this (?:content|story|tale|translation|book|narrative)|read(?:ing)? (?:it|this|more|the latest|latest|first|free|only|at|on)",
);

static SITE: Pattern = pattern!(
    "本站|域名|小[说說][网網]|[笔筆]趣[阁閣]|当サイト",
    "[a-z0-9](?:\\.|．|。| ?[(\\[]dot[)\\]] ?)(?:com|net|org|cc|co|info|me|io|la|tw|cn|xyz|top|vip|site|club)(?:$|[^a-z])",
    "(?:this|our) (?:web)?site|stolen from|without (?:the author's )?(?:permission|consent).{0,40}report",
);

/// Where authors ask for support in their own words.
static AUTHORS_OWN: Pattern = pattern!("patreon|ko-fi|paypal|discord|twitter|pixiv");

/// A bracketed notice that a site appends to the story's last sentence.
static APPENDED: Pattern = pattern!(
    "[(（【](?:本章完|本章未完[^)）】]{0,40}|未完待[续續][^)）】]{0,80}|[内內]容加[载載]失[败敗][^)）】]{0,40})[)）】]",
);

/// Whether a line talks about reading, as sites do.
pub fn is_pitch(text: &str) -> bool {
    PITCH.is_match(text) || SITE.is_match(text)
}

pub struct Watermarks<'a> {
    /// The label that names the site.
    name: &'a str,
    /// That label and what follows it in the host, in letters only, to see through `ex//ample[.]com`.
    domain: String,
    page_title: &'a str,
    ruled: &'a [Regexp],
}

impl<'a> Watermarks<'a> {
    pub fn of(reading: &'a Reading) -> Self {
        let url = &reading.tree.url;
        let (name, host) = (address::site_name(url), url.host_str().unwrap_or_default());
        let domain = key(&host[host.rfind(name).unwrap_or(0)..]);
        Self { name, domain, page_title: &reading.tree.title, ruled: &reading.rule.chapter.remove_text }
    }

    /// The text without watermarks; empty if it is one.
    pub fn scrub<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut text = Cow::Borrowed(text);
        let appended = text.ends_with([')', '）', '】']).then_some(&*APPENDED);
        for pattern in self.ruled.iter().map(|pattern| &**pattern).chain(appended) {
            if let Cow::Owned(rest) = pattern.replace_all(&text, "") {
                text = Cow::Owned(rest);
            }
        }
        if self.is_watermark(&text) {
            let sentences = || text.split_inclusive(['。', '！', '？', '”', '」']);
            let opens_as_site = sentences().next().is_some_and(|first| STOCK.is_match(first) || is_pitch(first));
            text = match opens_as_site && text.len() <= SHORT_LINE && !is_speech(&text) {
                true => Cow::Borrowed(""),
                false => sentences()
                    .filter(|part| part.len() > SHORT_LINE || is_speech(part) || !self.is_watermark(part))
                    .collect(),
            };
        }
        self.without_own_address(&text).map_or(text, Cow::Owned)
    }

    fn is_watermark(&self, text: &str) -> bool {
        let names_a_site = || {
            let folded: String = text.chars().map(fold).collect();
            SITE.is_match(&folded) || self.domain.len() > 6 && key(&folded).contains(&self.domain)
        };
        STOCK.is_match(text) || PITCH.is_match(text) && names_a_site() && !AUTHORS_OWN.is_match(text)
    }

    /// Cuts the site's address, and its name before it, out of a Chinese or Japanese sentence.
    fn without_own_address(&self, text: &str) -> Option<String> {
        if self.name.len() < 4
            || !text.contains(['.', '．'])
            || text.len() < text.chars().count() * 5 / 4 && text.len() > 60
        {
            return None;
        }
        let (starts, folded): (Vec<usize>, String) =
            text.char_indices().map(|(at, c)| (at, Some(fold(c)).filter(char::is_ascii).unwrap_or('\0'))).unzip();
        let found = folded.find(&format!("{}.", self.name))?;
        let in_address = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '/' | ':');
        let start = folded[..found].trim_end_matches(in_address).len();
        let end = folded.len() - folded[found..].trim_start_matches(in_address).len();
        let before = text[..starts[start]].trim_end();
        let brand = before
            .char_indices()
            .rev()
            .take(8)
            .skip(1)
            .map(|(at, _)| at)
            .filter(|&at| self.page_title.contains(&before[at..]));
        let after = &text[starts.get(end).copied().unwrap_or(text.len())..];
        Some([&before[..brand.last().unwrap_or(before.len())], after.trim_start()].concat())
    }
}
