//! Where a ticker trades, which gives its days and hours.

use std::{cell::Cell, iter::successors};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta};
use chrono_tz::Tz;
use exchange_hours::{Exchange, ExchangeCalendar, HolidayKind};

use super::calendar::{self, Day};
use crate::{Time, automation::start_of_day};

/// Longer than any exchange's run of holidays.
const LONGEST_CLOSURE: usize = 30;
const DAY_SECONDS: u32 = 86_400;
/// 2026. Years before the library's record of an exchange get the hours of this one.
const HOURS_KNOWN_AT: Time = Time::from_timestamp_secs(1_780_000_000).unwrap();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Venue {
    Listed(Exchange),
    /// Every price counts as regular, and the day is cut at midnight in this zone.
    AllDay(Tz),
}

impl Venue {
    pub const NEW_YORK: Self = Self::Listed(Exchange::Nyse);

    pub fn zone(self) -> Tz {
        match self {
            Self::NEW_YORK => calendar::ZONE,
            Self::Listed(exchange) => ExchangeCalendar::new(exchange).tz(),
            Self::AllDay(zone) => zone,
        }
    }

    /// A zone that a trigger states counts only for a ticker that names no exchange of its own.
    pub fn or_in(self, zone: Tz) -> Self {
        if self == Self::NEW_YORK && zone != calendar::ZONE { Self::AllDay(zone) } else { self }
    }

    pub fn day_on(self, date: NaiveDate) -> Day {
        if self == Self::NEW_YORK {
            return Day::on(date);
        }
        let zone = self.zone();
        let (start, end) = (start_of_day(date, zone), start_of_day(date.succ_opt().unwrap_or(date), zone));
        let at = |seconds: u32| {
            let local = date.and_time(NaiveTime::MIN).checked_add_signed(TimeDelta::seconds(seconds.into()));
            local.and_then(|local| local.and_local_timezone(zone).earliest()).map_or(end, |at| at.to_utc())
        };
        let hours = match self {
            Self::Listed(exchange) => session(exchange, date, start).map(|(open, close)| (at(open), at(close))),
            Self::AllDay(_) => Some((start, end)),
        };
        Day { date, start, end, hours }
    }

    /// Ticks come in runs of one day, so the last answer is remembered.
    pub fn day_of(self, at: Time) -> Day {
        thread_local!(static LAST: Cell<Option<(Venue, Day)>> = const { Cell::new(None) });
        match LAST.get() {
            _ if self == Self::NEW_YORK => Day::of(at),
            Some((venue, day)) if venue == self && day.contains(at) => day,
            _ => {
                let day = self.day_on(at.with_timezone(&self.zone()).date_naive());
                LAST.set(Some((self, day)));
                day
            }
        }
    }

    pub fn date_of(self, at: Time) -> NaiveDate {
        self.day_of(at).date
    }

    pub fn previous_trading_day(self, date: NaiveDate) -> NaiveDate {
        if self == Self::NEW_YORK {
            return calendar::previous_trading_day(date);
        }
        let mut earlier = successors(date.pred_opt(), NaiveDate::pred_opt).take(LONGEST_CLOSURE);
        earlier.find(|&earlier| self.day_on(earlier).hours.is_some()).unwrap_or(date)
    }

    /// The oldest date whose close can be the one just before `date`. Without known days, a long weekend is allowed.
    pub fn oldest_previous_close(self, date: NaiveDate) -> NaiveDate {
        match self {
            Self::Listed(_) => self.previous_trading_day(date),
            Self::AllDay(_) => date - TimeDelta::days(4),
        }
    }
}

/// The first open and the last close, in seconds after midnight. A lunch break counts as part of the session.
fn session(exchange: Exchange, date: NaiveDate, start: Time) -> Option<(u32, u32)> {
    let published = ExchangeCalendar::new(exchange);
    let hours_at = |at| Some(published.hours_at(at).regular).filter(|week| !week.is_empty());
    let week = hours_at(start.checked_add_signed(TimeDelta::hours(12))?).or_else(|| hours_at(HOURS_KNOWN_AT))?;
    let rules = || week.iter().filter(|rule| rule.days[date.weekday().num_days_from_monday() as usize]);
    let open = rules().map(|rule| rule.open_ssm).min()?;
    let close = rules().map(|rule| if rule.close_ssm > rule.open_ssm { rule.close_ssm } else { DAY_SECONDS }).max()?;
    match published.holiday_on(date).map(|holiday| holiday.kind()) {
        Some(HolidayKind::Closed) => None,
        Some(HolidayKind::EarlyClose { close_ssm }) => Some((open, close_ssm)),
        Some(HolidayKind::LateOpen { open_ssm }) => Some((open_ssm, close)),
        Some(HolidayKind::LateOpenAndEarlyClose { open_ssm, close_ssm }) => Some((open_ssm, close_ssm)),
        _ => Some((open, close)),
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{Ticker, calendar::Phase},
        *,
    };

    fn venue(ticker: &str) -> Venue {
        ticker.parse::<Ticker>().unwrap().venue()
    }

    #[test]
    fn each_ticker_keeps_its_own_exchanges_days_and_hours() {
        for (ticker, at, date, phase, before) in [
            ("7203.T", "2026-03-03T02:00:00Z", "2026-03-03", Phase::Regular, "2026-03-02"),
            ("7203.T", "2026-02-23T02:00:00Z", "2026-02-23", Phase::Closed, "2026-02-20"),
            ("7203.T", "2026-02-23T23:00:00Z", "2026-02-24", Phase::BeforeOpen, "2026-02-20"),
            ("VOD.L", "2026-01-19T10:00:00Z", "2026-01-19", Phase::Regular, "2026-01-16"),
            ("VOD.L", "2025-12-24T14:00:00Z", "2025-12-24", Phase::AfterClose, "2025-12-23"),
            ("BTC-USD", "2026-03-08T23:59:59.5Z", "2026-03-08", Phase::Regular, "2026-03-07"),
        ] {
            let (venue, at) = (venue(ticker), at.parse().unwrap());
            let day = venue.day_of(at);
            let dates = [day.date, venue.previous_trading_day(day.date)].map(|date| date.to_string());
            assert_eq!((dates, day.phase(at)), ([date, before].map(String::from), phase), "{ticker} {at}");
        }
    }

    #[test]
    fn every_exchange_opens_on_a_plain_wednesday_of_any_year_and_closes_within_it() {
        let suffixes = "T HK SS SZ KQ KS TW KL SR V TO L DE SW PA AS BR LS IR MI MC ST HE CO VI IS JO AX NZ BO NS SI BK \
                        JK PS VN SA MX F OL WA TA USD";
        for venue in suffixes.split(' ').map(|suffix| venue(&format!("1234.{suffix}"))) {
            for date in ["1995-07-12", "2026-07-08", "2040-07-11"] {
                let day = venue.day_on(date.parse().unwrap());
                let is_sound = day.hours.is_some_and(|(open, close)| close - open > TimeDelta::hours(1));
                assert!(venue != Venue::NEW_YORK && is_sound && day.contains(day.bell()), "{venue:?} {day:?}");
            }
        }
    }
}
