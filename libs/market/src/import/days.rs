//! Whether a table has a row for each day, and which day each row is about.

use std::collections::HashSet;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Timelike, Weekday};

use super::{
    columns::Field,
    table::{Row, Table},
    times::Stamp,
};

const SAMPLE_ROWS: usize = 5000;

pub(super) type Dated<'a> = (&'a Row, Stamp);

pub(super) struct Dating<'a> {
    table: &'a Table<'a>,
    /// The rows are stamped at a midnight east of Greenwich, which in UTC is on the day before.
    is_a_day_early: bool,
}

impl<'a> Dating<'a> {
    pub fn of(table: &'a Table<'a>, dated: &[Dated<'_>]) -> Self {
        let plain = Self { table, is_a_day_early: false };
        let sample = &dated[..dated.len().min(SAMPLE_ROWS)];
        let weekdays: HashSet<_> = sample.iter().map(|(row, stamp)| plain.date(row, *stamp).weekday()).collect();
        let hours: Option<HashSet<_>> = sample.iter().map(|(row, stamp)| plain.evening_hour(row, *stamp)).collect();
        let is_a_day_early = hours.is_some_and(|hours| {
            // Summer time gives a second hour. No exchange opens or closes at 22:00 or 23:00 on the date that it trades.
            let fits = weekdays.contains(&Weekday::Sun) || (weekdays.len() > 1 && hours.iter().all(|hour| *hour >= 22));
            hours.len() <= 2 && fits && !weekdays.contains(&Weekday::Fri) && !weekdays.contains(&Weekday::Sat)
        });
        Self { table, is_a_day_early }
    }

    /// Vendors time a daily bar at some midnight, at the open or at the close.
    pub fn date(&self, row: &Row, stamp: Stamp) -> NaiveDate {
        let date = match stamp {
            Stamp::Exact(exact) if exact.time() != NaiveTime::MIN => self.table.venue(row).date_of(exact.to_utc()),
            _ => stamp.written().date(),
        };
        date + TimeDelta::days(self.is_a_day_early.into())
    }

    pub fn is_daily(&self, dated: &[Dated<'_>]) -> bool {
        let (table, sample) = (self.table, &dated[..dated.len().min(SAMPLE_ROWS)]);
        let place = |(row, stamp): &Dated<'_>| {
            let venue = table.venue(row);
            let at = stamp.in_zone(table.stated_zone().unwrap_or(venue.zone()));
            (at, venue.day_of(at))
        };
        let is_a_day = |it: &&Dated<'_>| it.1.written().time() == NaiveTime::MIN || place(it).0 == place(it).1.start;
        if sample.iter().filter(is_a_day).count() * 2 > sample.len() {
            return true;
        }
        let mut days = HashSet::new();
        let is_one_a_day =
            sample.iter().all(|(row, stamp)| days.insert((table.cell(row, Field::Ticker), self.date(row, *stamp))));
        let has_several_days = days.iter().map(|(_, date)| date).collect::<HashSet<_>>().len() > 1;
        let is_at_the_close = sample.iter().map(place).all(|(at, day)| at == day.bell());
        is_one_a_day && (self.is_a_day_early || is_at_the_close || (has_several_days && table.columns.has(Field::Open)))
    }

    /// The hour in UTC, if the stamp could be a midnight east of Greenwich other than that of the ticker's exchange.
    fn evening_hour(&self, row: &Row, stamp: Stamp) -> Option<u32> {
        let Stamp::Exact(exact) = stamp else { return None };
        let at = exact.to_utc();
        let is_midnight = exact.time() == NaiveTime::MIN || at == self.table.venue(row).day_of(at).start;
        (!is_midnight && at.hour() >= 11 && at.timestamp() % 1800 == 0).then(|| at.hour())
    }
}
