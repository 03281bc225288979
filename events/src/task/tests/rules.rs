//! Given, when, then.

use std::{ops::Deref, sync::Arc};

use serde_json::json;

use super::fixture::{self, Desk, calls, finish, tool_ended, words};
use crate::{
    Aggregate, Code, Credits, Id, Message, Name, Refusal, Reply, Usage,
    allowance::{Headroom, PoolId},
    meter::Cap,
    task::{
        Action, Answer, Author, BudgetEdit, CallPurpose, CardDecision, Command, Control, Delivery, Edit, Event, Note,
        PauseReason, Purpose, SlotUse, State, Task, Transcript, Work, Worked,
    },
    testing::Scenario,
};

struct Given {
    desk: Desk,
    task: Scenario<Task>,
}

impl Deref for Given {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.task
    }
}

impl Given {
    /// A task whose first model call is in flight.
    fn working(budget: Option<u64>) -> Self {
        let spec = fixture::spec(Purpose::Goal, budget);
        let mut given = Self { desk: Desk::new(), task: Scenario::new(spec.stream()) };
        given.when(Command::TakeSlot { claim: 1, start: SlotUse::Start(Box::new(spec)) }).unwrap();
        given.worked(fixture::prepared());
        given
    }

    fn when(&mut self, command: Command) -> Result<Vec<Event>, Refusal> {
        self.task.when(command, &self.desk.facts(&self.task))
    }

    fn press(&mut self, control: Control) -> Result<Vec<Event>, Refusal> {
        self.when(Command::Control(control))
    }

    fn worked(&mut self, worked: Worked) -> Vec<Event> {
        self.when(Command::Worked(worked)).unwrap()
    }

    fn reply_using(&mut self, reply: Reply, input: u64) -> Vec<Event> {
        let usage = Some(Usage { input, output: 20, ..Usage::default() });
        self.worked(Worked::Replied { call: self.counts.calls, reply, usage, provider_model: None })
    }

    fn reply(&mut self, reply: Reply) -> Vec<Event> {
        self.reply_using(reply, 400)
    }

    fn step(&mut self, tool: &str, argument: u64, input: u64) {
        self.reply_using(calls(&[(tool, json!({ "n": argument }))]), input);
        self.worked(tool_ended(self.counts.calls, "call-0"));
    }

    fn say(&mut self, text: &str) -> Result<Vec<Event>, Refusal> {
        let note = Note::new(Id::derive(text), Author::Person(Name::fixed("owner")), text);
        self.press(Control::Message { note, delivery: Delivery::WhenReady })
    }

    fn history(&self, purpose: CallPurpose) -> Vec<Message> {
        let mut transcript = Transcript::default();
        (1..).zip(self.task.events.clone()).for_each(|(revision, event)| transcript.push(revision, event));
        transcript.into_messages(purpose).collect()
    }

    fn times_told(&self, text: &str) -> usize {
        self.history(CallPurpose::Step)
            .iter()
            .filter(|it| matches!(it, Message::User(told) if told.contains(text)))
            .count()
    }

    fn next_call(&self) -> Option<CallPurpose> {
        self.call.as_ref().map(|call| call.reservation.purpose)
    }
}

