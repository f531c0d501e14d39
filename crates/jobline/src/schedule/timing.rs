//! When a schedule's ticks fall. Instants are milliseconds since 1970.

use std::str::FromStr;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::clock::millis;
use crate::{Error, Result, Seconds};

const DAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

#[derive(Debug, Clone)]
pub(super) enum Timing {
    Cron(Box<Cron>),
    /// At each multiple of this period, so that no restart shifts it.
    Every(i64),
}

impl FromStr for Timing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.to_lowercase();
        let words: Vec<_> = lower.split_whitespace().collect();
        if let Some(period) = period(&words) {
            return Ok(Self::Every(period));
        }
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let timing = parser.parse(&as_cron(&words).unwrap_or_else(|| words.join(" "))).map_err(|_| {
            Error::Invalid(format!(
                "{text:?} is neither a cron expression nor a form such as \"every 5 minutes\", \"hourly\", \
                 \"daily at 08:00\" or \"weekly on Monday at 09:00\""
            ))
        });
        let timing = Self::Cron(timing?.into());
        timing.after(0, &TimeZone::UTC).ok_or_else(|| Error::Invalid(format!("{text:?} never comes")))?;
        Ok(timing)
    }
}

impl Timing {
    /// The first tick that is later than `instant`.
    pub fn after(&self, instant: i64, zone: &TimeZone) -> Option<i64> {
        match self {
            Self::Every(period) => Some((instant / period + 1) * period),
            Self::Cron(cron) => Some(as_instant(cron.find_next_occurrence(&zoned(instant, zone)?, false).ok()?)),
        }
    }

    /// The last tick that is no later than `instant`.
    pub fn by(&self, instant: i64, zone: &TimeZone) -> Option<i64> {
        match self {
            Self::Every(period) => Some(instant / period * period),
            Self::Cron(cron) => Some(as_instant(cron.find_previous_occurrence(&zoned(instant, zone)?, true).ok()?)),
        }
    }
}

fn zoned(instant: i64, zone: &TimeZone) -> Option<ZonedDateTime> {
    Some(Timestamp::from_second(instant / 1000).ok()?.to_zoned_datetime(zone.clone()))
}

fn as_instant(time: ZonedDateTime) -> i64 {
    time.timestamp().as_millisecond()
}

fn period(words: &[&str]) -> Option<i64> {
    let text = match words {
        ["every", unit @ ("second" | "minute")] => format!("1 {unit}"),
        ["every", rest @ ..] if rest.concat().contains(char::is_alphabetic) => rest.join(" "),
        _ => return None,
    };
    Some(millis(text.parse::<Seconds>().ok()?.0)).filter(|period| *period >= 1000)
}

fn as_cron(words: &[&str]) -> Option<String> {
    let (words, time) = match words {
        ["hourly"] | ["every", "hour"] => return Some("0 * * * *".into()),
        ["hourly", "at", minute] => return Some(format!("{} * * * *", minute.trim_start_matches(':'))),
        [words @ .., "at", time] => (words, *time),
        _ => (words, "0:00"),
    };
    let days = match words {
        ["daily"] | ["every", "day"] => "* * *".into(),
        ["weekdays"] | ["every", "weekday"] => "* * 1-5".into(),
        ["weekly"] | ["every", "week"] => "* * 0".into(),
        ["monthly"] | ["every", "month"] => "1 * *".into(),
        ["yearly"] | ["every", "year"] => "1 1 *".into(),
        ["weekly", "on", day] | ["every", day] => {
            format!("* * {}", DAYS.iter().position(|name| day.len() >= 3 && name.starts_with(day))?)
        }
        ["monthly", "on", day] => format!("{} * *", day.parse::<u8>().ok()?),
        _ => return None,
    };
    let (hour, minute) = time.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
    Some(format!("{} {} {days}", minute.parse::<u8>().ok()?, hour.parse::<u8>().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The local times of a day's ticks in Berlin, which must be the same when found backwards.
    fn ticks(when: &str, day: &str) -> Vec<String> {
        let (timing, zone) = (when.parse::<Timing>().unwrap(), TimeZone::get("Europe/Berlin").unwrap());
        let start = day.parse::<jiff::civil::Date>().unwrap().to_zoned_datetime(zone.clone()).unwrap();
        let (end, start) = (as_instant(start.tomorrow().unwrap()), as_instant(start));
        let forward = std::iter::successors(timing.after(start - 1, &zone), |tick| timing.after(*tick, &zone));
        let forward: Vec<_> = forward.take_while(|tick| *tick < end).collect();
        let backward = std::iter::successors(timing.by(end - 1, &zone), |tick| timing.by(tick - 1, &zone));
        assert!(backward.take_while(|tick| *tick >= start).eq(forward.iter().rev().copied()), "{when} on {day}");
        forward.into_iter().map(|tick| zoned(tick, &zone).unwrap().strftime("%H:%M").to_string()).collect()
    }

    #[test]
    fn daylight_saving_neither_skips_nor_repeats_a_run() {
        assert_eq!(ticks("daily at 02:30", "2027-03-28"), ["03:00"]);
        assert_eq!(ticks("daily at 02:30", "2027-10-31"), ["02:30"]);
        assert_eq!(ticks("30 2,14 * * *", "2027-03-28"), ["03:00", "14:30"]);
        assert_eq!((ticks("hourly", "2027-03-28").len(), ticks("hourly", "2027-10-31").len()), (23, 25));
    }

    #[test]
    fn plain_forms_mean_what_they_say() {
        let monday = "2027-02-01";
        for when in ["  Weekly ON monday  at 9:00", "every Mon at 09:00", "weekdays at 09:00", "monthly on 1 at 09:00"]
        {
            assert_eq!(ticks(when, monday), ["09:00"], "{when}");
        }
        assert!(ticks("weekly on Tuesday at 09:00", monday).is_empty());
        assert_eq!(ticks("daily", monday), ["00:00"]);
        assert_eq!(ticks("hourly at :15", monday)[..2], ["00:15", "01:15"]);
        assert_eq!(ticks("every 90 minutes", monday).len(), 16);
        assert_eq!(ticks("@daily", monday), ticks("0 0 * * MON", monday));
    }

    #[test]
    fn unclear_or_impossible_times_are_refused() {
        for when in
            ["", "often", "every 5", "every 0s", "daily at 8", "daily at 25:00", "daily at 8:00 pm", "0 0 30 2 *"]
        {
            assert!(when.parse::<Timing>().unwrap_err().to_string().contains(when), "{when}");
        }
    }
}
