//! Pages that are not what was asked for, whatever their status: throttles, bot checks, logins, errors, paywalls.
//!
//! Stories use these words too. So a phrase counts only on a page with little text, or right where the text ends,
//! and never in speech.

use crate::html::{Line, Node};
use crate::links::Role;
use crate::story::Found;
use crate::words::{Pattern, excerpt, is_speech, pattern};
use crate::{Problem, ProblemKind};

/// A notice is no longer than this many bytes.
const NOTICE: usize = 700;
/// A notice in the place of a text has no more lines than this.
const NOTICE_LINES: usize = 4;
/// A teaser is no longer than this many bytes.
const TEASER: usize = 2500;

static THROTTLED: Pattern = pattern!(
    "(?:[访訪][问問]|[请請]求|操作|刷新)(?:速度|[频頻]率)?(?:太|[过過][于於]?)(?:[频頻]繁|快|高|多)",
    "(?:^|429.{0,3}|you.{0,24}|error.{0,3})too many requests|rate.?limit|(?:requests?|reading|browsing|going|pages) too (?:fast|quickly|frequent)|slow down.{0,40}(?:request|try again)",
    "アクセスが集中|アクセス(?:が|数が)?(?:多すぎ|過多)|リクエストが多|時間を[おあ空置][いけ]て",
);
static CHALLENGE: Pattern = pattern!(
    "^just a moment(?:\\.\\.\\.|…)?$|^attention required|checking (?:your browser|if the site)|(?:verify|verifying|confirm|prove) (?:that )?you(?: are|'re) (?:a |not a )?(?:human|robot|bot)",
    "enable javascript and cookies|captcha|ddos.(?:protection|guard)|are you a (?:robot|human)",
    "人[机機][验驗][证證]|安全[验驗][证證]|[输輸]入[验驗][证證][码碼]|正在[检檢验驗][查测測证證].{0,6}[浏瀏][览覽]器|ロボットでは(?:ない|ありません)",
);
static LOGIN: Pattern = pattern!(
    "(?:log|sign) ?in (?:is required|required|to (?:read|view|continue|access|see))|(?:must|need to) (?:be )?(?:log|sign)(?:ged|ed)? ?in to (?:read|view|continue|access|see)",
    "^please (?:log|sign) ?in[.!]?$|only available to registered|password.protected|members only",
    "[请請]先?登[录錄入陆]|登[录錄入][后後].{0,6}(?:[阅閱][读讀]|查看)|ログインが必要|(?:読む|閲覧する)には.{0,8}ログイン",
);
static AGE_GATE: Pattern =
    pattern!("adult content|are you (?:over |at least )?18|年齢確認|18歳以上ですか|年[满滿] ?18");
static LOCKED: Pattern = pattern!(
    "(?:unlock|buy|purchase) (?:this|the full|the rest of this) (?:chapter|episode)|^unlock (?:chapter|now|for|with)|this (?:chapter|episode|content|post) is (?:locked|for (?:paid|premium|subscribers|patrons|members)|(?:only )?available (?:only )?(?:to|for))",
    "(?:subscribe|pay|upgrade|unlock|become a (?:patron|member)|coins?).{0,40} to (?:(?:continue|keep) reading|read (?:on|the rest|the full|this chapter)|unlock (?:this|it))|^(?:locked|premium|vip) (?:chapter|content)|this is a (?:premium|paid|locked|vip) chapter",
    "(?:[订訂][阅閱]|[购購][买買]|解[锁鎖])(?:本章|全文|[后後].{0,6}[阅閱][读讀])|本章.{0,4}(?:vip|付[费費]|收[费費]|已[锁鎖])|^(?:vip|付[费費])章[节節]|[试試][读讀](?:已)?[结結]束",
    "続きを読むには|(?:有料|会員限定|サポーター限定)(?:の)?(?:エピソード|話|コンテンツ|記事|会員)|この続きは.{0,12}(?:購入|有料|会員)",
);
static ERROR: Pattern = pattern!(
    "^(?:error )?(?:40[034]|50[0234])(?:$| error| not found| forbidden| bad| service| internal| gateway| [-–|])|^(?:error|not found|forbidden)[.!]?$",
    "(?:page|chapter|file|story|fiction|novel)(?: you .{0,30})? (?:was |is |could |can)?(?:not (?:be )?found|does not exist|doesn't exist|has been (?:deleted|removed))",
    "internal server error|service (?:temporarily )?unavailable|bad gateway|database (?:error|connection)|an error (?:has )?occurred|(?:under|down for) maintenance|access denied|^(?:oops.{0,3})?something went wrong",
    "(?:章[节節]|[页頁]面|文章|小[说說])(?:不存在|已[删刪]除|未找到)|出[现現][错錯][误誤]|系[统統](?:[错錯][误誤]|[维維][护護]|繁忙)|服[务務]器(?:[错錯][误誤]|繁忙)",
    "エラーが発生|ページが見つかりません|メンテナンス中",
);
static PLACEHOLDER: Pattern = pattern!(
    "^[^a-z]*(?:coming soon|to be (?:added|released|posted)|tba|placeholder)|(?:chapter|content|translation|text|episode).{0,40}(?:coming soon|not (?:yet )?(?:available|released|ready|published)|will be (?:available|released|posted|added|up)|being (?:translated|edited|updated))|check back (?:soon|later)",
    "正在手打|手打中|[内內]容(?:更新|[获獲]取|加[载載])中|正在(?:更新|[转轉][码碼]|[审審]核)|敬[请請]期待|稍[后後](?:更新|再[来來]|刷新)|防[盗盜]章[节節]|[暂暫][无無][内內]容|即[将將](?:更新|上[线線])",
    "準備中|近日(?:公開|更新)|公開予定|執筆中",
);
static TRUNCATED: Pattern = pattern!("[内內]容加[载載]失[败敗]", "(?:content|chapter) failed to load");

