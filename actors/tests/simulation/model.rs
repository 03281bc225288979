//! A scripted model that does its job, misbehaves at times, and bills up to the last token that it may.

use std::{collections::BTreeSet, sync::Arc};

use deskhand_events::{
    Credits, Name, Reply, ToolCall, Usage,
    task::{CallPurpose, FailureKind, Purpose, Role, Task},
};
use deskhand_models::{Api, Completion, CreditsPerMillion, ModelConfig, ModelError, Models, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    chance::Chance,
    leases::Life,
    people::{MEMBERS, NOTE_MARK},
    world::Outside,
};

/// In credits for a million tokens.
const INPUT_PRICE: u64 = 500;
const OUTPUT_PRICE: u64 = 5000;
const FAILURES: [FailureKind; 6] = [
    FailureKind::Transient,
    FailureKind::Busy,
    FailureKind::Stalled,
    FailureKind::Quota,
    FailureKind::Permanent,
    FailureKind::ContextOverflow,
];

pub fn scripted(outside: &Arc<Outside>, life: Life) -> Models {
    let (input, output) = (INPUT_PRICE as f64, OUTPUT_PRICE as f64);
    let prices = CreditsPerMillion { input, output, cached: None, cache_write: Some(input), long_context: None };
    let config = ModelConfig {
        credits_per_million: Some(prices),
        max_output_tokens: Some(1000),
        context_tokens: Some(outside.context_tokens),
        max_concurrent_calls: 4,
        ..ModelConfig::new(Api::Openai, Some("http://scripted.invalid".into()), "scripted")
    };
    let outside = outside.clone();
    let script = Box::new(move |request| Box::pin(answer(outside.clone(), life, request)) as _);
    Models::scripted(Name::fixed("default"), &config, script).unwrap()
}

/// Each goal and brief starts with a tag, by which the provider tells whose request it has.
pub fn fresh_tag(chance: &Chance) -> String {
    format!("§{}§", chance.within(0..u32::MAX.into()))
}

pub fn tag_in(text: &str) -> &str {
    text.split('§').nth(1).expect("a goal or a brief has a tag")
}

#[derive(Deserialize)]
struct Body {
    messages: Vec<Message>,
    #[serde(alias = "max_completion_tokens")]
    max_tokens: u64,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    tool_calls: Vec<Call>,
    tool_call_id: Option<String>,
}

#[derive(Deserialize)]
struct Call {
    id: String,
}

/// Real providers refuse a history in which a call lacks its result, or that ends with the model's own words.
fn check_history(messages: Vec<Message>) {
    assert_ne!(messages.last().unwrap().role, "assistant", "the history is unfinished");
    let mut unanswered = Vec::new();
    for message in messages {
        if let Some(answered) = message.tool_call_id {
            let calls = unanswered.extract_if(.., |call: &mut Call| call.id == answered);
            assert_eq!(calls.count(), 1, "a result has no call");
        } else {
            assert!(unanswered.is_empty(), "a call has no result");
            unanswered = message.tool_calls;
        }
    }
    assert!(unanswered.is_empty(), "the history is unfinished");
}

async fn answer(outside: Arc<Outside>, life: Life, request: Request) -> Result<Completion, ModelError> {
    let outcome = take_request(&outside, life, str::from_utf8(&request.to_vec()).unwrap());
    outside.chance.delay(300).await;
    outcome
}

