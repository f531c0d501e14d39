//! Counting wrong tokens.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

pub const MAX_ATTEMPTS: usize = 10;
const WINDOW: Duration = Duration::from_secs(60);
/// Further addresses share one count, so that the table stays small.
const MAX_ADDRESSES: usize = 10_000;

/// The wrong attempts of each address, since the first of them within a minute.
#[derive(Default)]
pub struct Attempts {
    by_address: HashMap<Option<IpAddr>, (Instant, Vec<Option<String>>)>,
    swept: Option<Instant>,
}

impl Attempts {
    /// How long this address must wait, if it is past the limit.
    pub fn wait(&self, from: IpAddr, now: Instant) -> Option<Duration> {
        let (first, wrong) = self.by_address.get(&self.key(from))?;
        (*first + WINDOW).checked_duration_since(now).filter(|_| wrong.len() >= MAX_ATTEMPTS)
    }

    /// Counts a wrong attempt, unless one with the same `fingerprint` has been counted. Says whether it did.
    pub fn count(&mut self, from: IpAddr, fingerprint: Option<String>, now: Instant) -> bool {
        if self.swept.is_none_or(|swept| now > swept + Duration::from_secs(1)) {
            self.by_address.retain(|_, (first, _)| now <= *first + WINDOW);
            self.swept = Some(now);
        }
        let (first, wrong) = self.by_address.entry(self.key(from)).or_insert((now, Vec::new()));
        if now > *first + WINDOW {
            (*first, *wrong) = (now, Vec::new());
        }
        let is_new = fingerprint.is_none() || !wrong.contains(&fingerprint);
        wrong.extend(is_new.then_some(fingerprint));
        is_new
    }

    /// One IPv6 subscriber has a whole /64.
    fn key(&self, from: IpAddr) -> Option<IpAddr> {
        let from = match from.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        Some(from).filter(|_| self.by_address.len() < MAX_ADDRESSES || self.by_address.contains_key(&Some(from)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lockout_binds_one_subscriber_for_one_minute() {
        for addresses in [["127.0.0.2", "::ffff:127.0.0.2", "127.0.0.3"], ["fd00::1", "fd00::2", "fd00:0:0:1::1"]] {
            let (mut attempts, now) = (Attempts::default(), Instant::now());
            let [guesser, same, other] = addresses.map(|address| address.parse().unwrap());
            (0..MAX_ATTEMPTS).for_each(|_| assert!(attempts.count(guesser, None, now)));
            assert_eq!([same, other].map(|from| attempts.wait(from, now)), [Some(WINDOW), None]);

            let later = now + WINDOW + Duration::from_millis(1);
            assert_eq!(attempts.wait(guesser, later), None);
            (0..MAX_ATTEMPTS).for_each(|_| assert!(attempts.count(guesser, None, later)));
            assert_eq!(attempts.wait(guesser, later), Some(WINDOW));
        }
    }
}
