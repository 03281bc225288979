//! When a scheduled automation is due.

use std::iter;

use chrono::{Datelike, SubsecRound, TimeDelta};
use chrono_tz::Tz;
use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Span;
use crate::{
    Refusal, Time,
    market::calendar::{self, Day},
};

const MAX_CRON: usize = 200;
const SHORTEST_INTERVAL: Span = Span::seconds(1);
/// A schedule that lands on this many closed days in a row, such as Sundays only, never meets a trading day.
const MAX_CLOSED_DAYS: usize = 400;

/// Exactly one of `cron`, `every` and `at`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Five fields, or six with seconds first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// Counted from when the automation was saved or turned on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
    /// An IANA name. Without one, `cron` is read in UTC.
    #[serde(default, deserialize_with = "super::definition::zone", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, example = "America/New_York")]
    pub time_zone: Option<Tz>,
    /// Leaves out the dates, in `time_zone`, on which the New York exchange is closed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trading_days: bool,
}

impl Schedule {
    pub fn check(&self) -> Result<(), Refusal> {
        match (&self.cron, self.every, self.at) {
            (Some(cron), None, None) => Refusal::check_text("cron", cron, MAX_CRON).and(parse(cron).map(drop)),
            (None, Some(every), None) if every < SHORTEST_INTERVAL => {
                Err(Refusal::invalid(format!("every is {every}. Give at least {SHORTEST_INTERVAL}.")))
            }
            (None, None, Some(at)) if !(0..=9999).contains(&at.year()) => {
                Err(Refusal::invalid(format!("at is in the year {}. Give a year of four digits.", at.year())))
            }
            (None, Some(_), None) | (None, None, Some(_)) => Ok(()),
            _ => Err(Refusal::invalid("A schedule needs exactly one of cron, every and at.")),
        }
    }

    pub fn zone(&self) -> Tz {
        self.time_zone.unwrap_or(Tz::UTC)
    }

    /// The times later than `after`, in order. An interval is counted from `anchor`, in both directions.
    pub fn times(&self, anchor: Time, after: Time) -> impl Iterator<Item = Time> + '_ {
        let cron = self.cron.as_deref().and_then(|cron| parse(cron).ok());
        let next = move |mut after: Time| {
            for _ in 0..MAX_CLOSED_DAYS {
                let due = self.following(cron.as_ref(), anchor, after)?;
                match self.end_of_closed_day(due) {
                    Some(end) => after = due.max(end - TimeDelta::nanoseconds(1)),
                    None => return Some(due),
                }
            }
            None
        };
        iter::successors(next(after), move |&due| next(due))
    }

    /// The last time that is not after `now`, given that `first` is one such. It takes a few dozen steps, however
    /// many times lie between.
    pub fn latest(&self, anchor: Time, first: Time, now: Time) -> Time {
        let due_after = |after| self.times(anchor, after).next().filter(|due| *due <= now);
        let (mut latest, mut none_after) = (first, now);
        while let Some(next) = due_after(latest) {
            let middle = next + (none_after - next) / 2;
            match due_after(middle) {
                Some(later) => latest = later,
                None => (latest, none_after) = (next, middle),
            }
        }
        latest
    }

    fn following(&self, cron: Option<&Cron>, anchor: Time, after: Time) -> Option<Time> {
        if let Some(cron) = cron {
            let start = after.trunc_subsecs(0).with_timezone(&self.zone());
            return cron.find_next_occurrence(&start, false).ok().map(|due| due.to_utc());
        }
        let Some(every) = self.every else { return self.at.filter(|at| *at > after) };
        let (anchor, step) = (anchor.timestamp_millis(), every.delta().num_milliseconds());
        let steps = (after.timestamp_millis() - anchor).checked_div_euclid(step)? + 1;
        Time::from_timestamp_millis(anchor + steps * step)
    }

    /// If `due` is to be left out, a later time up to which every other is left out too.
    fn end_of_closed_day(&self, due: Time) -> Option<Time> {
        if !self.trading_days {
            return None;
        }
        let Some(zone) = self.time_zone.or(self.cron.as_ref().map(|_| Tz::UTC)) else {
            return Some(Day::of(due)).filter(|day| day.hours.is_none()).map(|day| day.end);
        };
        let date = due.with_timezone(&zone).date_naive();
        let end = || date.succ_opt().map_or(due, |next| start_of_day(next, zone));
        (!calendar::is_trading_day(date)).then(end)
    }

    /// The same for any two that mean the same, however a form wrote them.
    pub(super) fn meaning(&self) -> Self {
        let cron = self.cron.as_ref().map(|cron| cron.split_whitespace().collect::<Vec<_>>().join(" "));
        let usual_zone = if cron.is_some() { Tz::UTC } else { calendar::ZONE };
        let time_zone = (cron.is_some() || self.trading_days).then(|| self.time_zone.unwrap_or(usual_zone));
        Self { cron, time_zone, ..self.clone() }
    }

    pub fn describe(&self) -> String {
        let zone = self.zone();
        let times = match (&self.cron, self.every, self.at) {
            (Some(cron), ..) => match days_and_time(cron) {
                Some(("day" | "weekday", time)) if self.trading_days => {
                    return format!("every trading day at {time} ({zone})");
                }
                Some((days, time)) => format!("every {days} at {time} ({zone})"),
                None => format!("{} ({zone})", in_words(cron)),
            },
            (None, Some(every), _) => every.as_interval(),
            (None, None, at) => {
                format!("once, on {} ({zone})", at.unwrap_or_default().with_timezone(&zone).format("%F at %R"))
            }
        };
        if self.trading_days { format!("{times}, on trading days") } else { times }
    }
}

