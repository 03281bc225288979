//! The automation's rules: given, when, then.

use chrono::TimeDelta;
use proptest::{prelude::*, test_runner::RngSeed};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Outcome::*, *};
use crate::{Aggregate, Id, Kind, Name, StreamId, testing::Scenario};

struct Desk {
    automation: Scenario<Automation>,
    batches: u64,
}

fn save(fields: Value) -> Command {
    let mut whole = json!({"agent": "analyst", "goal": "Write a note."});
    whole.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Command::Save { definition: Deserialize::deserialize(whole).unwrap(), market_end: Place::default() }
}

fn outcomes(events: &[Event]) -> Vec<Outcome> {
    let outcome = |event: &Event| if let Event::FiringDecided(receipt) = event { Some(receipt.outcome) } else { None };
    events.iter().filter_map(outcome).collect()
}

impl Desk {
    fn new(fields: Value) -> Self {
        let stream = StreamId::new(&Name::fixed("default"), Kind::Automation, Name::fixed("watch"));
        let mut desk = Self { automation: Scenario::new(stream), batches: 0 };
        desk.when(save(fields));
        desk
    }

    fn on_news(at_most: u32, when_busy: &str) -> Self {
        let trigger = json!({"source": "news", "watchlist": "chips", "at_most": at_most, "at_most_per_ticker": 2});
        Self::new(json!({"trigger": trigger, "when_busy": when_busy, "lateness": "1h"}))
    }

    fn when(&mut self, command: Command) -> Vec<Outcome> {
        outcomes(&self.automation.when(command, &()).unwrap())
    }

    fn turn_on(&mut self) -> Vec<Outcome> {
        self.when(Command::TurnOn { market_end: Place { batch: self.batches, ..Place::default() } })
    }

    fn story(&mut self, ticker: &str) -> Match {
        self.batches += 1;
        let now = self.automation.now;
        let event = json!({"type": "news", "tickers": [ticker], "at": now, "headline": "Results"});
        let evidence = Evidence::deserialize(json!({"ticker": ticker, "event": event, "source": "test"})).unwrap();
        let place = Place { log: Id::default(), batch: self.batches, index: 0 };
        Match { place, arrived: now, evidence, duplicate: false }
    }

    fn hears(&mut self, tickers: &[&str]) -> Vec<Outcome> {
        let matches = tickers.iter().map(|ticker| self.story(ticker)).collect();
        self.when(Command::Consider(matches))
    }

    /// Does the work that is owed, with `answer` for an attempt.
    fn works(&mut self, answer: Answer) -> Vec<Outcome> {
        match self.automation.owed().first() {
            Some(&Work::Start { attempt }) => self.when(Command::Answer { attempt, answer }),
            Some(&Work::AwaitTarget { blocked }) => self.when(Command::TargetFreed { blocked }),
            None => Vec::new(),
        }
    }

    fn waits(&mut self, minutes: i64) -> Vec<Outcome> {
        self.automation.now += TimeDelta::minutes(minutes);
        outcomes(&self.automation.advance(&()))
    }
}

#[test]
fn a_match_that_is_delivered_again_adds_nothing() {
    let mut desk = Desk::on_news(5, "skip");
    let story = Command::Consider(vec![desk.story("NVDA")]);
    desk.when(story.clone());
    assert_eq!(desk.works(Answer::Started), [Fired]);
    assert_eq!(desk.automation.when(story, &()), Ok(vec![]));
}

#[test]
fn a_busy_target_does_not_use_up_the_cap_which_starts_again_each_day() {
    let mut desk = Desk::on_news(1, "skip");
    desk.hears(&["NVDA"]);
    assert_eq!(desk.works(Answer::Busy), [Busy]);
    desk.hears(&["NVDA", "AMD"]);
    assert_eq!(desk.works(Answer::Started), [Fired, DailyCap]);
    desk.waits(24 * 60);
    desk.hears(&["AMD"]);
    assert_eq!(desk.works(Answer::Started), [Fired]);
}

#[test]
fn one_ticker_cannot_take_more_than_its_share() {
    let mut desk = Desk::on_news(5, "skip");
    let decided = ["NVDA", "NVDA", "NVDA", "AMD"].map(|ticker| [desk.hears(&[ticker]), desk.works(Answer::Started)]);
    assert_eq!(decided.concat().concat(), [Fired, Fired, DailyCap, Fired]);
}

#[test]
fn the_queue_merges_a_ticker_and_drops_what_grows_late() {
    let mut desk = Desk::on_news(9, "queue");
    desk.hears(&["NVDA", "AMD", "INTC", "AMD"]);
    assert_eq!(desk.works(Answer::Started), [Fired, Queued, Queued, Queued]);
    desk.works(Answer::Started);
    assert_eq!(desk.automation.attempt.as_ref().unwrap().firing.merged.len(), 1);
    assert_eq!(desk.works(Answer::Started), [Fired]);
    assert_eq!(desk.waits(60), [Late]);
    assert_eq!((desk.automation.owed(), desk.automation.alarm()), (vec![], None));
}

#[test]
fn it_sees_only_what_arrives_while_it_is_on() {
    let mut desk = Desk::on_news(5, "skip");
    desk.when(Command::TurnOff);
    assert_eq!(desk.hears(&["NVDA"]), [Off]);
    let earlier = desk.story("NVDA");
    desk.turn_on();
    assert_eq!(desk.automation.when(Command::Consider(vec![earlier]), &()), Ok(vec![]));
}

#[test]
fn run_now_works_when_off_and_leaves_the_cap_alone() {
    let mut desk = Desk::on_news(1, "skip");
    desk.when(Command::TurnOff);
    desk.when(Command::RunNow { firing: Id::derive("click") });
    assert_eq!(desk.works(Answer::Started), [Fired]);
    assert_eq!(desk.automation.live_caps.total(desk.automation.now.date_naive()), 0);
}

