//! Counting wrong sign-ins.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

pub const MAX_ATTEMPTS: u32 = 10;
const WINDOW: Duration = Duration::from_secs(60);
/// Further addresses share one count, so that the table stays small.
const MAX_ADDRESSES: usize = 10_000;

/// Wrong attempts per address, since the first of them within a minute.
#[derive(Default)]
pub struct Attempts(HashMap<Option<IpAddr>, (Instant, u32)>);

impl Attempts {
    /// Counts an attempt if it is wrong. Past the limit, gives the time to wait, even if it is right.
    pub fn admit(&mut self, from: IpAddr, right: bool, now: Instant) -> Result<(), Duration> {
        self.0.retain(|_, (first, _)| now < *first + WINDOW);
        let key = Some(from).filter(|_| self.0.len() < MAX_ADDRESSES || self.0.contains_key(&Some(from)));
        if let Some((first, MAX_ATTEMPTS..)) = self.0.get(&key) {
            return Err(*first + WINDOW - now);
        }
        if !right {
            self.0.entry(key).or_insert((now, 0)).1 += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lockout_binds_one_address_for_one_minute() {
        let (mut attempts, now) = (Attempts::default(), Instant::now());
        let [guesser, other] = [[127, 0, 0, 2], [127, 0, 0, 3]].map(IpAddr::from);
        (0..MAX_ATTEMPTS).for_each(|_| attempts.admit(guesser, false, now).unwrap());
        assert_eq!(attempts.admit(guesser, true, now), Err(WINDOW));
        assert_eq!(attempts.admit(other, true, now), Ok(()));
        assert_eq!(attempts.admit(guesser, true, now + WINDOW), Ok(()));
    }
}
