use super::*;
use crate::testing::{START, Scenario};

fn version(text: &str) -> Arc<Version> {
    let written = Written { text: text.into(), pieces: Vec::new() };
    let subject = Some(Subject::Filings("ACME".parse().unwrap()));
    let figure = Figure {
        kind: FigureKind::Figure,
        formula: String::new(),
        filters: String::new(),
        pinned: None,
        value: Decimal::ONE,
        unit: String::new(),
        text: String::new(),
        inputs: vec![Input { subject, ..input("") }],
        notes: Vec::new(),
    };
    let (title, text, written_title) = ("Acme".into(), text.into(), written.clone());
    let edition =
        Edition { title, text, written_title, body: written, as_of: START, is_backdated: false, figures: vec![figure] };
    Arc::new(Version { edition, byline: Byline::default() })
}

fn input(call: &str) -> Input {
    let (unit, text) = Default::default();
    Input {
        call: call.into(),
        value: Decimal::ONE,
        unit,
        text,
        subject: None,
        is_provisional: false,
        sources: Vec::new(),
    }
}

fn published() -> Scenario<Note> {
    let mut note = Scenario::<Note>::new(Note::stream(&Name::fixed("default"), Id::derive("note")));
    note.when(Command::Publish(version("First.")), &()).unwrap();
    note
}

fn changed(state: State, value: i64, call: &str) -> Finding {
    Finding::Changed(Change {
        state,
        value: value.into(),
        text: String::new(),
        cause: String::new(),
        inputs: vec![input(call)],
    })
}

/// What the check recorded, if anything, and the news in it.
fn check(note: &mut Scenario<Note>, finding: Option<Finding>) -> Option<Option<State>> {
    let findings = Vec::from_iter(finding.map(|finding| (0, finding)));
    let command = Command::Check { after: note.events.len() as u64, as_of: note.now, findings };
    note.when(command, &()).unwrap().first().map(Event::news)
}

#[test]
fn each_change_is_news_once_and_a_check_that_finds_nothing_new_records_nothing() {
    let mut note = published();
    assert_eq!(check(&mut note, None), None);
    assert_eq!(check(&mut note, Some(changed(State::Outdated, 2, "Q2"))), Some(Some(State::Outdated)));
    assert_eq!(check(&mut note, Some(changed(State::Outdated, 2, "Q3"))), Some(None));
    assert_eq!(check(&mut note, Some(changed(State::Restated, 3, "Q1"))), Some(Some(State::Restated)));
    assert_eq!(check(&mut note, Some(changed(State::Restated, 3, "Q1"))), None);
    assert_eq!(check(&mut note, Some(changed(State::Restated, 4, "Q1"))), Some(Some(State::Restated)));
    assert_eq!((check(&mut note, None), note.state()), (Some(None), State::Current));
    assert_eq!(check(&mut note, Some(changed(State::Restated, 3, "Q1"))), Some(None));
}

#[test]
fn a_source_out_of_reach_changes_no_state_and_is_tried_again_less_and_less() {
    let mut note = published();
    check(&mut note, Some(changed(State::Restated, 3, "Q1")));
    let mut gaps = Vec::new();
    for _ in 0..4 {
        assert_eq!(check(&mut note, Some(Finding::Unchecked("EDGAR is down.".into()))), Some(None));
        let due = note.due().unwrap();
        gaps.push((due - note.now).num_minutes());
        note.now = due;
    }
    assert_eq!((gaps, note.state()), (vec![5, 5, 10, 20], State::Restated));
    check(&mut note, Some(changed(State::Restated, 3, "Q1")));
    assert!(note.unchecked.is_empty() && note.due().is_none());
}

#[test]
fn a_check_counts_whatever_its_clock_says_unless_the_note_has_changed_since_it_began() {
    let mut note = published();
    note.now += TimeDelta::hours(1);
    check(&mut note, Some(changed(State::Restated, 3, "Q1")));
    let on_a_slow_clock = |after| Command::Check { after, as_of: START, findings: Vec::new() };
    assert_eq!(note.when(on_a_slow_clock(1), &()).unwrap_err().code, Code::StaleRevision);
    note.when(on_a_slow_clock(2), &()).unwrap();
    assert_eq!(note.state(), State::Current);
    note.when(Command::Revise { content: version("Second."), after: None }, &()).unwrap();
    assert_eq!(note.when(on_a_slow_clock(3), &()).unwrap_err().code, Code::StaleRevision);
    assert!(note.when(Command::Revise { content: version("Second."), after: None }, &()).unwrap().is_empty());
    assert_eq!((note.version, note.state()), (2, State::Current));
}

#[test]
fn a_withdrawal_wins_and_ends_the_following() {
    let mut note = published();
    check(&mut note, Some(changed(State::Tripped, 1, "")));
    assert!(note.when(Command::Withdraw { reason: " ".into() }, &()).is_err());
    note.when(Command::Withdraw { reason: "Wrong company.".into() }, &()).unwrap();
    assert_eq!((note.state(), note.followed_until()), (State::Withdrawn, None));
    assert_eq!(check(&mut note, None), None);
}
