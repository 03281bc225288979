//! What the world outside has seen. It takes nothing on the tasks' word.

use std::collections::BTreeSet;

use crate::{
    Credits, Id, Message,
    task::{CallPurpose, Event, Transcript},
};

#[derive(Default)]
pub struct Ledger {
    pub bill: Credits,
    /// What was spent or in flight when the budget was last edited, which a lower budget cannot take back.
    pub owed_when_edited: Credits,
    pub requests: u64,
    effects: BTreeSet<Id>,
    pub stop_is_acknowledged: bool,
    pub acknowledged_notes: Vec<Id>,
}

impl Ledger {
    pub fn request(&mut self, cost: Credits) {
        assert!(!self.stop_is_acknowledged, "a model was called after Stop");
        self.bill += cost;
        self.requests += 1;
    }

    pub fn tool(&mut self, key: Id, has_effect: bool) {
        assert!(!self.stop_is_acknowledged, "a tool ran after Stop");
        assert!(!has_effect || self.effects.insert(key), "an effect happened twice");
    }
}

/// Real providers refuse a history in which a call lacks its result, or that ends with the model's own words.
pub(crate) fn check_history(events: &[Event], purpose: CallPurpose) {
    let mut transcript = Transcript::default();
    (1..).zip(events).for_each(|(revision, event)| transcript.push(revision, event.clone()));
    let (mut unanswered, mut ends_with_reply) = (Vec::new(), false);
    for message in transcript.into_messages(purpose) {
        ends_with_reply = matches!(message, Message::Assistant(_));
        match message {
            Message::ToolResult(result) => {
                assert_eq!(unanswered.extract_if(.., |id| *id == result.call_id).count(), 1, "a result has no call");
            }
            _ if !unanswered.is_empty() => panic!("a call has no result"),
            Message::Assistant(reply) => unanswered = reply.calls.into_iter().map(|call| call.id).collect(),
            Message::User(_) => {}
        }
    }
    assert!(unanswered.is_empty() && !(ends_with_reply && purpose == CallPurpose::Step), "the history is unfinished");
}