/// A login that is asked for one of these keeps no one from the text.
static ABOUT_EXTRAS: Pattern = pattern!("comment|review|bookmark|[评評][论論価]|[书書][签籤架]|感想|ブックマーク");

/// What stands in the way of any kind of page.
pub fn refusal(found: &Found) -> Option<Problem> {
    if found.size() > NOTICE {
        return None;
    }
    let (reading, tree) = (found.reading, &found.reading.tree);
    // A chapter in its usual place is judged by its own words. Any other page is judged by all of them.
    let in_place =
        found.story.is_vouched && reading.links.iter().any(|link| link.role.is_some_and(Role::is_navigation));
    if in_place && found.story.lines.len() > NOTICE_LINES {
        return None;
    }
    let others = reading.lines.iter().filter(|line| !in_place && !line.is_links() && reading.is_matter(line));
    let title = (!in_place).then_some(&*tree.title);
    let texts: Vec<&str> = found.texts().chain(others.take(200).map(|line| &*line.text)).chain(title).collect();
    let says = |pattern: &Pattern| saying(texts.iter().copied(), pattern);
    let scope = tree.span(if in_place { found.story.container } else { 0 });
    let has = |test: &dyn Fn(&Node) -> bool, what: &str| {
        let in_header = |index| {
            tree.ancestry(index).any(|node| tree[node].tag() == "header" || tree[node].is_named(&["header", "top"]))
        };
        let shows = |index: usize| {
            test(&tree[index]) && tree[index].hidden == 0 && !tree[index].in_comments && !in_header(index)
        };
        (found.size() < NOTICE / 2 && scope.clone().any(shows)).then(|| what.to_owned())
    };
    let check = || has(&|node| node.is_named(&["captcha", "recaptcha", "turnstile", "challenge"]), "a challenge form");
    let password = || has(&|node| node.attr("type") == "password" && node.chrome == 0, "a password form");
    let problem = |kind, what: &'static str| move |sign: String| Problem::new(kind, format!("{what} ({sign})"));
    (says(&THROTTLED).map(problem(ProblemKind::Throttled, "the site says that requests come too fast")))
        .or_else(|| {
            says(&CHALLENGE)
                .or_else(check)
                .map(problem(ProblemKind::Challenge, "the site shows a bot check, which is not bypassed"))
        })
        .or_else(|| {
            says(&AGE_GATE).map(problem(
                ProblemKind::AgeGate,
                "the site asks for an age confirmation, which its rule gives only if you set `sync.confirm_age`",
            ))
        })
        .or_else(|| says(&LOCKED).map(locked))
        .or_else(|| says(&ERROR).map(problem(ProblemKind::ErrorPage, "the site shows an error page")))
        .or_else(|| {
            says(&LOGIN).or_else(password).map(problem(
                ProblemKind::Login,
                "the site asks for a login; you can configure your own cookies for its host",
            ))
        })
}

fn saying<'a>(mut texts: impl Iterator<Item = &'a str>, pattern: &Pattern) -> Option<String> {
    texts
        .find(|text| text.len() < 400 && !is_speech(text) && pattern.is_match(text) && !ABOUT_EXTRAS.is_match(text))
        .map(excerpt)
}

