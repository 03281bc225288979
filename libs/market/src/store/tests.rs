//! The store against its promises, on the embedded log.

use std::{collections::BTreeSet, num::NonZeroU32};

use chrono::TimeDelta;
use deskhand_events::{
    Id,
    market::{Mode, Price, Split},
};
use proptest::{prelude::*, test_runner::RngSeed};
use rust_decimal::Decimal;

use super::{
    packed::{Packer, Unpacker},
    *,
};

fn time(text: &str) -> Time {
    text.parse().unwrap()
}

fn acme() -> Ticker {
    "ACME".parse().unwrap()
}

fn event(kind: &str, at: &str, fields: &str) -> MarketEvent {
    MarketEvent::from_json(&format!(r#"{{"type": "{kind}", "ticker": "ACME", "at": "{at}", {fields}}}"#)).unwrap()
}

fn price(at: &str, price: u32) -> MarketEvent {
    event("price", at, &format!(r#""price": {price}"#))
}

fn intake(mode: Mode) -> Intake {
    Intake::new(mode, "test", time("2025-02-01T00:00:00Z"))
}

fn recorded(history: &History) -> Vec<MarketEvent> {
    let mut events = Vec::new();
    let scan = Scan { tickers: vec![acme(), "B".parse().unwrap()], kinds: EventKind::ALL.into(), from: None, to: None };
    let keep = |event, _: &Arc<str>| {
        events.push(event);
        ControlFlow::Continue(())
    };
    history.scan(&scan, keep).unwrap();
    events
}

#[tokio::test]
async fn an_import_is_kept_across_a_restart_and_repeating_it_stores_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let news = r#"{"type": "news", "tickers": ["ACME", "B"], "at": "2025-01-28T12:00:00Z", "headline": "Merger"}"#;
    let events = vec![
        price("2025-01-27T15:00:00Z", 100),
        event("daily_bar", "2025-01-27T21:00:00Z", r#""close": 101"#),
        MarketEvent::from_json(news).unwrap(),
    ];
    let market = Market::open(folder.path(), None).await.unwrap();
    assert_eq!(market.append(intake(Mode::History), events.clone()).await.unwrap().accepted, 3);
    drop(market);

    let market = Market::open(folder.path(), None).await.unwrap();
    let again = market.append(intake(Mode::History), events.clone()).await.unwrap();
    assert_eq!(again, Appended { known: 3, ..Appended::default() });
    assert_eq!(recorded(&market.shared.history), events);
    assert_eq!(market.follow(0).next().await.unwrap()[0].events, events);
}

#[tokio::test]
async fn a_repeated_key_is_stored_once() {
    let folder = tempfile::tempdir().unwrap();
    let market = Market::open(folder.path(), None).await.unwrap();
    let keyed = Intake { key: Some(Id::derive("key")), ..intake(Mode::Live) };
    for _ in 0..2 {
        assert_eq!(market.append(keyed.clone(), vec![price("2025-01-27T15:00:00Z", 1)]).await.unwrap().sequence, 1);
    }
    assert_eq!(market.last_sequence().await, Ok(1));
}

#[tokio::test]
async fn the_previous_close_is_the_official_one_or_else_the_last_regular_price() {
    let folder = tempfile::tempdir().unwrap();
    let market = Market::open(folder.path(), None).await.unwrap();
    let steps = [
        (price("2025-01-24T22:00:00Z", 90), None),
        (price("2025-01-24T20:59:00Z", 100), Some((100, false))),
        (price("2025-01-24T15:00:00Z", 95), Some((100, false))),
        (event("price", "2025-01-27T15:00:00Z", r#""price": 7, "previous_close": 101"#), Some((101, true))),
        (event("daily_bar", "2025-01-24T21:00:00Z", r#""close": 102"#), Some((102, true))),
        (event("daily_bar", "2025-01-27T21:00:00Z", r#""close": 8"#), Some((102, true))),
    ];
    for (event, expected) in steps {
        market.append(intake(Mode::Live), vec![event]).await.unwrap();
        let close = market.record().previous_close(acme(), "2025-01-27".parse().unwrap()).unwrap();
        assert_eq!(close.map(|close| (close.price, close.official)), expected.map(|(price, is)| (price.into(), is)));
    }
    assert_eq!(market.last_price(acme()).unwrap().price, 8.into());
    assert_eq!(market.price_at(acme(), time("2025-01-24T16:00:00Z")).unwrap().unwrap().price, 95.into());
    let closes = |minutes| {
        let candles = market.candles(acme(), NonZeroU32::new(minutes), (None, None), 3).unwrap();
        candles.iter().map(|candle| candle.close.to_string()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!((closes(0), closes(5)), ("102 8".into(), "100 90 7".into()));
}

#[tokio::test]
async fn only_live_prices_expire_and_only_with_the_time_that_the_server_ran() {
    let folder = tempfile::tempdir().unwrap();
    let market = Market::open(folder.path(), None).await.unwrap();
    let guidance = event("guidance", "2025-01-27T15:30:00Z", r#""change": "new""#);
    let (imported_too, live) = (price("2025-01-27T15:00:00Z", 1), price("2025-01-27T16:00:00Z", 2));
    market.append(intake(Mode::Live), vec![imported_too.clone(), guidance.clone(), live]).await.unwrap();
    assert_eq!(market.append(intake(Mode::History), vec![imported_too.clone()]).await.unwrap().accepted, 1);
    market.save_checkpoint("state".into()).await.unwrap();

    let (hour, start) = (Duration::from_secs(3600), time("2025-02-01T00:00:00Z"));
    for now in [start, time("2035-01-01T00:00:00Z"), start] {
        market.retain(hour, now).await.unwrap();
    }
    assert_eq!(market.last_price(acme()).unwrap().price, 2.into());
    for round in 1..=6 {
        market.retain(hour, start + RETAIN_EVERY * round).await.unwrap();
    }
    assert_eq!(market.last_price(acme()).unwrap().price, 1.into());
    assert_eq!(recorded(&market.shared.history), [imported_too.clone(), guidance.clone()]);
    assert_eq!(market.checkpoint().await.unwrap().unwrap(), "state");

    drop(market);
    let market = Market::open(folder.path(), None).await.unwrap();
    market.caught_up().await.unwrap();
    assert_eq!(recorded(&market.shared.history), [imported_too, guidance]);
}

#[tokio::test]
async fn a_daily_bar_that_is_timed_at_new_yorks_bell_keeps_its_date_in_tokyo() {
    let folder = tempfile::tempdir().unwrap();
    let market = Market::open(folder.path(), None).await.unwrap();
    let bar = r#"{"type": "daily_bar", "ticker": "7203.T", "at": "2025-01-27T21:00:00Z", "close": 5}"#;
    market.append(intake(Mode::History), vec![MarketEvent::from_json(bar).unwrap()]).await.unwrap();
    let close = market.record().previous_close("7203.T".parse().unwrap(), "2025-01-28".parse().unwrap()).unwrap();
    assert_eq!(close.unwrap().date.to_string(), "2025-01-27");
}

#[tokio::test]
async fn a_batch_that_was_damaged_before_its_backup_costs_the_restore_nothing_else() {
    let packed = |cents| {
        let batch = batch(0, &[(15, cents)]);
        let mut packer = Packer::batch(&batch);
        packer.event(&batch.events[0]);
        packer.bytes
    };
    let mut edge = Packer::batch(&batch(0, &[]));
    let (ticker, from, to) = ("VOD.L".parse().unwrap(), 1.into(), 2.into());
    edge.event(&MarketEvent::Split(Split { id: None, ticker, at: Time::MIN_UTC, from, to }));
    let (folder, sound) = (tempfile::tempdir().unwrap(), packed(500));
    let mut restore = MarketRestore::begin(folder.path(), None).await.unwrap();
    for bytes in [&sound[..sound.len() - 1], &packed(0), &edge.bytes, &sound] {
        restore.add(bytes).await.unwrap();
    }
    assert_eq!(restore.finish().await.unwrap(), 3);
    let market = Market::open(folder.path(), None).await.unwrap();
    market.caught_up().await.unwrap();
    assert_eq!(recorded(&market.shared.history), [price("2025-01-24T15:00:00Z", 5)]);
}

fn batch(sequence: u64, ticks: &[(i64, i64)]) -> Batch {
    let event = |&(hour, cents): &(i64, i64)| {
        let at = time("2025-01-24T00:00:00Z") + TimeDelta::hours(hour);
        MarketEvent::Price(Price { id: None, ticker: acme(), at, price: Decimal::new(cents, 2), previous_close: None })
    };
    let events = ticks.iter().map(event).collect();
    Batch { sequence, arrived: time("2025-02-01T00:00:00Z"), mode: Mode::Live, source: "test".into(), events }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn prices_come_back_in_time_order_however_they_arrived_and_were_flushed(
        arrivals in prop::collection::vec((prop::collection::vec(0..4000_i64, 1..120), any::<bool>()), 1..8),
        asked in 0..4000_i64,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (history, _) = History::open(&folder.path().join(INDEX_FILE), "log", 0).unwrap();
        let ticks = |hours: &mut dyn Iterator<Item = &i64>| hours.map(|&hour| (hour, hour + 1)).collect::<Vec<_>>();
        for (sequence, (hours, flush)) in (1..).zip(&arrivals) {
            history.apply(&[Arc::new(batch(sequence, &ticks(&mut hours.iter())))]).unwrap();
            if *flush {
                history.flush_now(sequence).unwrap();
            }
        }
        let hours: BTreeSet<_> = arrivals.iter().flat_map(|(hours, _)| hours.iter().copied()).collect();
        prop_assert_eq!(recorded(&history), batch(0, &ticks(&mut hours.iter())).events);
        let quote = history.price_at(acme(), batch(0, &[(asked, 1)]).events[0].at()).unwrap();
        let expected = hours.range(..=asked).next_back().map(|hour| Decimal::new(hour + 1, 2));
        prop_assert_eq!(quote.map(|quote| quote.price), expected);
    }

    #[test]
    fn a_batch_unpacks_as_it_was_packed_and_damage_is_no_panic(
        ticks in prop::collection::vec((-900_000..900_000_i64, 1..i64::MAX), 1..20),
        damage in any::<(prop::sample::Index, u8)>(),
    ) {
        let batch = batch(7, &ticks);
        let mut packer = Packer::batch(&batch);
        batch.events.iter().for_each(|event| packer.event(event));
        prop_assert_eq!(Unpacker::batch(7, &packer.bytes).unwrap(), batch);
        *damage.0.get_mut(&mut packer.bytes) = damage.1;
        drop(Unpacker::batch(7, &packer.bytes));
    }
}
