//! A scripted model that does its job, misbehaves at times, and bills up to the last token that it may.

use fastrand::Rng;
use serde_json::json;

use super::super::fixture::{MEMBERS, PRICES, calls, finish, words};
use crate::{
    Credits, Reply, Usage,
    task::{CallFailure, CallPurpose, FailureKind, Purpose, Reservation, Task, Worked},
};

/// What the call comes to, and what the provider bills for it.
pub fn answer(task: &Task, reserved: &Reservation, random: &mut Rng, misbehaves: bool) -> (Worked, Credits) {
    let mut up_to = |most: u64| if random.u8(..4) == 0 { most } else { random.u64(most / 8..=most) };
    let usage = Usage {
        input: up_to(reserved.max_input_tokens),
        output: up_to(reserved.max_output_tokens),
        ..Usage::default()
    };
    let (call, cost) = (reserved.call, PRICES.cost(&usage));
    if misbehaves && random.u8(..8) == 0 {
        let kinds = [
            FailureKind::Transient,
            FailureKind::Busy,
            FailureKind::Stalled,
            FailureKind::Quota,
            FailureKind::Permanent,
            FailureKind::ContextOverflow,
        ];
        let (kind, may_be_billed) = (kinds[random.usize(..kinds.len())], random.bool());
        let failure = CallFailure { kind, error: "It broke.".into(), retry_after_ms: None, may_be_billed };
        return (Worked::CallFailed { call, failure }, if may_be_billed { cost } else { Credits::ZERO });
    }
    let reply = match task.spec.purpose {
        _ if reserved.purpose != CallPurpose::Step => words("So far, so good."),
        Purpose::Lead => lead(task, random, misbehaves),
        _ => member(random, misbehaves),
    };
    (Worked::Replied { call, reply, usage: Some(usage), provider_model: None }, cost)
}

fn lead(task: &Task, random: &mut Rng, misbehaves: bool) -> Reply {
    let children = &task.children;
    let assign = |members: &[&str]| {
        let assignments: Vec<_> = members.iter().map(|member| json!({ "member": member, "brief": "Look." })).collect();
        calls(&[("assign", json!({ "assignments": assignments }))])
    };
    match random.u8(..10) {
        _ if children.all.is_empty() => return assign(&MEMBERS),
        0 if misbehaves => return finish(),
        1 | 2 if misbehaves => return assign(&MEMBERS[random.usize(..MEMBERS.len())..]),
        _ if children.running().next().is_some() => return words("I am waiting."),
        _ if children.assignments.is_empty() => return finish(),
        _ => {}
    }
    let verdict = |member| {
        let verdict = if misbehaves { ["accept", "revise", "drop"][random.usize(..3)] } else { "accept" };
        json!({ "member": member, "verdict": verdict, "feedback": "More." })
    };
    calls(&[("review", json!({ "verdicts": children.assignments.keys().map(verdict).collect::<Vec<_>>() }))])
}

fn member(random: &mut Rng, misbehaves: bool) -> Reply {
    let fresh = json!({ "n": random.u32(..) });
    match random.u8(..if misbehaves { 12 } else { 5 }) {
        0..=2 => finish(),
        3 => calls(&[("send", fresh)]),
        4 => calls(&[("pay", fresh)]),
        5 => calls(&[("look", fresh.clone()), ("send", fresh.clone()), ("pay", fresh)]),
        6 => calls(&[("send", fresh), ("finish", json!({ "summary": "Sent." })), ("look", json!({}))]),
        7 => calls(&[
            ("delegate", json!({ "agent": "helper", "brief": "Help.", "budget": 8 })),
            ("wait_for_children", json!({})),
        ]),
        8 => calls(&[("give_up", json!({ "summary": "No." }))]),
        9 => Reply { truncated: true, ..calls(&[("send", fresh)]) },
        10 => words("Hm."),
        _ => calls(&[("nonsense", fresh)]),
    }
}
