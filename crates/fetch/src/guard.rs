//! Which addresses may be fetched.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use http_acl::HttpAcl;
use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

use crate::Error;
use crate::address::MAX_URL;

/// Refuses what is not on the public internet. As the client's resolver, it checks the very addresses that are
/// connected to, so a name cannot change its answer between the check and the request.
#[derive(Clone)]
pub(crate) struct Guard {
    allowed: Arc<[IpNet]>,
    public: Arc<HttpAcl>,
}

impl Guard {
    pub fn new(allowed: &[IpNet]) -> Self {
        Self { allowed: allowed.into(), public: Arc::new(HttpAcl::builder().ip_acl_default(true).build()) }
    }

    /// Checks what needs no look-up. IP literals never reach a resolver.
    pub fn check_url(&self, url: &Url) -> Result<(), Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::BadLink("it is not HTTP".into()));
        }
        if url.as_str().len() > MAX_URL {
            return Err(Error::BadLink(format!("it is longer than the limit of {MAX_URL} bytes")));
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.check(address.into()),
            Some(Host::Ipv6(address)) => self.check(address.into()),
            Some(Host::Domain(name)) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
                self.check(Ipv4Addr::LOCALHOST.into())
            }
            _ => Ok(()),
        }
    }

    /// A proxy looks names up itself. This refuses those known here to be private, and leaves it the unknown ones.
    pub async fn check_proxied(&self, url: &Url) -> Result<(), Error> {
        let anything = |ipv4| self.allowed.iter().any(|net| net.prefix_len() == 0 && net.addr().is_ipv4() == ipv4);
        let Some(name) = url.domain().filter(|_| !(anything(true) && anything(false))) else { return Ok(()) };
        match tokio::time::timeout(Duration::from_secs(2), self.look_up(name)).await {
            Ok(Err(error @ Error::Private(_))) => Err(error),
            _ => Ok(()),
        }
    }

    fn check(&self, address: IpAddr) -> Result<(), Error> {
        let address = address.to_canonical();
        let allowed = self.allowed.iter().any(|range| range.contains(&address))
            || (!address.is_multicast() && self.public.is_ip_allowed(&address).is_allowed());
        if allowed { Ok(()) } else { Err(Error::Private(address)) }
    }

    async fn look_up(&self, name: &str) -> Result<Vec<SocketAddr>, Error> {
        let found = tokio::net::lookup_host((name, 0)).await;
        self.keep_allowed(found.map_err(|_| Error::Network(format!("the name {name} was not found")))?.collect())
    }

    fn keep_allowed(&self, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Error> {
        let first = addresses.first().map(SocketAddr::ip);
        addresses.retain(|address| self.check(address.ip()).is_ok());
        match first {
            Some(refused) if addresses.is_empty() => Err(Error::Private(refused)),
            _ => Ok(addresses),
        }
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move { Ok(Box::new(guard.look_up(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(guard: &Guard, host: &str) -> bool {
        guard.check_url(&format!("http://{host}/").parse().unwrap()).is_ok()
    }

    #[test]
    fn only_public_addresses_pass_by_default() {
        let guard = Guard::new(&[]);
        let private = "127.0.0.1 2130706433 0x7f.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 \
            224.0.0.1 [::1] [::] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] localhost a.LOCALHOST.";
        for host in private.split_whitespace() {
            assert!(!passes(&guard, host), "{host}");
        }
        for host in ["93.184.216.34", "[2606:2800:220:1::1]", "example.com"] {
            assert!(passes(&guard, host), "{host}");
        }
    }

    #[test]
    fn an_allowed_range_opens_nothing_else() {
        let guard = Guard::new(&["127.0.0.0/8".parse().unwrap()]);
        assert!(passes(&guard, "127.0.0.9") && passes(&guard, "localhost"));
        assert!(!passes(&guard, "10.0.0.1") && !passes(&guard, "[::1]"));
    }

    #[test]
    fn private_answers_from_dns_are_dropped() {
        let [private, public] = ["10.0.0.1:0", "93.184.216.34:0"].map(|text| text.parse().unwrap());
        let guard = Guard::new(&[]);
        assert_eq!(guard.keep_allowed(vec![private, public]).unwrap(), [public]);
        assert!(matches!(guard.keep_allowed(vec![private]), Err(Error::Private(_))));
    }
}
