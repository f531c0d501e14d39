//! The numbers in chapter titles.

use crate::words::{Pattern, fold, pattern};

static NUMBERED: Pattern = pattern!(
    r"第 ?([0-9０-９零〇一二两兩三四五六七八九十百千万萬]+)(?:\.[0-9]+)? ?[章话話回节節集幕夜]",
    r"(?:^|[^a-z])(?:chapter|chap|ch|episode|ep)[ .#:_-]{0,2}([0-9]+)",
    r"(?:^|[^a-z])(?:chapter|episode) ([a-z]+)(?:$|[^a-z])",
    r"^(?:[#＃c]|part |その)?([0-9０-９]{1,5})(?:$|[^0-9０-９年/])",
    r"^([零〇一二三四五六七八九十百千]+)(?:$|[章话話、 　.．])",
);

static UNNUMBERED: Pattern = pattern!(
    r"^(?:prologue|epilogue|interlude|afterword|side story|extra)",
    r"^(?:序章?$|序[章言幕]|楔子|引子|番外|[终終]章|尾[声聲]|[后後][记記]|プロローグ|エピローグ|[閑幕][話間]|最終[話章])",
);

static VOLUME: Pattern = pattern!(
    r"第 ?[0-9０-９零〇一二两兩三四五六七八九十百]+ ?[卷巻部篇編]",
    r"^(?:volume|vol|book|arc|part|season|act)[ .]+[0-9a-z]",
    r"^卷[0-9一二三四五六七八九十]",
);

/// The number that a title gives its chapter.
pub fn chapter_number(title: &str) -> Option<u64> {
    let captures = NUMBERED.captures(title)?;
    let number: String = captures.iter().skip(1).flatten().next()?.as_str().chars().map(fold).collect();
    number.parse().ok().or_else(|| english(&number)).or_else(|| roman(&number)).or_else(|| chinese(&number))
}

/// Whether a label reads like the title of a chapter.
pub fn is_chapter_title(label: &str) -> bool {
    NUMBERED.is_match(label) || UNNUMBERED.is_match(label)
}

/// Whether a label reads like the title of a volume.
pub fn is_volume_title(label: &str) -> bool {
    VOLUME.is_match(label)
}

/// The runs of ASCII digits in a text.
pub fn digit_runs(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty())
}

fn english(word: &str) -> Option<u64> {
    const WORDS: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
        fifteen sixteen seventeen eighteen nineteen twenty";
    WORDS.split(' ').zip(0..).find_map(|(name, number)| (name == word).then_some(number))
}

fn roman(numeral: &str) -> Option<u64> {
    let (mut total, mut largest) = (0_u64, 0);
    for letter in numeral.chars().rev() {
        let value = [1, 5, 10, 50, 100]["ivxlc".find(letter)?];
        total = if value < largest { total.saturating_sub(value) } else { total + value };
        largest = largest.max(value);
    }
    Some(total)
}

/// Reads both 一百零五 and 一〇五.
fn chinese(numeral: &str) -> Option<u64> {
    let (mut total, mut digits) = (0_u64, 0_u64);
    for character in numeral.chars().take(16) {
        let position =
            |among: &str| among.chars().zip(0_u32..).find_map(|(known, at)| (known == character).then_some(at));
        if let Some(power) = position("十百千") {
            total = total.checked_add(digits.max(1).checked_mul(10_u64.pow(power + 1))?)?;
            digits = 0;
        } else if matches!(character, '万' | '萬') {
            (total, digits) = (total.checked_add(digits)?.checked_mul(10_000)?, 0);
        } else {
            let digit = position("零一二三四五六七八九").or(position("〇")).or(position("两兩").map(|_| 2))?;
            digits = digits * 10 + u64::from(digit);
        }
    }
    total.checked_add(digits)
}

#[cfg(test)]
mod tests {
    use super::chapter_number;

    #[test]
    fn numbers_are_read_in_every_script() {
        for (title, number) in [
            ("第一千零二十三章 雨", 1023),
            ("第十章", 10),
            ("第一〇五回", 105),
            ("１２話 朝", 12),
            ("Vol. 2 Chapter 14: Salt", 14),
            ("Chapter Seven", 7),
            ("CHAPTER XIV.", 14),
            ("3. The Ford", 3),
        ] {
            assert_eq!(chapter_number(title), Some(number), "{title}");
        }
        assert_eq!(chapter_number("The Witch 2"), None);
    }
}
