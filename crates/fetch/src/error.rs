//! Why a fetch failed.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::StatusCode;

use crate::Pause;

/// Why a fetch failed. The caller knows the URL, so the messages leave it out.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The address is loopback, private or link-local.
    #[error("{0} is a private address; to allow it, add it to `allow_private` under [fetch] in the configuration")]
    Private(IpAddr),
    /// The link or redirect cannot be followed.
    #[error("the link cannot be followed: {0}")]
    BadLink(String),
    /// The site does not want robots on this page.
    #[error("the site's robots.txt forbids this page")]
    Forbidden,
    /// Without the site's rules, nothing on it may be fetched.
    #[error("the site's robots.txt answered {0}")]
    RobotsUnavailable(StatusCode),
    /// The site has just refused a request as one too many, and its host is now paused.
    #[error("the site is busy or is limiting requests")]
    Throttled(Pause),
    /// The host is paused for this much longer, so no request was sent.
    #[error("requests to the site are paused")]
    Paused(Duration),
    /// Any other answer than a page.
    #[error("the site answered {0}")]
    Status(StatusCode),
    /// The answer is over the limit, given in megabytes.
    #[error("the answer is larger than the limit of {0} MB (`fetch.max_megabytes`)")]
    TooLarge(u32),
    /// The redirects did not end.
    #[error("the page redirects more than the limit of {0} times")]
    TooManyRedirects(usize),
    /// The site was silent, or dripped its answer.
    #[error("the request timed out (`fetch.timeout`)")]
    Timeout,
    /// DNS, TCP, TLS or the proxy failed.
    #[error("the request failed: {0}")]
    Network(String),
    /// The [`Gate`](crate::Gate) failed.
    #[error("{0}")]
    Gate(String),
}

impl Error {
    /// Whether trying again soon would meet the same refusal.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Private(_) | Self::BadLink(_) | Self::Forbidden | Self::TooLarge(_) | Self::TooManyRedirects(_) => {
                true
            }
            Self::Status(status) => {
                !status.is_server_error() && !matches!(*status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_EARLY)
            }
            _ => false,
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Timeout;
        }
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        // The resolver's refusal comes back wrapped.
        cause.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::Network(cause.to_string()))
    }
}
