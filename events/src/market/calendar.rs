//! The New York exchange's days and hours.

use std::{cell::Cell, iter::successors};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, TimeZone, Weekday};
use chrono_tz::Tz;
use exchange_hours::{Exchange, ExchangeCalendar, HolidayKind};

use crate::Time;

pub const ZONE: Tz = chrono_tz::America::New_York;

const OPEN: TimeDelta = TimeDelta::minutes(9 * 60 + 30);
const CLOSE: TimeDelta = TimeDelta::hours(16);
const EARLY_CLOSE: TimeDelta = TimeDelta::hours(13);
/// Unplanned closures since 2000 that the published calendar lacks.
const OTHER_CLOSURES: [(i32, u32, u32); 7] =
    [(2001, 9, 11), (2001, 9, 12), (2001, 9, 13), (2001, 9, 14), (2004, 6, 11), (2007, 1, 2), (2018, 12, 5)];

/// Where a moment falls in its exchange's day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    BeforeOpen,
    Regular,
    /// From the closing bell on.
    AfterClose,
    /// A weekend or a holiday.
    Closed,
}

/// One day of an exchange, from midnight to midnight. [`Venue`](super::Venue) gives those outside New York.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Day {
    pub date: NaiveDate,
    pub start: Time,
    pub end: Time,
    /// The opening and closing bells, on a trading day.
    pub hours: Option<(Time, Time)>,
}

impl Day {
    pub fn on(date: NaiveDate) -> Self {
        Self {
            date,
            start: wall_clock(date, TimeDelta::zero()),
            end: wall_clock(date.succ_opt().unwrap_or(date), TimeDelta::zero()),
            hours: closes_after(date).map(|close| (wall_clock(date, OPEN), wall_clock(date, close))),
        }
    }

    /// The day that holds `at`. Ticks come in runs of one day, so the last answer is remembered.
    pub fn of(at: Time) -> Self {
        thread_local!(static LAST: Cell<Option<Day>> = const { Cell::new(None) });
        LAST.get().filter(|day| day.contains(at)).unwrap_or_else(|| {
            let day = Self::on(at.with_timezone(&ZONE).date_naive());
            LAST.set(Some(day));
            day
        })
    }

    pub fn contains(&self, at: Time) -> bool {
        self.start <= at && at < self.end
    }

    pub fn phase(&self, at: Time) -> Phase {
        match self.hours {
            None => Phase::Closed,
            Some((open, _)) if at < open => Phase::BeforeOpen,
            Some((_, close)) if at < close => Phase::Regular,
            Some(_) => Phase::AfterClose,
        }
    }

    /// The time of a daily bar: the closing bell, 16:00 on a closed day, or the last second of one that never closes.
    pub fn bell(&self) -> Time {
        let close = self.hours.map_or(self.end - (TimeDelta::days(1) - CLOSE), |(_, close)| close);
        close.min(self.end - TimeDelta::seconds(1))
    }
}

pub fn date_of(at: Time) -> NaiveDate {
    Day::of(at).date
}

pub(crate) fn is_trading_day(date: NaiveDate) -> bool {
    closes_after(date).is_some()
}

pub fn previous_trading_day(date: NaiveDate) -> NaiveDate {
    successors(date.pred_opt(), NaiveDate::pred_opt).find(|&earlier| is_trading_day(earlier)).unwrap_or(date)
}

fn wall_clock(date: NaiveDate, since_midnight: TimeDelta) -> Time {
    let local = date.and_time(NaiveTime::MIN + since_midnight);
    // New York changes its clocks at 02:00, which none of our times fall on.
    ZONE.from_local_datetime(&local).earliest().map_or_else(|| local.and_utc(), |at| at.to_utc())
}

