//! URLs as people paste them.

use url::{Host, Position, Url};

pub(crate) const MAX_URL: usize = 4096;

/// Why some text is not the URL of a web page. It never repeats the text, which may hold a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the URL {0}")]
pub struct BadUrl(String);

/// Reads a pasted URL. Spaces, quotes and angle brackets around it are dropped, and so is its fragment. Without a
/// scheme it is HTTPS, or HTTP for a local name, an IP address or a port of its own, which seldom have certificates.
pub fn parse_url(text: &str) -> Result<Url, BadUrl> {
    let bad = |cause: &str| Err(BadUrl(cause.into()));
    let text = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{200b}<>\"'“”「」".contains(c));
    if text.is_empty() {
        return bad("is empty");
    }
    if text.len() > MAX_URL {
        return bad(&format!("is longer than the limit of {MAX_URL} bytes"));
    }
    if text.contains(char::is_control) {
        return bad("holds a line break or another control character; give one URL at a time");
    }
    let mut url = if has_scheme(text) { Url::parse(text).map_err(invalid)? } else { with_scheme(text)? };
    if !matches!(url.scheme(), "http" | "https") {
        return bad("must start with http:// or https://");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return bad("must not hold a user name or a password");
    }
    url.set_fragment(None);
    Ok(url)
}

/// What a limit or a pause applies to: the host's name, with the port if that is not the usual one.
pub fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.chars().all(|c| c.is_ascii_alphabetic()) && !rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

fn with_scheme(text: &str) -> Result<Url, BadUrl> {
    let text = text.strip_prefix("//").unwrap_or(text);
    let no_site = || BadUrl("names no site; it should look like https://example.com/book/1".into());
    let secure = Url::parse(&format!("https://{text}")).map_err(|_| no_site())?;
    let named = matches!(secure.host(), Some(Host::Domain(name)) if name != "localhost");
    if text.starts_with(['/', '.']) || (named && !host_of(&secure).contains(['.', ':'])) {
        return Err(no_site());
    }
    let plain = Url::parse(&format!("http://{text}")).map_err(invalid)?;
    Ok(if plain.port() == Some(443) || (named && secure.port().is_none()) { secure } else { plain })
}

fn invalid(cause: url::ParseError) -> BadUrl {
    BadUrl(format!("is not valid: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_urls_are_tidied() {
        for (pasted, tidy) in [
            (" https://example.com/b/1 \r\n", "https://example.com/b/1"),
            ("\u{feff}<HTTPS://Example.COM/B#top>\u{3000}", "https://example.com/B"),
            ("example.com/b?from=http://x", "https://example.com/b?from=http://x"),
            ("//example.com:443/b", "https://example.com/b"),
            ("127.0.0.1:8080/b", "http://127.0.0.1:8080/b"),
            ("localhost:8080/b", "http://localhost:8080/b"),
        ] {
            assert_eq!(parse_url(pasted).unwrap().as_str(), tidy);
        }
    }

    #[test]
    fn other_text_is_refused_with_the_cause() {
        for (text, cause) in [
            (" ", "empty"),
            ("ftp://example.com/b", "http://"),
            ("mailto:a@example.com", "http://"),
            ("not a url", "should look like https://"),
            ("https://a.example:99999/", "not valid"),
            ("novel", "names no site"),
            ("/book/1.html", "names no site"),
            ("https://a.example/1\nhttps://a.example/2", "one URL at a time"),
            ("https://me:hunter2@example.com/", "password"),
            (&"a".repeat(5000), "4096"),
        ] {
            let message = parse_url(text).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
