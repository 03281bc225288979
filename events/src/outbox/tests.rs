//! The outbox's rules.

use super::*;
use crate::testing::{START, Scenario};

fn with_subscriptions(count: usize) -> (Scenario<Outbox>, Vec<Id>) {
    let mut outbox = Scenario::<Outbox>::new(Outbox::stream());
    let ids: Vec<_> = (0..count).map(Id::derive).collect();
    for id in &ids {
        let terms = serde_json::from_str(r#"{"to": {"way": "slack"}}"#).unwrap();
        let (project, person) = (Name::fixed("default"), Name::fixed("owner"));
        outbox.when(Command::Subscribe { subscription: *id, project, person, terms, log_end: 10 }, &()).unwrap();
    }
    (outbox, ids)
}

fn notice(kind: NoticeKind) -> Notice {
    Notice::new(kind, START, "Title".into(), "Text".into())
}

/// Tells of the record after the cursor.
fn tell(outbox: &mut Scenario<Outbox>, notice: Notice, to: &[Id]) -> Command {
    let (through, news) = (outbox.followed + 1, News::Notice { notice: notice.into(), subscriptions: to.into() });
    let command = Command::Follow { through, news: vec![(through, news)] };
    outbox.when(command.clone(), &()).unwrap();
    command
}

fn attempt(outbox: &mut Scenario<Outbox>, subscription: Id, attempt: Attempt) -> Command {
    let next = outbox.subscriptions[&subscription].next(outbox.now).unwrap();
    let command = Command::Settle { subscription, delivery: next.id, attempts: next.attempts, attempt };
    outbox.when(command.clone(), &()).unwrap();
    command
}

fn next_due(outbox: &Scenario<Outbox>, subscription: Id) -> Option<Time> {
    let subscription = &outbox.subscriptions[&subscription];
    subscription.next(outbox.now).map(|next| subscription.due(next, outbox.now))
}

#[test]
fn a_clock_that_ran_ahead_delays_neither_a_first_attempt_nor_a_retry() {
    let (mut outbox, ids) = with_subscriptions(1);
    outbox.now = START + TimeDelta::minutes(1);
    tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids);
    outbox.now = START;
    assert_eq!(next_due(&outbox, ids[0]), Some(START));
    outbox.now = START + TimeDelta::days(1);
    attempt(&mut outbox, ids[0], Attempt::Throttled { error: "No.".into(), seconds: 60 });
    assert_eq!(next_due(&outbox, ids[0]), Some(outbox.now + TimeDelta::minutes(1)));
    outbox.now = START;
    assert_eq!(next_due(&outbox, ids[0]), Some(START));
}

#[test]
fn news_or_an_attempt_that_is_reported_twice_counts_once() {
    let (mut outbox, ids) = with_subscriptions(1);
    let told = tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids);
    let attempted = attempt(&mut outbox, ids[0], Attempt::Failed("No.".into()));
    assert_eq!([outbox.when(told, &()), outbox.when(attempted, &())], [Ok(vec![]), Ok(vec![])]);
    assert_eq!(outbox.subscriptions[&ids[0]].waiting.len(), 1);
}

#[test]
fn a_notice_is_given_up_after_three_days() {
    let (mut outbox, ids) = with_subscriptions(1);
    tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids);
    while let Some(due) = next_due(&outbox, ids[0]) {
        outbox.now = due;
        attempt(&mut outbox, ids[0], Attempt::Failed("No.".into()));
    }
    let last = &outbox.subscriptions[&ids[0]].finished[0];
    assert_eq!((last.fate, last.attempts, (outbox.now - START).num_days()), (Fate::Failed, 11, 3));
}

#[test]
fn dead_endpoints_fill_only_their_own_queues() {
    let (mut outbox, ids) = with_subscriptions(6);
    for _ in 0..MAX_WAITING_EACH + 30 {
        tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids[1..]);
    }
    tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids);
    let (live, dead) = (&outbox.subscriptions[&ids[0]], &outbox.subscriptions[&ids[1]]);
    assert_eq!((live.waiting.len(), dead.waiting.len(), dead.finished.len()), (1, MAX_WAITING_EACH, 20));
    assert!(dead.finished.iter().all(|delivery| delivery.fate == Fate::Dropped));
}

#[test]
fn a_series_is_told_once_an_hour() {
    let (mut outbox, ids) = with_subscriptions(1);
    for minutes in [0, 1, 59, 60, 61] {
        let at = START + TimeDelta::minutes(minutes);
        tell(&mut outbox, Notice { at, series: Some(Id::derive("busy")), ..notice(NoticeKind::FiringSkipped) }, &ids);
    }
    assert_eq!(outbox.subscriptions[&ids[0]].waiting.len(), 2);
}

#[test]
fn an_alarm_is_told_again_only_after_it_has_cleared() {
    let (mut outbox, ids) = with_subscriptions(1);
    let alarm = Arc::new(Notice { series: Some(Id::derive("feed")), ..notice(NoticeKind::FeedSilent) });
    let told = [true, true, false, true].map(|stands| {
        let alarms = stands.then(|| alarm.clone()).into_iter().collect();
        outbox.when(Command::Observe { subscription: ids[0], alarms }, &()).unwrap();
        outbox.subscriptions[&ids[0]].waiting.len()
    });
    assert_eq!(told, [1, 1, 1, 2]);
}

#[test]
fn a_throttled_subscription_rests_as_a_whole() {
    let (mut outbox, ids) = with_subscriptions(1);
    tell(&mut outbox, notice(NoticeKind::TaskEnded), &ids);
    tell(&mut outbox, notice(NoticeKind::TaskPaused), &ids);
    attempt(&mut outbox, ids[0], Attempt::Throttled { error: "429".into(), seconds: u32::MAX });
    let subscription = &outbox.subscriptions[&ids[0]];
    assert!(
        subscription.waiting.iter().all(|delivery| subscription.due(delivery, START) == START + TimeDelta::hours(1))
    );
}

#[test]
fn an_idle_cursor_is_stored_rarely_and_never_without_a_subscription() {
    let pass = |subscriptions, through| {
        with_subscriptions(subscriptions).0.when(Command::Follow { through, news: vec![] }, &()).unwrap().len()
    };
    assert_eq!([pass(1, 500), pass(1, 20_000), pass(0, 20_000)], [0, 1, 0]);
}
