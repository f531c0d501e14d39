//! Cuts text into words, the same way for fingerprints, the search index and queries.
//!
//! The hashes are stored data: a change here makes old chapters unfindable.

/// A piece of text, known by its hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// A word of a script that puts spaces between words, in lower case.
    Word(u64),
    /// One character of a script that does not.
    Character(u64),
    /// The end of a sentence or a line.
    Stop,
}

/// Adds `value` to a running hash.
#[inline]
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Calls `found` with each token of `text` and the offset at which it ends.
#[inline]
pub(crate) fn tokens(text: &str, mut found: impl FnMut(Token, usize)) {
    let mut word = 0;
    for (at, character) in text.char_indices() {
        let token = if character.is_ascii_alphanumeric() {
            word = mix(word, u64::from(character.to_ascii_lowercase()));
            continue;
        } else if is_unspaced(character) {
            Some(Token::Character(mix(1, character.into())))
        } else if matches!(character, '.' | '!' | '?' | '\n' | '。' | '！' | '？') {
            Some(Token::Stop)
        } else if !character.is_ascii() && character.is_alphanumeric() {
            word = mix(word, fold_character(character).into());
            continue;
        } else {
            None
        };
        if word != 0 {
            found(Token::Word(std::mem::take(&mut word)), at);
        }
        if let Some(token) = token {
            found(token, at + character.len_utf8());
        }
    }
    if word != 0 {
        found(Token::Word(word), text.len());
    }
}

/// Han, kana, Hangul, Thai and Lao.
#[inline]
fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{3400}'..='\u{9fff}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' | '々'..='〇'
        | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' | '\u{e00}'..='\u{eff}')
}

/// Lower case, with full-width letters, digits and signs as their ASCII twins.
fn fold_character(character: char) -> char {
    let narrow = match character {
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
        '‘' | '’' => '\'',
        _ => character,
    };
    narrow.to_lowercase().next().unwrap_or(narrow)
}

/// A name as it is searched and sorted.
pub(crate) fn fold(name: &str) -> String {
    name.chars().filter(|character| !character.is_control()).map(fold_character).collect()
}

/// The letters and digits of a name, which is what two spellings of it share.
pub(crate) fn letters(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).map(fold_character).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str) -> Vec<Token> {
        let mut all = Vec::new();
        tokens(text, |token, _| all.push(token));
        all
    }

    #[test]
    fn case_width_and_spacing_do_not_matter() {
        assert_eq!(cut("Élan,  ＨＰ１０ 渡口！"), cut("élan hp10渡 口."));
        assert_ne!(cut("a bc"), cut("ab c"));
        assert_eq!(cut("HP回復。").len(), 4);
    }

    #[test]
    fn the_stored_hashes_are_fixed() {
        assert_eq!(
            cut("a灯"),
            [
                Token::Word(97u64.wrapping_mul(0x9e37_79b9_7f4a_7c15)),
                Token::Character(0x80_706f_u64.wrapping_mul(0x9e37_79b9_7f4a_7c15))
            ]
        );
    }
}
