//! Files that are served from the binary.

use std::fmt;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use super::{Answer, Problem};

/// A style sheet, script or icon. It prints as its name with a version, for a link that browsers may cache for good.
#[derive(Clone, Copy)]
pub struct Asset {
    name: &'static str,
    text: &'static str,
    version: u32,
}

impl Asset {
    /// The dashboard's colours, type and controls, for an app whose own pages should match.
    pub const BASE_STYLE: Self = Self::new("base.css", include_str!("../../assets/base.css"));
    /// The script that goes with them.
    pub const BASE_SCRIPT: Self = Self::new("base.js", include_str!("../../assets/base.js"));

    /// `name` ends in `.css`, `.js` or `.svg`.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        let (mut rest, mut version) = (text.as_bytes(), 0_u32);
        while let [byte, others @ ..] = rest {
            (rest, version) = (others, version.wrapping_mul(31).wrapping_add(*byte as u32));
        }
        Self { name, text, version }
    }

    /// Answers with the one of these that has this name.
    pub fn serve(assets: &[Self], name: &str) -> Answer<Response> {
        let asset = assets.iter().find(|asset| asset.name == name).ok_or_else(|| Problem::not_found("no such file"))?;
        let media_type = match name.rsplit('.').next() {
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            _ => "image/svg+xml",
        };
        Ok(([(CONTENT_TYPE, media_type), (CACHE_CONTROL, "max-age=31536000, immutable")], asset.text).into_response())
    }
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}?v={:x}", self.name, self.version)
    }
}
