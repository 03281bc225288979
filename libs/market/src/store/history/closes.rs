//! The close that a day is measured from, and what must be taken off it, as they were known at some point of the log.

use std::ops::{ControlFlow, Range};

use chrono::NaiveDate;
use deskhand_events::{
    Refusal,
    market::{Dividend, EventKind, MarketEvent, Split, Ticker, calendar::Phase},
};
use deskhand_log::LogError;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{History, events::parse};
use crate::store::packed::nanos;

/// More splits or dividends than any company has had.
const MAX_ADJUSTMENTS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = MarketClose)]
pub struct Close {
    pub date: NaiveDate,
    pub price: Decimal,
    /// From a daily bar or a feed's previous close, not from the day's last regular-hours price.
    pub official: bool,
    /// Splits that follow must not be applied to it.
    pub adjusted: bool,
}

/// What changes a close without being a move. Oldest first.
#[derive(Clone, Debug, Default)]
pub struct Adjustments {
    pub splits: Vec<Split>,
    pub dividends: Vec<Dividend>,
}

impl Extend<MarketEvent> for Adjustments {
    fn extend<T: IntoIterator<Item = MarketEvent>>(&mut self, events: T) {
        for event in events {
            match event {
                MarketEvent::Split(split) => self.splits.push(split),
                MarketEvent::Dividend(dividend) => self.dividends.push(dividend),
                _ => {}
            }
        }
    }
}

/// The history up to one batch.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(in crate::store) history: &'a History,
    pub(in crate::store) through: i64,
}

impl Record<'_> {
    /// The latest close before `date`. The latest day wins. Within a day, a daily bar beats a stated previous close,
    /// which beats a last price.
    pub fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, Refusal> {
        let venue = ticker.venue();
        let today = venue.day_on(date);
        let bar = self.latest(ticker, EventKind::DailyBar, i64::MIN..nanos(today.start), 1)?.pop();
        let mut best = bar.and_then(|event| match event {
            MarketEvent::DailyBar(bar) => {
                let date = venue.date_of(bar.at);
                Some((Close { date, price: bar.close, official: true, adjusted: bar.adjusted }, (i64::MAX, 0, 0)))
            }
            _ => None,
        });
        let bound = nanos(today.end).saturating_sub(1);
        self.history.look_back(ticker, bound, self.through.cast_unsigned(), |day, _, summary| {
            if best.is_some_and(|(best, _)| day.date < best.date || (day.date == best.date && best.official)) {
                return ControlFlow::Break(());
            }
            for tick in summary {
                let order = (tick.at, tick.entry.batch, tick.entry.place);
                let close = |date, price, official| (Close { date, price, official, adjusted: false }, order);
                let stated = tick.previous_close.map(|price| close(venue.previous_trading_day(day.date), price, true));
                let counts = day.date < date && day.phase(tick.time()) == Phase::Regular;
                let candidates = stated.into_iter().chain(counts.then(|| close(day.date, tick.price, false)));
                best = candidates.chain(best).max_by_key(|(close, order)| (close.date, close.official, *order));
            }
            ControlFlow::Continue(())
        })?;
        Ok(best.map(|(close, _)| close))
    }

    /// Those that take effect after the day `after`, up to and on the day `through`.
    pub fn adjustments(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Adjustments, Refusal> {
        let [from, to] = [after, through].map(|date| nanos(ticker.venue().day_on(date).end));
        let mut adjustments = Adjustments::default();
        for kind in [EventKind::Split, EventKind::Dividend] {
            adjustments.extend(self.latest(ticker, kind, from..to, MAX_ADJUSTMENTS)?.into_iter().rev());
        }
        Ok(adjustments)
    }

    /// Newest first, each as it then read.
    fn latest(
        &self,
        ticker: Ticker,
        kind: EventKind,
        span: Range<i64>,
        limit: usize,
    ) -> Result<Vec<MarketEvent>, LogError> {
        let sql = "SELECT iif(batch <= ?5, event, (SELECT r.event FROM repeats r WHERE r.key = e.key AND r.batch <= ?5
                                                   ORDER BY r.batch DESC, r.place DESC LIMIT 1)) AS known
                   FROM mentions m JOIN events e USING (id)
                   WHERE ticker = ?1 AND m.kind = ?2 AND m.at >= ?3 AND m.at < ?4 AND known IS NOT NULL
                   ORDER BY m.at DESC LIMIT ?6";
        let values = (ticker.as_str(), kind.as_str(), span.start, span.end, self.through, limit as i64);
        self.history.read(|reader| {
            reader.prepare_cached(sql)?.query_and_then(values, |row| parse(&row.get::<_, String>(0)?))?.collect()
        })
    }
}
