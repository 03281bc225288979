//! One ticker's day: its last price, the close that it is measured from, and the thresholds that it has crossed.

use std::collections::BTreeMap;

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Id, Refusal, Time,
    automation::Direction,
    market::{MarketEvent, Mode, Ticker, Venue, calendar::Phase},
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Arrival, Watch,
    measure::{Base, Measure},
};
use crate::{Adjustments, Close, Record};

/// A trigger re-arms once the move is under this share of its threshold.
const REARM_SHARE: Decimal = Decimal::from_parts(8, 0, 0, false, 1);
/// A price that is dated further ahead than this must not make all true prices look out of order.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(5);

/// What is on record about a ticker. It is asked about once a day for each ticker that has a price trigger.
pub trait PriceHistory {
    fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, Refusal>;
    fn adjustments(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Adjustments, Refusal>;
}

impl PriceHistory for Record<'_> {
    fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, Refusal> {
        Record::previous_close(self, ticker, date)
    }

    fn adjustments(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Adjustments, Refusal> {
        Record::adjustments(self, ticker, after, through)
    }
}

impl Adjustments {
    /// What `close` does not yet allow for on `date`.
    pub(crate) fn since(
        history: &impl PriceHistory,
        ticker: Ticker,
        close: Close,
        date: NaiveDate,
    ) -> Result<Self, Refusal> {
        let all = history.adjustments(ticker, close.date, date)?;
        Ok(if close.adjusted { Self { splits: Vec::new(), ..all } } else { all })
    }
}

/// A price or a daily bar.
#[derive(Clone, Copy)]
pub(super) struct Tick {
    pub ticker: Ticker,
    pub at: Time,
    price: Decimal,
    stated_close: Option<Decimal>,
    is_close: bool,
    adjusted: bool,
}

impl Tick {
    pub fn of(event: &MarketEvent) -> Option<Self> {
        let (ticker, price, stated_close, is_close, adjusted) = match event {
            MarketEvent::Price(tick) => (tick.ticker, tick.price, tick.previous_close, false, false),
            MarketEvent::DailyBar(bar) => (bar.ticker, bar.close, None, true, bar.adjusted),
            _ => return None,
        };
        Some(Self { ticker, at: event.at(), price, stated_close, is_close, adjusted })
    }

    fn place(&self, venue: Venue) -> (NaiveDate, Phase) {
        if self.is_close {
            return (self.ticker.venue().date_of(self.at), Phase::Regular);
        }
        let day = venue.day_of(self.at);
        (day.date, day.phase(self.at))
    }
}

/// What a tick amounts to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reading {
    OutOfOrder,
    NoClose,
    Moved(Measure),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Crossing {
    up: bool,
    rearm_under: Decimal,
    /// A late price started nothing, so the first fresh one beyond the threshold still counts.
    late: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Book {
    last_at: Option<Time>,
    last_arrival: Time,
    date: NaiveDate,
    after_bell: bool,
    /// The book keeps closes of its own, because the record has a retention period.
    earlier: Option<Close>,
    today: Option<Close>,
    /// The previous close that today's prices came with.
    stated: Option<Decimal>,
    crossed: BTreeMap<Id, Crossing>,
    /// `None` until it has been looked up.
    #[serde(skip)]
    base: Option<Option<Base>>,
}

impl Book {
    /// The record has changed, so the close must be looked up again.
    pub fn distrust(&mut self) {
        self.base = None;
    }

    pub fn read(
        &mut self,
        tick: &Tick,
        venue: Venue,
        arrival: &Arrival,
        history: &impl PriceHistory,
    ) -> Result<Reading, Refusal> {
        let (date, phase) = tick.place(venue);
        let is_ahead = |at: Time| at - arrival.at > CLOCK_SKEW;
        let goes_back = self.last_at.is_some_and(|last| tick.at < last) || date < self.date;
        // A replay is in order, so one that goes back between batches is another replay.
        let is_new_replay = arrival.mode == Mode::Replay && arrival.at != self.last_arrival;
        if goes_back && (is_new_replay || (self.last_at.is_some_and(is_ahead) && !is_ahead(tick.at))) {
            *self = Self::default();
        } else if goes_back || (tick.is_close && self.after_bell && date == self.date) {
            // It may still be news about a close, which the record now holds.
            if tick.is_close || date < self.date || self.after_bell {
                self.distrust();
            }
            return Ok(Reading::OutOfOrder);
        }
        self.note(tick, date, phase);
        self.last_arrival = arrival.at;
        let base = match self.base {
            Some(base) => base,
            None => *self.base.insert(self.look_up(tick.ticker, venue, history)?),
        };
        let Some(measure) = base.and_then(|base| base.measure(tick.price, phase == Phase::Regular)) else {
            return Ok(Reading::NoClose);
        };
        let way = |crossing: &Crossing| if crossing.up { Direction::Up } else { Direction::Down };
        self.crossed.retain(|_, crossing| measure.reaches(way(crossing), crossing.rearm_under));
        Ok(Reading::Moved(measure))
    }

    /// Whether the move takes this trigger over its threshold, which it then remembers.
    pub fn crosses(&mut self, watch: &Watch, measure: &Measure, late: bool) -> bool {
        let condition = &watch.trigger.condition;
        let crosses = (measure.regular_hours || condition.counts_extended_hours())
            && measure.reaches(condition.direction.unwrap_or_default(), watch.threshold())
            && self.crossed.get(&watch.key).is_none_or(|crossing| crossing.late && !late);
        if crosses {
            let (up, rearm_under) = (measure.percent() > Decimal::ZERO, watch.threshold() * REARM_SHARE);
            self.crossed.insert(watch.key, Crossing { up, rearm_under, late });
        }
        crosses
    }

    fn note(&mut self, tick: &Tick, date: NaiveDate, phase: Phase) {
        if date != self.date {
            *self = Self { date, earlier: self.today.take().or(self.earlier.take()), ..Self::default() };
        }
        if phase == Phase::AfterClose && !self.after_bell {
            self.after_bell = true;
            self.crossed.clear();
            self.distrust();
        }
        if tick.stated_close.is_some() && tick.stated_close != self.stated {
            self.stated = tick.stated_close;
            self.distrust();
        }
        if phase == Phase::Regular {
            self.today = Some(Close { date, price: tick.price, official: tick.is_close, adjusted: tick.adjusted });
        }
        self.last_at = Some(tick.at);
    }

    fn look_up(&self, ticker: Ticker, venue: Venue, history: &impl PriceHistory) -> Result<Option<Base>, Refusal> {
        let best = |own: Option<Close>, before: NaiveDate| -> Result<_, Refusal> {
            // The record knows the last price of the ticker's own day only.
            let recorded = history.previous_close(ticker, before)?.filter(|it| it.official || venue == ticker.venue());
            Ok(own.into_iter().chain(recorded).max_by_key(|close| (close.date, close.official)))
        };
        if self.after_bell
            && let Some(close) = best(self.today, self.date + TimeDelta::days(1))?
            && close.date == self.date
        {
            return Ok(Base::new(close.price, &Adjustments::default(), None));
        }
        let yesterday = venue.previous_trading_day(self.date);
        let close = match self.stated {
            Some(price) => Some(Close { date: yesterday, price, official: true, adjusted: false }),
            None => best(self.earlier, self.date)?,
        };
        let Some(close) = close else { return Ok(None) };
        let stale = Some(close.date).filter(|date| *date < venue.oldest_previous_close(self.date));
        Ok(Base::new(close.price, &Adjustments::since(history, ticker, close, self.date)?, stale))
    }
}