fn locked(sign: String) -> Problem {
    Problem::new(ProblemKind::Locked, format!("the chapter is locked ({sign})"))
}

/// What stands in the way of a chapter's text. `listed_as_locked` is the mark on its row.
pub fn withheld(found: &Found, is_empty: bool, listed_as_locked: bool) -> Option<Problem> {
    let (reading, size) = (found.reading, found.size());
    let last = found.story.lines.last().copied().unwrap_or_else(|| reading.line_at(found.story.container));
    let ending = reading.lines.iter().take(last + 8).skip(last.saturating_sub(2));
    let ending =
        ending.filter(|line| reading.tree[line.start()].hidden == 0 && !reading.tree[line.start()].in_comments);
    let buttons = || reading.links_in(reading.start_of(last)..reading.start_of(last + 8)).map(|link| &*link.label);
    let texts = || ending.clone().map(|line| &*line.text).chain(buttons());
    let ruled = reading.rule.chapter.locked.as_ref().filter(|selector| !reading.tree.select(selector).is_empty());
    let marked = || {
        let walled = |line: &Line| {
            reading
                .tree
                .ancestry(line.start())
                .take(4)
                .any(|node| reading.tree[node].marks.locked && reading.tree[node].is_block())
        };
        (size < NOTICE && ending.clone().any(walled)).then(|| "a paywall".to_owned())
    };
    let sign = (ruled.map(|_| "rule: chapter.locked".to_owned()))
        .or_else(|| saying(texts().filter(|_| size < 4 * TEASER), &LOCKED))
        .or_else(marked)
        .or_else(|| (listed_as_locked && size < NOTICE).then(|| "marked so in the list".to_owned()));
    if let Some(sign) = sign {
        return Some(locked(sign));
    }
    if let Some(sign) = saying(texts().filter(|_| size < TEASER), &LOGIN) {
        return Some(Problem::new(
            ProblemKind::Login,
            format!("the site asks for a login before the rest of the text ({sign})"),
        ));
    }
    if texts().any(|text| TRUNCATED.is_match(text)) {
        return Some(Problem::new(ProblemKind::Truncated, "the site says that the rest of the text failed to load"));
    }
    if is_empty {
        return Some(Problem::new(
            ProblemKind::Placeholder,
            "the page has no text; it may be unwritten, or loaded by a script",
        ));
    }
    let sign = saying(found.texts().filter(|_| size < NOTICE / 2), &PLACEHOLDER)?;
    Some(Problem::new(ProblemKind::Placeholder, format!("the chapter is not there yet ({sign})")))
}

/// Text that only the site's font or script makes readable.
pub fn scrambled(found: &Found) -> Option<Problem> {
    let tree = &found.reading.tree;
    let count =
        |test: fn(char) -> bool| found.texts().flat_map(str::chars).filter(|&character| test(character)).count();
    let may_be_private = found.texts().any(|text| text.bytes().any(|byte| matches!(byte, 0xee | 0xef | 0xf3 | 0xf4)));
    let private = if may_be_private { count(|c| matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'..)) } else { 0 };
    let remapped = || {
        let (letters, han) = (count(|c| c.is_ascii_alphabetic()), count(|c| c >= '\u{3040}' && c.is_alphabetic()));
        let vowels = count(|c| "aeiouy".contains(c.to_ascii_lowercase()));
        let common = count(|c| matches!(c, 'ぁ'..='ん') || "的了是不一在有人我他她之也이다는".contains(c));
        if letters > han * 3 { letters > 150 && vowels * 100 < letters * 30 } else { han > 100 && common * 60 < han }
    };
    let encoded = || {
        tree.span(found.story.container)
            .map(|node| &tree[node])
            .filter(|node| node.tag() == "script")
            .map(|script| script.text.len())
            .sum::<usize>()
    };
    let how = if private >= 5 && private * 200 > found.size() || tree.has_font && remapped() {
        "the site's own font"
    } else if found.story.is_vouched && found.size() < 200 && encoded() > 2000 {
        "the site's script"
    } else {
        return None;
    };
    Some(Problem::new(ProblemKind::Scrambled, format!("the text is protected: only {how} makes it readable")))
}

/// Whether characters from CJK Extension A, which real text all but never uses, are common here.
pub fn has_swapped_characters(found: &Found) -> bool {
    let is_rare = |pair: &&[u8]| matches!(pair, [0xe3, 0x90..=0xbf] | [0xe4, 0x80..=0xb6]);
    let rare: usize = found.texts().map(|text| text.as_bytes().windows(2).filter(is_rare).count()).sum();
    rare >= 10 && rare * 200 > found.size()
}