#[test]
fn an_attempt_keeps_its_target_through_an_edit() {
    let mut desk = Desk::on_news(5, "skip");
    desk.hears(&["NVDA"]);
    desk.when(save(json!({"agent": "other", "schedule": {"every": "1h"}})));
    assert_eq!(desk.automation.attempt.as_ref().unwrap().definition.agent, Some(Name::fixed("analyst")));
}

#[test]
fn after_downtime_only_the_last_missed_time_is_made_up() {
    let mut desk = Desk::new(json!({"schedule": {"every": "15m"}, "lateness": "10m"}));
    assert_eq!([desk.waits(50), desk.works(Answer::Started)].concat(), [Late, Late, Fired]);
    assert_eq!(desk.waits(22), [Late]);
    assert_eq!(desk.waits(365 * 24 * 60 + 3), [Late; 101]);
    assert_eq!(desk.works(Answer::Started), [Fired]);
}

#[test]
fn a_definition_that_cannot_work_is_refused_with_its_cause() {
    let news = |condition| json!({"trigger": {"source": "news", "ticker": "A", "condition": condition}});
    for (fields, cause) in [
        (json!({}), "one of schedule and trigger"),
        (json!({"channel": "desk", "schedule": {"every": "1h"}}), "one of agent and channel"),
        (json!({"schedule": {"cron": "61 * * * *"}}), "cannot be read"),
        (json!({"schedule": {"cron": "0 0 30 2 *"}}), "no time in the future"),
        (json!({"schedule": {"at": "2020-01-01T00:00:00Z"}}), "no time in the future"),
        (json!({"schedule": {"every": "0s"}}), "at least 1 second"),
        (json!({"trigger": {"source": "price_move", "ticker": "A", "condition": {"percent": -5}}}), "without a sign"),
        (news(json!({"percent": 5})), "not of News"),
        (news(json!({"keywords": [" "]})), "is empty"),
    ] {
        let refusal = Desk::on_news(1, "skip").automation.when(save(fields), &()).unwrap_err();
        assert!(refusal.detail.contains(cause), "{refusal}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_match_gets_one_last_word_and_the_cap_holds(steps in prop::collection::vec(0..9_u8, 0..60), queues: bool) {
        let mut desk = Desk::on_news(3, if queues { "queue" } else { "skip" });
        for step in steps {
            match step {
                0..=2 => desk.hears(&["NVDA", "AMD", "INTC"][usize::from(step)..]),
                3 | 4 => desk.works(Answer::Started),
                5 => desk.works(Answer::Busy),
                6 => desk.waits(7),
                7 => desk.when(Command::TurnOff),
                _ => desk.turn_on(),
            };
        }
        while !desk.automation.owed().is_empty() {
            desk.works(Answer::Started);
        }
        let events = &desk.automation.events;
        let merged = events.iter().filter(|event| matches!(event, Event::FiringMerged { .. })).count();
        let last_words = outcomes(events).into_iter().filter(|outcome| *outcome != Queued).count();
        prop_assert_eq!((last_words + merged) as u64, desk.batches);
        prop_assert!(outcomes(events).into_iter().filter(|outcome| *outcome == Fired).count() <= 3);
    }
}

#[test]
fn a_watchlist_queues_by_default_and_its_prices_may_wait_for_a_day() {
    let mut desk = Desk::new(json!({"trigger": {"source": "price_move", "watchlist": "chips"}}));
    desk.hears(&["AAPL", "NVDA", "AMD"]);
    assert_eq!(desk.works(Answer::Started), [Fired, Queued, Queued]);
    assert_eq!(desk.waits(3 * 60), []);
    assert_eq!([desk.works(Answer::Started), desk.works(Answer::Started)].concat(), [Fired]);
    assert_eq!(desk.waits(21 * 60), [Late]);
}

#[test]
fn the_same_start_in_other_words_is_not_started_afresh() {
    let fall = |condition| json!({"trigger": {"source": "price_move", "ticker": "A", "condition": condition}});
    for (saved, again) in [
        (fall(json!({"percent": 5})), fall(json!({"percent": "5.0", "direction": "either"}))),
        (json!({"schedule": {"every": "1h"}}), json!({"schedule": {"every": "60m", "time_zone": "Asia/Tokyo"}})),
    ] {
        let mut desk = Desk::new(saved);
        let before = (desk.automation.since, desk.automation.next_due);
        desk.waits(10);
        desk.when(save(again));
        assert_eq!((desk.automation.since, desk.automation.next_due), before);
    }
}

#[test]
fn a_schedule_follows_a_clock_that_is_put_right_and_ignores_a_small_step_back() {
    let mut desk = Desk::new(json!({"schedule": {"every": "1h"}}));
    let first = desk.automation.next_due;
    desk.waits(365 * 24 * 60);
    desk.works(Answer::Started);
    let ahead = desk.automation.next_due;
    desk.waits(-1);
    assert_eq!(desk.automation.next_due, ahead);
    desk.waits(1 - 365 * 24 * 60);
    assert_eq!(desk.automation.next_due, first);
}

#[test]
fn a_clock_that_strays_and_comes_back_makes_no_time_due_again() {
    for minutes in [-24 * 60, 24 * 60] {
        let mut desk = Desk::new(json!({"schedule": {"every": "1m"}}));
        desk.waits(2);
        desk.works(Answer::Started);
        let next = desk.automation.next_due;
        desk.waits(minutes);
        desk.waits(-minutes - 1);
        assert_eq!(desk.automation.next_due, next, "{minutes}");
    }
}