/// For the usual patterns, which the library words clumsily.
fn days_and_time(cron: &str) -> Option<(&'static str, String)> {
    let [minute, hour, "*", "*", days] = cron.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let days = match days.to_uppercase().as_str() {
        "*" => "day",
        "1-5" | "MON-FRI" => "weekday",
        _ => return None,
    };
    Some((days, format!("{:02}:{:02}", hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?)))
}

fn in_words(cron: &str) -> String {
    let Ok(sentence) = parse(cron).map(|cron| cron.describe()) else { return format!("cron {cron}") };
    let mut rest = sentence.trim_end_matches('.').chars();
    rest.next().into_iter().flat_map(char::to_lowercase).chain(rest).collect()
}

/// The first moment of a date. Some zones change their clocks at midnight, and so start that date later.
pub fn start_of_day(date: chrono::NaiveDate, zone: Tz) -> Time {
    let midnight = date.and_time(chrono::NaiveTime::MIN);
    let exists = |hours| midnight.checked_add_signed(TimeDelta::hours(hours))?.and_local_timezone(zone).earliest();
    (0..=24).find_map(exists).map_or(midnight.and_utc(), |start| start.to_utc())
}

fn parse(cron: &str) -> Result<Cron, Refusal> {
    let read = |rule| CronParser::builder().fixed_time_rule(rule).sloppy_ranges(true).build().parse(cron);
    // A pattern that picks its hours names times of day, which a clock change neither skips nor doubles. One for every
    // hour is a rhythm, which would fall silent for the repeated hour if it were read in that way.
    let read = read(FixedTimeRule::All).and_then(|fixed| {
        let runs_every_hour = (0..24).all(|hour| fixed.pattern.hour_match(hour).unwrap_or(false));
        if runs_every_hour { read(FixedTimeRule::NoWildcard) } else { Ok(fixed) }
    });
    read.map_err(|error| {
        Refusal::invalid(format!(
            "cron \"{cron:.60}\" cannot be read ({error}). Write minute, hour, day, month and weekday, as in \
             \"30 9 * * 1-5\"."
        ))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::START;

    fn times(schedule: Value, after: &str, count: usize) -> Vec<String> {
        let (schedule, after) = (Schedule::deserialize(schedule).unwrap(), after.parse().unwrap());
        schedule.times(after, after).take(count).map(|due| due.format("%m-%d %H:%M").to_string()).collect()
    }

    fn in_new_york(cron: &str) -> Value {
        json!({"cron": cron, "time_zone": "America/New_York"})
    }

    #[test]
    fn a_time_that_the_clocks_skip_fires_just_after_the_gap() {
        assert_eq!(times(in_new_york("30 2 * * *"), "2026-03-07T12:00:00Z", 2), ["03-08 07:00", "03-09 06:30"]);
    }

    #[test]
    fn a_time_that_occurs_twice_fires_once() {
        assert_eq!(times(in_new_york("30 1 * * *"), "2026-10-31T12:00:00Z", 2), ["11-01 05:30", "11-02 06:30"]);
        assert_eq!(times(in_new_york("30 1,13 * * *"), "2026-11-01T00:00:00Z", 2), ["11-01 05:30", "11-01 18:30"]);
    }

    #[test]
    fn a_step_within_chosen_hours_names_times_of_day() {
        let repeated = times(in_new_york("*/30 1 * * *"), "2026-11-01T00:00:00Z", 3);
        assert_eq!(repeated, ["11-01 05:00", "11-01 05:30", "11-02 06:00"]);
        assert_eq!(times(in_new_york("*/30 1 * * *"), "2026-11-01T06:10:00Z", 1), ["11-02 06:00"]);
        assert_eq!(times(in_new_york("*/30 2 * * *"), "2026-03-08T00:00:00Z", 2), ["03-08 07:00", "03-09 06:00"]);
        assert_eq!(times(in_new_york("0 */2 * * *"), "2026-03-08T05:00:00Z", 2), ["03-08 07:00", "03-08 08:00"]);
    }

    #[test]
    fn a_pattern_for_every_hour_keeps_its_rhythm() {
        let repeated = times(in_new_york("*/30 * * * *"), "2026-11-01T05:00:00Z", 4);
        assert_eq!(repeated, ["11-01 05:30", "11-01 06:00", "11-01 06:30", "11-01 07:00"]);
    }

    #[test]
    fn a_time_that_has_no_date_in_some_zones_is_refused() {
        let last = json!({"at": Time::MAX_UTC, "time_zone": "Asia/Tokyo", "trading_days": true});
        assert!(Schedule::deserialize(last).unwrap().check().unwrap_err().detail.contains("four digits"));
    }

    #[test]
    fn trading_days_leave_out_holidays_and_weekends() {
        let opening = json!({"cron": "30 9 * * *", "time_zone": "America/New_York", "trading_days": true});
        assert_eq!(times(opening, "2026-04-02T00:00:00Z", 2), ["04-02 13:30", "04-06 13:30"]);
        assert_eq!(times(json!({"every": "1m", "trading_days": true}), "2026-04-03T12:00:00Z", 1), ["04-06 04:00"]);
        assert!(times(json!({"cron": "0 9 * * 0", "trading_days": true}), "2026-04-02T00:00:00Z", 1).is_empty());
    }

    #[test]
    fn a_schedule_is_described_in_words() {
        for (schedule, words) in [
            (in_new_york("30 9 * * 1-5"), "every weekday at 09:30 (America/New_York)"),
            (json!({"cron": "0 8 * * *", "trading_days": true}), "every trading day at 08:00 (UTC)"),
            (json!({"cron": "0 17 * * FRI"}), "at 17:00, on Friday (UTC)"),
            (
                json!({"at": "2026-03-02T00:00:00Z", "time_zone": "Asia/Tokyo"}),
                "once, on 2026-03-02 at 09:00 (Asia/Tokyo)",
            ),
        ] {
            assert_eq!(Schedule::deserialize(schedule).unwrap().describe(), words);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_latest_time_is_the_one_that_counting_finds(minutes in 20..2000_u64, away in 0..30_000_i64) {
            let schedule = Schedule { every: Some(Span::seconds(minutes * 60)), trading_days: true, ..Schedule::default() };
            let first = schedule.times(START, START).next().unwrap();
            let now = first + TimeDelta::minutes(away);
            let counted = schedule.times(START, START).take_while(|due| *due <= now).last();
            prop_assert_eq!(Some(schedule.latest(START, first, now)), counted);
        }
    }
}
