//! When each followed novel is checked.

use jobline_sql::{Db, Rows, Tx, query};
use serde::Deserialize;

use crate::{Error, Library, Novel, NovelId, Result, Time, novels};

const MINUTE: f64 = 60_000.0;
/// A novel whose rhythm is not known yet is taken to be daily.
const ASSUMED_CADENCE: i64 = 24 * 60 * MINUTE as i64;
/// How many checks fall in the usual time between two chapters.
const CHECKS_PER_CHAPTER: f64 = 6.0;
/// A novel that is silent for this many times its usual wait is checked ever less often.
const OVERDUE: i64 = 3;
const LONGEST_MINUTES: f64 = 10.0 * 365.0 * 24.0 * 60.0;

/// The bounds of the time between two checks of one novel.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FollowSettings {
    /// For the busiest novels.
    pub min_interval_minutes: f64,
    /// For finished and dead ones.
    pub max_interval_minutes: f64,
}

impl Default for FollowSettings {
    fn default() -> Self {
        Self { min_interval_minutes: 60.0, max_interval_minutes: 7.0 * 24.0 * 60.0 }
    }
}

/// What a novel's next check depends on.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
struct Rhythm {
    id: NovelId,
    finished: bool,
    updated_at: Time,
    cadence: Option<i64>,
}

impl FollowSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        let (least, most) = (self.min_interval_minutes, self.max_interval_minutes);
        (0.0 < least && least <= most && most <= LONGEST_MINUTES).then_some(()).ok_or_else(|| {
            Error::Invalid(format!(
                "`follow.min_interval_minutes` ({least}) must be above 0 and at most \
                 `follow.max_interval_minutes` ({most}), which may be up to ten years"
            ))
        })
    }

    /// The time is drawn from a range within the bounds, so that novels added together drift apart.
    fn next_check(&self, rhythm: Rhythm, now: Time) -> Time {
        let (least, most) = (self.min_interval_minutes * MINUTE, self.max_interval_minutes * MINUTE);
        let wait = rhythm.cadence.unwrap_or(ASSUMED_CADENCE).max(now.0.saturating_sub(rhythm.updated_at.0) / OVERDUE);
        let ideal = if rhythm.finished { most } else { (wait as f64 / CHECKS_PER_CHAPTER).clamp(least, most) };
        let (from, to) = ((ideal * 0.75).max(least), (ideal * 1.25).min(most));
        Time(now.0 + (from + (to - from) * fastrand::f64()) as i64)
    }
}

pub(crate) struct Check {
    novel: NovelId,
    full_pass: bool,
    at: Time,
}

impl Library {
    /// The least time between two checks of one novel.
    pub fn shortest_interval(&self) -> std::time::Duration {
        std::time::Duration::from_millis((self.follow.min_interval_minutes * MINUTE) as u64)
    }

    /// Follows or unfollows a novel, whatever later syncs find.
    pub async fn set_followed(&self, novel: NovelId, followed: bool) -> Result<()> {
        let mut tx = self.lock(novel).await?;
        query("UPDATE novels SET own_follow = $2 WHERE id = $1").bind(novel).bind(followed).run(&mut tx).await?;
        self.plan_check(&mut tx, novel).await?;
        Ok(tx.commit().await?)
    }

    /// Takes novels whose check is due, most overdue first, and sets their next one. No two callers get the same.
    pub async fn claim_due_checks(&self, limit: u32) -> Result<Vec<Novel>> {
        let (now, mut tx) = (self.now(), self.db.begin().await?);
        let due = query(
            "SELECT id, finished, updated_at, cadence FROM novels WHERE next_check_at <= $1
             ORDER BY next_check_at LIMIT $2 /*pg FOR NO KEY UPDATE SKIP LOCKED*/",
        );
        let due: Vec<Rhythm> = due.bind(now).bind(limit).all(&mut tx).await?;
        let next = (Rows::new().column("novel", due.iter().map(|rhythm| rhythm.id)))
            .column("at", due.iter().map(|rhythm| self.follow.next_check(*rhythm, now)));
        let claim = format!(
            "UPDATE novels SET next_check_at = r.at FROM $rows WHERE id = r.novel RETURNING {}",
            novels::COLUMNS
        );
        let claimed = query(claim).rows(next).all(&mut tx).await?;
        tx.commit().await?;
        Ok(claimed)
    }

