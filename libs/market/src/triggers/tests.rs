//! The matcher's rules, against a record that holds splits and dividends only.

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Kind, Name, Refusal, StreamId, Time,
    automation::Place,
    market::{MarketEvent, Mode, Ticker, calendar},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, from_value, json};

use super::*;
use crate::{Adjustments, Close};

#[derive(Default)]
struct Adjusting(Vec<MarketEvent>);

impl PriceHistory for Adjusting {
    fn previous_close(&self, _: Ticker, _: NaiveDate) -> Result<Option<Close>, Refusal> {
        Ok(None)
    }

    fn adjustments(&self, _: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Adjustments, Refusal> {
        let applies = |it: &&MarketEvent| after < calendar::date_of(it.at()) && calendar::date_of(it.at()) <= through;
        let mut found = Adjustments::default();
        found.extend(self.0.iter().filter(applies).cloned());
        Ok(found)
    }
}

struct Bench {
    matcher: Matcher,
    record: Adjusting,
    trigger: Value,
    delay: TimeDelta,
}

/// A day and a time in January 2026, in New York. The 5th is a Monday.
fn at(time: &str) -> Time {
    format!("2026-01-{}:00-05:00", time.replace(' ', "T")).parse().unwrap()
}

impl Bench {
    fn new(trigger: Value) -> Self {
        let mut bench =
            Self { matcher: Matcher::default(), record: Adjusting::default(), trigger, delay: TimeDelta::zero() };
        bench.restart();
        bench
    }

    fn on_price(condition: Value) -> Self {
        Self::new(json!({"source": "price_move", "ticker": "NVDA", "condition": condition}))
    }

    /// Goes on from a checkpoint.
    fn restart(&mut self) {
        let memory = serde_json::to_vec(self.matcher.memory(at("05 00:00"))).unwrap();
        let stream = StreamId::new(&Name::fixed("default"), Kind::Automation, Name::fixed("watch"));
        let definition = from_value(json!({"agent": "analyst", "goal": "Look.", "trigger": self.trigger})).unwrap();
        self.matcher = Matcher::new(serde_json::from_slice(&memory).unwrap());
        self.matcher.set(&stream, Watch::new(&stream, &definition, Place::default()));
        self.matcher.set_watchlist(&stream.project, &Name::fixed("chips"), from_value(json!(["NVDA", "AMD"])).unwrap());
    }

    fn sees(&mut self, event: Value) -> Option<Hit> {
        let (event, mut hits) = (MarketEvent::from_json(&event.to_string()).unwrap(), Vec::new());
        self.record.0.push(event.clone());
        let arrival = Arrival { at: event.at() + self.delay, mode: Mode::Live, batch: None };
        self.matcher.observe(&event, &arrival, &self.record, &mut hits).unwrap();
        assert!(hits.len() <= 1);
        hits.pop()
    }

    fn price(&mut self, time: &str, price: &str) -> Option<Hit> {
        self.sees(json!({"type": "price", "ticker": "nvda", "at": at(time), "price": price}))
    }

