//! A book's language, from its script. Templates often declare a language that their text is not in.

use crate::reading::Reading;

/// Common characters that are written differently in the two Chinese scripts, in the same order.
const SIMPLIFIED: &str = "书说这们来时为个对会没过还发后节录网页阅读载简体门开关无与东长见剑龙";
const TRADITIONAL: &str = "書說這們來時為個對會沒過還發後節錄網頁閱讀載簡體門開關無與東長見劍龍";

pub fn find(reading: &Reading) -> String {
    let own = reading.lines.iter().filter(|line| reading.is_matter(line)).flat_map(|line| line.text.chars());
    let [mut kana, mut han, mut hangul, mut other, mut simplified, mut traditional] = [0_usize; 6];
    for character in reading.tree.title.chars().chain(own).take(2000) {
        match character {
            'ぁ'..='ヶ' => kana += 1,
            '가'..='힣' => hangul += 1,
            '\u{4e00}'..='\u{9fff}' => {
                han += 1;
                simplified += usize::from(SIMPLIFIED.contains(character));
                traditional += usize::from(TRADITIONAL.contains(character));
            }
            _ => other += usize::from(character.is_alphabetic()),
        }
    }
    let declared = reading.tree.tagged("html").next().map_or("", |html| reading.tree[html].attr("lang"));
    let declared = declared.split(['-', '_']).next().unwrap_or_default().to_ascii_lowercase();
    let is_code = (2..=3).contains(&declared.len()) && declared.bytes().all(|byte| byte.is_ascii_lowercase());
    match () {
        () if (kana + han + hangul) * 3 <= other && is_code && !["zh", "ja", "ko"].contains(&&*declared) => &declared,
        () if (kana + han + hangul) * 3 <= other => "en",
        () if hangul > kana + han => "ko",
        () if kana * 8 > han || declared == "ja" && simplified == 0 => "ja",
        () if traditional > simplified => "zh-Hant",
        () => "zh-Hans",
    }
    .to_owned()
}