    /// Notes that a check saw the site, and whether it read every page of the list.
    pub async fn record_check(&self, novel: NovelId, full_pass: bool) -> Result<()> {
        self.checks.call(Check { novel, full_pass, at: self.now() }).await
    }

    /// Sets a locked novel's next check. Unless the reader has chosen, it is followed if it is unfinished, and stays
    /// followed once it is, since epilogues and side stories come late.
    pub(crate) async fn plan_check(&self, tx: &mut Tx, novel: NovelId) -> Result<()> {
        let rhythm = query("SELECT id, finished, updated_at, cadence FROM novels WHERE id = $1");
        let next = self.follow.next_check(rhythm.bind(novel).one(&mut *tx).await?, self.now());
        let plan = query(
            "UPDATE novels SET next_check_at =
                CASE WHEN COALESCE(own_follow, NOT finished OR next_check_at IS NOT NULL) THEN $2 END WHERE id = $1",
        );
        plan.bind(novel).bind(next).run(tx).await?;
        Ok(())
    }
}

/// Notes that chapters have arrived. The cadence is a moving average of the waits between arrivals.
pub(crate) async fn note_arrival(tx: &mut Tx, novel: NovelId, now: Time) -> Result<()> {
    let note = query(
        "UPDATE novels SET updated_at = $2,
            cadence = CASE WHEN synced_at IS NOT NULL THEN (2 * COALESCE(cadence, $3) + $2 - updated_at) / 3 END
         WHERE id = $1",
    );
    note.bind(novel).bind(now).bind(ASSUMED_CADENCE).run(tx).await?;
    Ok(())
}

pub(crate) async fn commit_checks(db: Db, mut checks: Vec<Check>) -> Result<Vec<()>> {
    checks.sort_by_key(|check| check.novel);
    let rows = (Rows::new().column("novel", checks.iter().map(|check| check.novel)))
        .column("at", checks.iter().map(|check| check.at))
        .column("whole", checks.iter().map(|check| check.full_pass));
    let record = query(
        "UPDATE novels SET checked_at = r.at, full_pass_at = CASE WHEN r.whole THEN r.at ELSE full_pass_at END
         FROM $rows WHERE id = r.novel",
    );
    record.rows(rows).run(&db).await?;
    Ok(vec![(); checks.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000;

    /// The shortest and the longest of many waits, in hours.
    fn waits(cadence_hours: i64, silent_hours: i64, finished: bool) -> (f64, f64) {
        let rhythm = Rhythm { id: NovelId(1), finished, updated_at: Time(0), cadence: Some(cadence_hours * HOUR) };
        let now = Time(silent_hours * HOUR);
        let waits =
            (0..500).map(|_| (FollowSettings::default().next_check(rhythm, now).0 - now.0) as f64 / HOUR as f64);
        waits.fold((f64::MAX, 0.0), |(least, most), wait| (least.min(wait), most.max(wait)))
    }

    #[test]
    fn the_interval_follows_the_rhythm_within_the_bounds_and_is_spread() {
        for (cadence, silent, finished, from, to) in [
            (1, 0, false, 1.0, 1.25),
            (24, 20, false, 3.0, 5.0),
            (168, 20, false, 21.0, 35.0),
            (24, 720, false, 30.0, 50.0),
            (24, 20_000, false, 126.0, 168.0),
            (24, 0, true, 126.0, 168.0),
        ] {
            let (least, most) = waits(cadence, silent, finished);
            assert!(from <= least && most <= to, "{cadence} {silent}: {least} to {most}");
            assert!(most - least > (to - from) / 2.0, "{cadence} {silent} is not spread");
        }
    }
}
