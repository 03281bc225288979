//! What the scripted model does for each kind of job.

use deskhand_tests::*;

use crate::{
    jobs::{Kind, files},
    ledger::mark,
};

pub const MEMBERS: [&str; 2] = ["first", "second"];
const EFFECTS_PER_AGENT: usize = 2;

pub fn reply(request: &Request, job: usize, kind: Kind, sink_url: &str) -> Reply {
    let step = request.results().len();
    match kind {
        _ if request.is_from("lead") => lead(request, job),
        Kind::Plan if request.offers("save_plan") && request.has_called("save_plan") => say("It is saved."),
        Kind::Plan if request.offers("save_plan") => {
            call("save_plan", json!({"title": mark(job), "markdown": "Send two requests.", "steps": ["Send"]}))
        }
        Kind::Files | Kind::Note | Kind::Erased => in_turn(request, job, &files::calls(job, kind)),
        Kind::Chat if step >= EFFECTS_PER_AGENT => say(answer(job)),
        _ if kind.finishes() && step >= EFFECTS_PER_AGENT => finish("Sent."),
        // Each step has a path of its own, so the sink sees a path twice only if an effect is repeated.
        _ => {
            let agent = MEMBERS.into_iter().find(|member| request.is_from(member)).unwrap_or("alone");
            call("http_request", json!({"method": "POST", "url": format!("{sink_url}/{job}/{agent}/{step}/")}))
        }
    }
}

pub fn answer(job: usize) -> String {
    format!("The answer to {}", mark(job))
}

/// Makes each call until it has worked. A tool may fail for want of room or of NATS, and says so. After several crashes
/// in one call its outcome is unknown, and the model looks before it publishes again.
fn in_turn(request: &Request, job: usize, calls: &[(&str, Value)]) -> Reply {
    let (results, title) = (request.results(), format!("On {}", mark(job)));
    let has_worked = |result: &&&str| ["Edited ", "Wrote ", &title, "\nsecret-"].iter().any(|it| result.contains(it));
    let is_in_doubt = results.last().is_some_and(|last| last.contains("outcome is unknown"));
    match calls.get(results.iter().filter(has_worked).count()) {
        Some(("publish", _)) if is_in_doubt => call("read_notes", json!({})),
        Some((tool, arguments)) => call(tool, arguments.clone()),
        None => finish("Done."),
    }
}

fn lead(request: &Request, job: usize) -> Reply {
    if !request.has_called("assign") {
        let brief = format!("A part of {}", mark(job));
        call("assign", json!({"assignments": MEMBERS.map(|member| json!({"member": member, "brief": brief}))}))
    } else if !request.mentions("The reports are in") {
        say("I am waiting for the reports.")
    } else if !request.has_called("review") {
        call("review", json!({"verdicts": MEMBERS.map(|member| json!({"member": member, "verdict": "accept"}))}))
    } else if !request.has_called("finish") {
        finish("The team is done.")
    } else {
        call("give_up", json!({"summary": "The members ran out of credits.", "needs": "impossible"}))
    }
}