fn take_request(outside: &Outside, life: Life, request: &str) -> Result<Completion, ModelError> {
    let (chance, mut ledger) = (&outside.chance, outside.ledger.lock());
    let Body { messages, max_tokens } = serde_json::from_str(request).unwrap();
    check_history(messages);
    let mut notes = BTreeSet::new();
    assert!(request.split(NOTE_MARK).skip(1).step_by(2).all(|note| notes.insert(note)), "a request has a note twice");
    let id = ledger.task_tagged(tag_in(request));
    outside.tell(life, format_args!("calls the model for {id}"));

    let reserved = ledger.reservation(id, life);
    let up_to = |most: u64| if chance.one_in(4) { most } else { chance.within(most / 8..most + 1) };
    let usage = Usage { input: up_to(reserved.max_input_tokens), output: up_to(max_tokens), ..Usage::default() };
    let cost = Credits(Credits::whole(usage.input * INPUT_PRICE + usage.output * OUTPUT_PRICE).0 / 1_000_000);
    if chance.fault(8) {
        let (kind, may_be_billed) = (chance.pick(&FAILURES), chance.one_in(2));
        ledger.model_called(id, life, if may_be_billed { cost } else { Credits::ZERO });
        return Err(ModelError { message: "It broke.".into(), kind, retry_after: None, may_be_billed });
    }
    ledger.model_called(id, life, cost);
    let task = &ledger.tasks[&id];
    let reply = match task.spec.purpose {
        _ if reserved.purpose != CallPurpose::Step => words("So far, so good."),
        Purpose::Lead => lead(task, chance),
        _ => member(chance),
    };
    Ok(Completion { reply, usage: Some(usage), model: None })
}

fn lead(task: &Task, chance: &Chance) -> Reply {
    let (children, misbehaves) = (&task.children, chance.has_faults());
    let assign = |members: &[&str]| {
        let assignments = members.iter().map(|member| json!({ "member": member, "brief": fresh_tag(chance) }));
        calls(&[("assign", json!({ "assignments": Vec::from_iter(assignments) }))])
    };
    let unjudged = children.all.values().filter(|child| child.request.role == Role::Member && child.verdict.is_none());
    let unjudged = Vec::from_iter(unjudged.map(|child| &child.request.agent));
    match chance.within(0..10) {
        _ if children.all.is_empty() => return assign(&MEMBERS),
        0 if misbehaves => return finish(),
        1 | 2 if misbehaves => return assign(&MEMBERS[chance.within(0..MEMBERS.len() as u64) as usize..]),
        _ if children.running().next().is_some() => return words("I am waiting."),
        _ if unjudged.is_empty() => return finish(),
        _ => {}
    }
    let verdict = |member| {
        let verdict = if misbehaves { chance.pick(&["accept", "revise", "drop"]) } else { "accept" };
        let verdict = if chance.one_in(4) { "drop" } else { verdict };
        json!({ "member": member, "verdict": verdict, "feedback": "More." })
    };
    calls(&[("review", json!({ "verdicts": Vec::from_iter(unjudged.iter().map(verdict)) }))])
}

fn member(chance: &Chance) -> Reply {
    let fresh = json!({ "n": chance.within(0..1 << 48) });
    match chance.within(0..if chance.has_faults() { 16 } else { 5 }) {
        0..=2 => finish(),
        3 => calls(&[("send", fresh)]),
        4 => calls(&[("pay", fresh)]),
        5 => calls(&[("look", fresh.clone()), ("send", fresh.clone()), ("pay", fresh)]),
        6 => calls(&[("send", fresh.clone()), ("finish", json!({ "summary": "Sent." })), ("look", fresh)]),
        7 => calls(&[
            ("delegate", json!({ "agent": "helper", "brief": fresh_tag(chance), "budget": 12 })),
            ("wait_for_children", json!({})),
        ]),
        8 => calls(&[("give_up", json!({ "summary": "No." }))]),
        9 => Reply { truncated: true, ..calls(&[("send", fresh)]) },
        10 => words("Hm."),
        11 => calls(&[("nonsense", fresh)]),
        _ => calls(&[("send", fresh)]),
    }
}

fn calls(calls: &[(&str, Value)]) -> Reply {
    let call = |(at, (name, arguments)): (usize, &(&str, Value))| ToolCall {
        id: format!("call-{at}"),
        name: (*name).into(),
        arguments: arguments.to_string(),
    };
    Reply { calls: calls.iter().enumerate().map(call).collect(), ..Reply::default() }
}

fn words(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

fn finish() -> Reply {
    calls(&[("finish", json!({ "summary": "It is done." }))])
}
