//! The API token.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;

/// A token of this many bytes is taken to be beyond guessing.
pub const SAFE_TOKEN_LENGTH: usize = 24;

/// A new token: 192 random bits, as hexadecimal digits.
pub fn generate_token() -> std::io::Result<String> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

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

    pub fn can_be_guessed(&self) -> bool {
        self.text.len() < SAFE_TOKEN_LENGTH
    }

    pub fn sign(&self, bytes: &[u8]) -> String {
        BASE64.encode(hmac::sign(&self.key, bytes))
    }
}
