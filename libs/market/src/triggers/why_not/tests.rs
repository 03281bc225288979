//! The explanation against a matcher that met the same events as they came.

use deskhand_events::{
    Name,
    automation::{Edition, Listings, Place},
    market::{MarketEvent, Mode},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{from_value, json};

use super::*;
use crate::{
    Intake,
    triggers::{Arrival, Matcher, Watch, rehearsal::trial_stream},
};

/// Hours count from the start of Monday 5 January 2026 in New York.
#[derive(Clone, Debug)]
enum Act {
    Save { percent: u8, direction: &'static str, extended_hours: bool },
    SwitchListing,
    Prices(Mode, Vec<(i64, u32)>),
    Close(Mode, i64, u32),
    Dividend(i64),
}

fn act() -> impl Strategy<Value = Act> {
    let mode = || prop::sample::select(&[Mode::Live, Mode::Live, Mode::Live, Mode::History][..]);
    let save = (2..8_u8, prop::sample::select(&["up", "down", "either"][..]), any::<bool>());
    prop_oneof![
        2 => save.prop_map(|(percent, direction, extended_hours)| Act::Save { percent, direction, extended_hours }),
        1 => Just(Act::SwitchListing),
        10 => (mode(), prop::collection::vec((-2..4_i64, 90..110_u32), 1..4)).prop_map(|(mode, it)| Act::Prices(mode, it)),
        2 => (mode(), -3..2_i64, 95..105_u32).prop_map(|(mode, day, close)| Act::Close(mode, day, close)),
        1 => (0..2_i64).prop_map(Act::Dividend),
    ]
}

/// Each price or close that came, with what the live matcher made of it.
async fn live(market: &Market, acts: Vec<Act>) -> (Timeline, Vec<(Time, Verdict)>) {
    let (stream, list, ticker) = (trial_stream(), Name::fixed("chips"), "NVDA".parse::<Ticker>().unwrap());
    let monday: Time = "2026-01-05T00:00:00-05:00".parse().unwrap();
    let (mut timeline, mut listings) = (Timeline::default(), Listings { now: [ticker].into(), ..Listings::default() });
    let (mut matcher, mut verdicts, mut hour, mut batch) = (Matcher::default(), Vec::new(), 8, 0);
    matcher.set_watchlist(&stream.project, &list, listings.now.clone());
    for (turn, act) in (1..).zip(acts) {
        let now = monday + TimeDelta::days(30) + TimeDelta::seconds(turn);
        let on = |days| ticker.venue().day_of(monday + TimeDelta::hours(hour) + TimeDelta::days(days));
        let (mode, events) = match act {
            Act::Save { percent, direction, extended_hours } => {
                let condition = json!({"percent": percent, "direction": direction, "extended_hours": extended_hours});
                let trigger = json!({"source": "price_move", "watchlist": list, "condition": condition});
                let definition = from_value(json!({"agent": "analyst", "goal": "Look.", "trigger": trigger})).unwrap();
                let sees_after = Place::end_of("log", batch);
                matcher.set(&stream, Watch::new(&stream, &definition, sees_after));
                timeline.editions.push(Edition { at: now, definition, sees_after });
                continue;
            }
            Act::SwitchListing => {
                let is_added = !listings.now.remove(&ticker) && listings.now.insert(ticker);
                listings.changes.entry(ticker).or_default().push((now, is_added));
                matcher.set_watchlist(&stream.project, &list, listings.now.clone());
                continue;
            }
            Act::Close(mode, day, close) => {
                (mode, vec![json!({"type": "daily_bar", "at": on(day).bell(), "close": close})])
            }
            Act::Dividend(day) => (Mode::Live, vec![json!({"type": "dividend", "at": on(day).start, "amount": 3})]),
            Act::Prices(mode, prices) => {
                let price = |(place, (hours, price))| {
                    hour += hours;
                    let at = monday + TimeDelta::hours(hour) + TimeDelta::seconds(turn * 4 + place);
                    json!({"type": "price", "at": at, "price": price})
                };
                (mode, (0..).zip(prices).map(price).collect())
            }
        };
        let read = |mut event: serde_json::Value| {
            event["ticker"] = json!(ticker);
            MarketEvent::from_json(&event.to_string()).unwrap()
        };
        let intake = Intake { only_new: false, ..Intake::new(mode, "test", now) };
        let events = Vec::from_iter(events.into_iter().map(read));
        batch = market.append(intake, events.clone()).await.unwrap().sequence;
        for event in events {
            let mut hits = Vec::new();
            matcher.observe(&event, &Arrival { at: now, mode, batch: None }, &market.record(), &mut hits).unwrap();
            let verdict = match timeline.editions.last().and_then(|edition| edition.definition.trigger.as_ref()) {
                _ if event.kind().adjusts_close() => continue,
                _ if mode == Mode::History => Verdict::Imported,
                None => Verdict::NotSaved,
                Some(_) if listings.now.is_empty() => Verdict::NotFollowed,
                Some(trigger) => Verdict::of(trigger, hits.first(), matcher.last_reading()),
            };
            verdicts.push((event.at(), verdict));
        }
    }
    timeline.watchlists.insert(list, listings);
    (timeline, verdicts)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_price_is_explained_as_the_matcher_took_it_whatever_came_later(acts in prop::collection::vec(act(), 10..50)) {
        let (folder, runtime) = (tempfile::tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
        let market = runtime.block_on(Market::open(folder.path(), None)).unwrap();
        let (timeline, verdicts) = runtime.block_on(live(&market, acts));
        prop_assume!(!timeline.editions.is_empty());
        let tickers = ["NVDA".parse().unwrap()].into();
        let ask = |question| explain(&market, &timeline, Source::PriceMove, &tickers, &question).unwrap();
        for &(moment, _) in &verdicts {
            let mut expected = Vec::from_iter(verdicts.iter().filter(|it| it.0 == moment).map(|it| it.1));
            if expected.iter().any(|verdict| *verdict != Verdict::Imported) {
                expected.retain(|verdict| *verdict != Verdict::Imported);
            }
            let found = ask(Question { moment: Some(moment), ..Question::default() });
            prop_assert_eq!(Vec::from_iter(found.iter().map(|it| it.verdict)), expected, "{}: {:#?}", moment, found);
        }
        let dates = BTreeSet::from_iter(verdicts.iter().map(|(at, _)| deskhand_events::market::calendar::date_of(*at)));
        let days = dates.into_iter().flat_map(|date| ask(Question { date: Some(date), ..Question::default() }));
        let crossings = BTreeSet::from_iter(days.filter(|it| it.matched).filter_map(|it| it.at));
        prop_assert_eq!(crossings, verdicts.iter().filter(|it| it.1 == Verdict::Met).map(|it| it.0).collect());
    }
}