    /// Checks, after a close of 100 on the 5th, whether each price fires.
    #[track_caller]
    fn expect(&mut self, prices: &[(&str, &str, bool)]) {
        assert!(self.price("05 15:59", "100").is_none(), "nothing fires without a previous close");
        for (time, price, fires) in prices {
            assert_eq!(self.price(time, price).is_some(), *fires, "{price} at {time}");
        }
    }
}

#[test]
fn a_price_fires_on_crossing_and_rearms_under_four_fifths_or_on_a_new_day() {
    Bench::on_price(json!({"direction": "up", "percent": 5})).expect(&[
        ("06 10:00", "104.9999999999999999999", false),
        ("06 10:01", "105", true),
        ("06 10:02", "110", false),
        ("06 10:03", "104", false),
        ("06 10:04", "105", false),
        ("06 10:05", "103.99", false),
        ("06 10:06", "120", true),
        ("07 09:30", "126", true),
        ("07 09:31", "100", false),
    ]);
}

#[test]
fn a_swing_from_one_side_to_the_other_is_a_crossing() {
    Bench::on_price(json!({"percent": 5})).expect(&[("06 10:00", "106", true), ("06 10:01", "94", true)]);
}

#[test]
fn an_empty_condition_counts_a_price_at_any_hour() {
    Bench::on_price(json!({})).expect(&[("06 08:00", "101", true)]);
}

#[test]
fn extended_hours_count_only_when_asked_and_are_measured_from_the_bell() {
    let prices = |extended| {
        [
            ("05 18:00", "99", false),
            ("06 08:00", "94", extended),
            ("06 09:30", "90", !extended),
            ("06 16:00", "89", false),
            ("06 17:00", "85.5", extended),
        ]
    };
    Bench::on_price(json!({"percent": 5})).expect(&prices(false));
    Bench::on_price(json!({"percent": 5, "extended_hours": true})).expect(&prices(true));
}

#[test]
fn a_tick_that_is_out_of_order_neither_fires_nor_rearms() {
    let mut bench = Bench::on_price(json!({"percent": 5}));
    bench.expect(&[("06 10:05", "106", true)]);
    bench.delay = TimeDelta::minutes(10);
    assert!(
        [("06 10:01", "100"), ("06 10:02", "90"), ("06 10:06", "107")].iter().all(|(t, p)| bench.price(t, p).is_none())
    );
}

#[test]
fn a_price_from_the_far_future_does_not_silence_the_ticker() {
    let mut bench = Bench::on_price(json!({"percent": 5}));
    bench.delay = TimeDelta::days(-20);
    bench.price("26 10:00", "100");
    bench.delay = TimeDelta::zero();
    bench.expect(&[("06 10:00", "106", true)]);
}

#[test]
fn a_late_crossing_leaves_the_trigger_armed_for_a_fresh_price() {
    let mut bench = Bench::on_price(json!({"percent": 5}));
    bench.delay = TimeDelta::hours(2);
    bench.expect(&[("06 10:00", "106", true), ("06 10:01", "107", false)]);
    bench.delay = TimeDelta::zero();
    assert!(bench.price("06 12:02", "107").is_some() && bench.price("06 12:03", "107").is_none());
}

#[test]
fn a_split_is_no_fall_and_an_unrecorded_one_is_doubted() {
    let mut bench = Bench::on_price(json!({"percent": 5}));
    bench.sees(json!({"type": "split", "ticker": "NVDA", "at": at("06 00:00"), "from": 1, "to": 3}));
    bench.expect(&[("06 09:30", "100.5", false), ("06 09:31", "34.99", false), ("06 09:32", "35", true)]);
    let doubt = bench.price("07 09:30", "8.8").unwrap().movement.unwrap().doubt.unwrap();
    assert!(doubt.contains("4-for-1"), "{doubt}");
}

#[test]
fn going_ex_dividend_is_no_fall() {
    let mut bench = Bench::on_price(json!({"percent": 5}));
    bench.sees(json!({"type": "dividend", "ticker": "NVDA", "at": at("06 00:00"), "amount": 8}));
    bench.expect(&[("06 09:30", "92.2", false), ("06 09:31", "87.41", false), ("06 09:32", "87.4", true)]);
}

#[test]
fn a_ticker_fires_in_its_own_exchanges_hours_and_a_coin_at_any_time() {
    for (followed, posted, time, fires) in [
        ("7203.T", "TYO:7203", "2026-03-03T02:00:00Z", true),
        ("7203.T", "7203.T", "2026-03-03T15:00:00Z", false),
        ("09988.HK", "9988.HK", "2026-03-03T03:00:00Z", true),
        ("BTC-USD", "BTC/USD", "2026-03-07T03:00:00Z", true),
        ("TSX:T", "T", "2026-03-03T15:00:00Z", false),
    ] {
        let mut bench = Bench::new(json!({"source": "price_move", "ticker": followed, "condition": {"percent": 5}}));
        let hit =
            bench.sees(json!({"type": "price", "ticker": posted, "at": time, "price": 80, "previous_close": 100}));
        assert_eq!(hit.is_some(), fires, "{posted} at {time}");
    }
}

#[test]
fn a_stated_zone_cuts_the_day_of_a_ticker_that_names_no_exchange() {
    let trigger =
        json!({"source": "price_move", "ticker": "NVDA", "time_zone": "Asia/Tokyo", "condition": {"percent": 5}});
    Bench::new(trigger).expect(&[("06 09:59", "110", false), ("06 10:00", "116", true)]);
}

#[test]
fn one_story_is_one_event_across_outlets_tickers_and_restarts() {
    let condition = json!({"keywords": ["export ban"], "exclude": ["rumour"]});
    let mut bench = Bench::new(json!({"source": "news", "watchlist": "chips", "condition": condition}));
    for (id, time, tickers, headline, duplicate) in [
        ("1", "05 10:00", json!(["INTC", "NVDA", "AMD"]), "Export ban widens", Some(false)),
        ("2", "05 11:00", json!(["AMD"]), "EXPORT BAN  widens", Some(true)),
        ("1", "05 12:00", json!(["NVDA"]), "Export ban widens again", Some(true)),
        ("3", "06 10:00", json!(["AMD"]), "Export ban widens", Some(false)),
        ("4", "06 11:00", json!(["AMD"]), "Export ban is a rumour", None),
        ("5", "06 11:00", json!(["AMD"]), "Export banks rally", None),
        ("6", "06 11:00", json!(["INTC"]), "Export ban lifted", None),
    ] {
        let hit =
            bench.sees(json!({"type": "news", "id": id, "tickers": tickers, "at": at(time), "headline": headline}));
        assert_eq!(hit.map(|hit| hit.duplicate), duplicate, "{headline}");
        bench.restart();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_restart_from_the_checkpoint_changes_no_hit(steps in prop::collection::vec((1..300_i64, 90..110_u32), 0..60)) {
        let mut benches = [(); 2].map(|()| Bench::on_price(json!({"percent": 5, "extended_hours": true})));
        let mut now = at("05 12:00");
        for (minutes, price) in steps {
            now += TimeDelta::minutes(minutes);
            benches[0].restart();
            let event = json!({"type": "price", "ticker": "NVDA", "at": now, "price": price});
            let [restarted, steady] = benches.each_mut().map(|bench| bench.sees(event.clone()).map(|hit| hit.movement));
            prop_assert_eq!(restarted, steady);
        }
    }
}