/// How long after midnight the exchange closes, or `None` if it does not open.
fn closes_after(date: NaiveDate) -> Option<TimeDelta> {
    let published = ExchangeCalendar::new(Exchange::Nyse);
    let is_weekend = matches!(date.weekday(), Weekday::Sat | Weekday::Sun);
    if is_weekend || OTHER_CLOSURES.contains(&(date.year(), date.month(), date.day())) {
        return None;
    }
    if !published.holiday_coverage().is_some_and(|years| years.contains(date)) {
        return closes_by_rule(date);
    }
    match published.holiday_on(date).map(|holiday| holiday.kind()) {
        Some(HolidayKind::Closed) => None,
        Some(HolidayKind::EarlyClose { close_ssm }) => Some(TimeDelta::seconds(close_ssm.into())),
        _ => Some(CLOSE),
    }
}

/// The exchange's standing rules, for weekdays in years without a published calendar.
fn closes_by_rule(date: NaiveDate) -> Option<TimeDelta> {
    use Weekday::{Fri, Mon, Thu};
    match (date.month(), date.day(), date.weekday()) {
        (1, 1, _) | (1, 2, Mon) => None,
        (1, 15..=21, Mon) if date.year() >= 1998 => None,
        (2, 15..=21, Mon) | (5, 25..=31, Mon) | (9, 1..=7, Mon) | (11, 22..=28, Thu) => None,
        (6, 19, _) | (6, 18, Fri) | (6, 20, Mon) if date.year() >= 2022 => None,
        (7, 4, _) | (7, 3, Fri) | (7, 5, Mon) | (12, 25, _) | (12, 24, Fri) | (12, 26, Mon) => None,
        (3 | 4, _, Fri) if easter(date.year()).is_some_and(|sunday| (sunday - date).num_days() == 2) => None,
        (7, 3, _) | (11, 23..=29, Fri) | (12, 24, _) => Some(EARLY_CLOSE),
        _ => Some(CLOSE),
    }
}

/// The Gregorian computus.
fn easter(year: i32) -> Option<NaiveDate> {
    let (cycle, century) = (year % 19, year / 100);
    let full_moon = (century - century / 4 - (8 * century + 13) / 25 + 19 * cycle + 15) % 30;
    let full_moon = full_moon - full_moon / 28 * (1 - 29 / (full_moon + 1).max(1) * ((21 - cycle) / 11));
    let weekday = (year + year / 4 + full_moon + 2 - century + century / 4) % 7;
    NaiveDate::from_ymd_opt(year, 3, 28)?.checked_add_signed(TimeDelta::days((full_moon - weekday).into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn date(text: &str) -> NaiveDate {
        text.parse().unwrap()
    }

    #[test]
    fn the_day_is_cut_in_new_york_and_ends_early_after_thanksgiving() {
        for (at, day, phase) in [
            ("2021-01-29T00:30:00Z", "2021-01-28", Phase::AfterClose),
            ("2021-01-28T14:29:59Z", "2021-01-28", Phase::BeforeOpen),
            ("2021-01-28T14:30:00Z", "2021-01-28", Phase::Regular),
            ("2022-11-25T18:00:00Z", "2022-11-25", Phase::AfterClose),
            ("2022-11-24T16:00:00Z", "2022-11-24", Phase::Closed),
        ] {
            let at = at.parse().unwrap();
            assert_eq!((date_of(at), Day::of(at).phase(at)), (date(day), phase));
        }
    }

    #[test]
    fn the_previous_trading_day_skips_weekends_and_holidays_in_any_year() {
        assert_eq!(previous_trading_day(date("2012-10-31")), date("2012-10-26"));
        assert_eq!(previous_trading_day(date("2030-04-22")), date("2030-04-18"));
    }

    #[test]
    fn the_standing_rules_differ_from_the_published_calendar_only_on_unplanned_closures() {
        let days = date("2013-01-01").iter_days().take_while(|day| day.year() < 2029);
        let weekdays = days.filter(|day| day.weekday().number_from_monday() <= 5);
        let differing: Vec<_> = weekdays.filter(|&day| closes_by_rule(day) != closes_after(day)).collect();
        assert_eq!(differing, [date("2018-12-05"), date("2025-01-09")]);
    }
}
