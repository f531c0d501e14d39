//! The API token, and the browser sessions that it signs.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;

pub const SESSION_LENGTH: Duration = Duration::from_secs(30 * 24 * 3600);

/// A new token: 192 random bits, as hexadecimal digits.
pub fn generate_token() -> std::io::Result<String> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A session is its expiry, signed with the token. So every server accepts it, and a new token ends it.
pub struct Token {
    text: String,
    key: hmac::Key,
}

impl Token {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), key: hmac::Key::new(hmac::HMAC_SHA256, text.as_bytes()) }
    }

    pub fn is(&self, offered: &[u8]) -> bool {
        aws_lc_rs::constant_time::verify_slices_are_equal(self.text.as_bytes(), offered.trim_ascii()).is_ok()
    }

    /// `now` is in milliseconds since 1970.
    pub fn start_session(&self, now: i64) -> String {
        let expiry = (now + SESSION_LENGTH.as_millis() as i64).to_string();
        format!("{expiry}.{}", BASE64.encode(hmac::sign(&self.key, expiry.as_bytes())))
    }

    pub fn has_signed(&self, session: &str, now: i64) -> bool {
        let (expiry, signature) = session.split_once('.').unwrap_or_default();
        let signature = BASE64.decode(signature).unwrap_or_default();
        hmac::verify(&self.key, expiry.as_bytes(), &signature).is_ok() && expiry.parse().is_ok_and(|end: i64| now < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_ends_with_time_and_with_its_token() {
        let (token, month) = (Token::new("first"), SESSION_LENGTH.as_millis() as i64);
        let session = token.start_session(1000);
        assert!(token.has_signed(&session, month));
        assert!(!token.has_signed(&session, month + 1000));
        assert!(!token.has_signed(&format!("9{session}"), 1000));
        assert!(!Token::new("second").has_signed(&session, 1000));
    }
}