fn kinds(events: &[Event]) -> Vec<String> {
    events.iter().map(|event| json!(event)["type"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_usual_step_is_two_records() {
    let mut task = Given::working(Some(500));
    assert_eq!(kinds(&task.reply(calls(&[("look", json!({}))]))), ["call_settled", "tool_started"]);
    assert_eq!(kinds(&task.worked(tool_ended(1, "call-0"))), ["tool_finished", "call_reserved"]);
}

#[test]
fn a_result_that_comes_twice_is_charged_once() {
    let mut task = Given::working(None);
    let replied = Worked::Replied {
        call: 1,
        reply: words("Thinking."),
        usage: Some(Usage { input: 1000, ..Usage::default() }),
        provider_model: None,
    };
    task.worked(replied.clone());
    assert_eq!(task.worked(replied), []);
    assert_eq!(task.spent, Credits::whole(1));
}

#[test]
fn a_note_that_arrives_during_finish_is_read_once() {
    let mut task = Given::working(None);
    task.say("Add the margins").unwrap();
    task.reply(finish());
    assert_eq!((task.state(), task.times_told("Add the margins")), (State::Working, 1));
    task.reply(finish());
    assert_eq!((task.state(), task.times_told("Add the margins")), (State::Done, 1));
}

#[test]
fn an_edit_tells_the_previewed_sentence_and_outdates_a_finish() {
    let mut task = Given::working(None);
    let edit = Edit { goal: Some("Write two notes".into()), budget: Some(BudgetEdit::Set(90)), on_failure: None };
    let sentence = task.edit_sentence(&edit).unwrap();
    task.press(Control::Edit(edit)).unwrap();
    task.reply(finish());
    assert_eq!((task.state(), task.times_told(&sentence)), (State::Working, 1));
}

#[test]
fn pause_lets_the_step_in_flight_finish_and_starts_no_other() {
    let mut task = Given::working(None);
    task.step("look", 1, 400);
    task.press(Control::Pause).unwrap();
    assert_eq!((task.state(), task.actions()), (State::Working, vec![Action::Edit, Action::Resume, Action::Stop]));
    task.step("look", 2, 400);
    assert_eq!(task.counts.calls, 2);
    assert_eq!((task.pause().unwrap().reason, task.owed()), (PauseReason::Person, vec![]));
}

#[test]
fn stop_says_what_was_on_its_way_and_nothing_follows_it() {
    let mut task = Given::working(None);
    task.reply(calls(&[("send", json!({})), ("look", json!({})), ("pay", json!({}))]));
    task.press(Control::Stop).unwrap();
    let receipt = task.ending().unwrap().receipt.clone().unwrap();
    let names = |items: Vec<crate::task::ReceiptItem>| items.into_iter().map(|item| item.name).collect::<Vec<_>>();
    assert_eq!(
        (names(receipt.unknown), names(receipt.cancelled)),
        (vec!["send".into()], vec!["pay".into(), "look".into()])
    );
    assert_eq!((task.worked(tool_ended(1, "call-0")), task.owed()), (vec![], vec![]));
    assert_eq!(task.press(Control::Resume).unwrap_err().code, Code::WrongState);
}

#[test]
fn after_a_crash_only_a_harmless_tool_runs_again() {
    let mut task = Given::working(None);
    task.reply(calls(&[("send", json!({})), ("look", json!({}))]));
    assert_eq!(kinds(&task.task.recover()), ["tool_finished", "tool_started"]);
    assert_eq!(task.owed(), [Work::RunTool { call: 1, call_id: "call-1".into() }]);
}

#[test]
fn a_call_lost_to_a_crash_costs_its_reservation() {
    let mut task = Given::working(Some(500));
    let reserved = task.committed();
    task.task.recover();
    assert_eq!((task.spent, task.owed()), (reserved, vec![Work::Prepare]));
}

#[test]
fn a_denied_call_keeps_its_sibling_finish_from_standing() {
    let mut task = Given::working(None);
    task.reply(calls(&[("pay", json!({})), ("finish", json!({ "summary": "Paid." }))]));
    let answer = Answer { decision: CardDecision::Deny, reason: None, option: None };
    task.press(Control::Answer { cards: vec![task.cards[0].id], answer }).unwrap();
    assert_eq!((task.state(), task.next_call()), (State::Working, Some(CallPurpose::Step)));
}

#[test]
fn a_turn_that_only_loops_is_ended_and_two_of_them_pause_the_task() {
    let mut task = Given::working(None);
    let mut steps = 0;
    while task.call.is_some() {
        task.step("look", 0, 400);
        steps += 1;
    }
    assert_eq!((steps, task.pause().unwrap().reason), (10, PauseReason::NoProgress));
}

#[test]
fn a_budget_warns_once_and_ends_with_a_closing_summary() {
    let mut task = Given::working(Some(20));
    for step in 0.. {
        if task.next_call() != Some(CallPurpose::Step) {
            break;
        }
        task.step("look", step, 400);
    }
    assert_eq!((task.next_call(), task.times_told("Start winding down")), (Some(CallPurpose::Closing), 1));
    assert!(task.committed() <= Credits::whole(20));
    task.reply(words("I got halfway."));
    assert_eq!(task.ending().unwrap().summary, "I got halfway.");
    assert_eq!(task.actions(), [Action::Summary, Action::AddBudget, Action::Clear]);
}

#[test]
fn the_spend_cap_ends_the_turn_and_not_the_task() {
    let mut task = Given::working(None);
    Arc::make_mut(&mut task.desk.agent).spend_cap = Some(3);
    (0..8).for_each(|step| task.step("look", step, 400));
    assert_eq!((task.state(), task.counts.turns), (State::Working, 2));
}

#[test]
fn a_summary_replaces_all_but_the_goal_and_the_last_step() {
    let mut task = Given::working(None);
    task.step("look", 1, 400);
    task.step("look", 2, 95_000);
    assert_eq!((task.next_call(), task.history(CallPurpose::Summary).len()), (Some(CallPurpose::Summary), 3));
    task.reply(words("I looked once."));
    task.worked(fixture::prepared());
    let [Message::User(opening), Message::Assistant(reply), Message::ToolResult(_)] =
        &task.history(CallPurpose::Step)[..]
    else {
        panic!("unexpected history: {:?}", task.history(CallPurpose::Step));
    };
    assert!(opening.contains("Write the note") && opening.contains("I looked once."));
    assert_eq!(reply.calls[0].arguments, r#"{"n":2}"#);
}

#[test]
fn a_bare_stop_does_not_revive_a_task_that_has_just_finished() {
    let mut task = Given::working(None);
    task.reply(finish());
    task.say("Stop.").unwrap();
    assert_eq!(task.state(), State::Done);
    assert_eq!(task.say("One more thing").unwrap_err().code, Code::NeedsSlot);
}

#[test]
fn a_task_keeps_a_grant_only_while_it_draws_on_a_later_limit_for_the_same_call() {
    let mut task = Given::working(None);
    let [first, second] = [Cap::DailyRequests, Cap::WorkspaceMonth].map(|cap| cap.pool(task.task.now));
    let headroom = |pool| Headroom { pool, left: u64::MAX, is_overdrawn: false, is_counting: false };
    let grant = |pool: &PoolId| Worked::Granted { pool: pool.clone(), epoch: 0, granted: 1, is_all_there_is: false };
    let recall = |pool: &PoolId| Command::Recall { pool: pool.clone(), epoch: 0 };
    task.desk.caps = [first.clone(), second.clone()].map(headroom).into();
    task.reply(words("Hm."));
    task.worked(grant(&first));
    task.worked(grant(&second));
    assert_eq!(task.when(recall(&first)).unwrap(), []);
    assert_eq!(task.when(recall(&second)).unwrap(), [Event::AllowanceReleased { pool: second }]);
}
