//! The `[fetch]` section of the configuration.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::{Secret, host_of, parse_url};

/// How to fetch.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The loopback, private and link-local ranges that may be fetched.
    #[serde(deserialize_with = "ranges")]
    pub allow_private: Vec<IpNet>,
    /// Per host. Zero is unlimited.
    #[serde(deserialize_with = "rate")]
    pub requests_per_second: f64,
    /// Requests in flight per host.
    pub connections: NonZeroU32,
    /// The URL of a proxy for every request.
    #[serde(deserialize_with = "Secret::deserialize_url")]
    pub proxy: Option<Secret>,
    /// Seconds of silence after which a request fails. A whole answer may take twice as long.
    pub timeout: NonZeroU32,
    /// The largest page or image, after decompression.
    pub max_megabytes: NonZeroU32,
    /// Exceptions by host.
    #[serde(deserialize_with = "hosts")]
    pub hosts: BTreeMap<String, HostSettings>,
}

/// The settings of one host. They do not extend to its subdomains.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostSettings {
    /// The value of a `Cookie` header.
    pub cookies: Option<Secret>,
    /// In place of the general rate.
    #[serde(deserialize_with = "host_rate")]
    pub requests_per_second: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allow_private: Vec::new(),
            requests_per_second: 1.0,
            connections: const { NonZeroU32::new(32).unwrap() },
            proxy: None,
            timeout: const { NonZeroU32::new(20).unwrap() },
            max_megabytes: const { NonZeroU32::new(16).unwrap() },
            hosts: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The configured time between two requests to the host of `url`. Zero is unlimited.
    pub fn interval(&self, url: &Url) -> Duration {
        let rate = self.host(url).and_then(|host| host.requests_per_second).unwrap_or(self.requests_per_second);
        Duration::try_from_secs_f64(rate.recip()).unwrap_or_default()
    }

    pub(crate) fn host(&self, url: &Url) -> Option<&HostSettings> {
        self.hosts.get(host_of(url)).or_else(|| self.hosts.get(url.host_str()?))
    }
}

fn ranges<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<IpNet>, D::Error> {
    let range = |text: &str| {
        let range = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        range.map_err(|_| D::Error::custom(format!("{text:?} is not an address or a range such as \"127.0.0.0/8\"")))
    };
    Vec::<String>::deserialize(deserializer)?.iter().map(|text| range(text.trim())).collect()
}

fn rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match f64::deserialize(deserializer)? {
        rate if rate == 0.0 || (0.001..=1e6).contains(&rate) => Ok(rate),
        rate => Err(D::Error::custom(format!("{rate} is not 0 (unlimited) or between 0.001 and 1000000"))),
    }
}

fn host_rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    rate(deserializer).map(Some)
}

fn hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, HostSettings>, D::Error> {
    let name = |text: &str| match parse_url(text) {
        Ok(url) if !text.contains('*') => Ok(host_of(&url).to_owned()),
        _ => Err(D::Error::custom(format!("{text:?} is not a host name such as \"www.example.com\""))),
    };
    let hosts = BTreeMap::<String, HostSettings>::deserialize(deserializer)?;
    hosts.into_iter().map(|(text, settings)| Ok((name(&text)?, settings))).collect()
}
