//! The one gate: arguments, policy, approval, policy and access again, then the intent.

use rust_decimal::Decimal;
use serde_json::Value;

use super::{Deciding, cards::open_card, halt::hold};
use crate::{
    Effect, ToolCall, ToolResult,
    agent::Policy,
    shorten,
    task::{
        Admission, Card, CardKind, Event, Facts, Mode, PendingCall, Purpose, Stage, TASK_START, ToolOutcome,
        ToolStatus, Warning,
        tools::{self, OwnTool},
    },
};

enum Action {
    Own(OwnTool),
    Run(Effect),
}

/// What the calls before this one in the reply are still doing.
#[derive(Default)]
struct Earlier {
    any: bool,
    reading: bool,
    writing: bool,
}

impl Earlier {
    /// Calls run in parallel, except that a local write keeps its place in the order.
    fn hold_up(&self, effect: Effect) -> bool {
        self.writing || (effect == Effect::Idempotent && self.reading)
    }

    fn add(&mut self, effect: Effect) {
        self.any = true;
        self.reading |= effect == Effect::ReadOnly;
        self.writing |= effect == Effect::Idempotent;
    }
}

pub(super) fn work_through_calls(task: &mut Deciding<'_>, facts: &Facts) {
    if let Some(pause) = facts.access_lost(&task.spec.runner) {
        if task.is_due() && !task.has_running_tool() {
            hold(task, pause);
        }
        return;
    }
    let mut earlier = Earlier::default();
    for PendingCall { call, stage, .. } in task.pending.clone() {
        // A tool of the task's own sees the results of all before it, and all after it see its own.
        let is_barrier = task.own_tool(&call.name, facts).is_some();
        match stage {
            Stage::Running { effect, .. } => earlier.add(effect),
            Stage::Asked { .. } => earlier.any = true,
            _ if is_barrier && earlier.any => {}
            Stage::New | Stage::Approved { .. } => take_up(task, &call, &stage, &mut earlier, facts),
        }
        if is_barrier {
            return;
        }
    }
}

fn take_up(task: &mut Deciding<'_>, call: &ToolCall, stage: &Stage, earlier: &mut Earlier, facts: &Facts) {
    let (arguments, asks, action) = match check(task, call, stage, facts) {
        Ok(checked) => checked,
        Err(why) => return refuse(task, call, why),
    };
    if asks && *stage == Stage::New {
        let card = Card::new(task.new_id(), CardKind::Tool, task.now());
        open_card(task, Card { arguments: Some(arguments), price: facts.price, ..card }, call);
        earlier.any = true;
        return;
    }
    match action {
        // The card must pin what the task itself has just written.
        Action::Own(OwnTool::RequestSignOff) if !facts.files.shows(task.files_changed_at) => {}
        Action::Own(tool) => tools::run(task, tool, call, arguments, facts),
        Action::Run(effect) => {
            if !earlier.hold_up(effect) {
                task.emit(Event::ToolStarted { call_id: call.id.clone(), tool: call.name.clone(), effect });
            }
            earlier.add(effect);
        }
    }
}

fn check(task: &Deciding<'_>, call: &ToolCall, stage: &Stage, facts: &Facts) -> Result<(Value, bool, Action), String> {
    let own = task.own_tool(&call.name, facts);
    let always_allowed = matches!(own, Some(OwnTool::SetRequirements | OwnTool::GiveUp));
    if task.spec.mode == Mode::Complex && task.contract.requirements.is_empty() && !always_allowed {
        return Err("No other tool works until you have called set_requirements.".into());
    }
    if let Purpose::Query { answer, .. } = &task.spec.purpose
        && own.is_none()
        && task.warned.contains(&Warning::NoAnswer)
    {
        return Err(format!("Only {} can be called now.", answer.name));
    }
    let under_way = task.pending.iter().filter(|pending| pending.stage != Stage::New).count() as u64;
    if *stage == Stage::New && task.counts.actions + under_way >= task.spec.limits.actions {
        return Err("The task has reached its limit of actions, so the call did not run.".into());
    }
    if let Stage::Approved { price: Some(then) } = stage {
        check_price(task, *then, facts)?;
    }
    if let Some(tool) = own {
        let asks =
            tool == OwnTool::Delegate && facts.definition().and_then(|it| it.policy(&call.name)) == Some(Policy::Ask);
        return Ok((call.arguments_for(&task.parameters_of(tool))?, asks, Action::Own(tool)));
    }
    if call.name == TASK_START && task.reply.started_task {
        return Err("busy: This reply has already started a task, and may start no other. Tell the person.".into());
    }
    let Admission { arguments, asks, effect } = facts.world.admit(call)?;
    let is_too_much = |budget: f64| call.name == TASK_START && budget > facts.project.default_budget as f64;
    let asks = asks || arguments["budget"].as_f64().is_some_and(is_too_much);
    Ok((arguments, asks, Action::Run(effect)))
}

fn check_price(task: &Deciding<'_>, then: Decimal, facts: &Facts) -> Result<(), String> {
    let (Some(most), Some(now)) = (task.spec.firing().and_then(|firing| firing.lapse_percent), facts.price) else {
        return Ok(());
    };
    let moved = now.saturating_sub(then).abs().saturating_mul(Decimal::ONE_HUNDRED);
    if moved <= most.saturating_mul(then) {
        return Ok(());
    }
    Err(format!(
        "The approval lapsed: the price has moved from {then} to {now} since the card was opened, which is more than \
         {most} %. Look again, and call the tool again if it still makes sense."
    ))
}

pub(in crate::task) fn resolve(task: &mut Deciding<'_>, call: &ToolCall, status: ToolStatus, text: impl Into<String>) {
    let result = ToolResult { call_id: call.id.clone(), text: text.into(), is_error: status != ToolStatus::Ok };
    let outcome =
        ToolOutcome { tool: call.name.clone(), status, result, files: Vec::new(), whole: None, fetched: None };
    task.emit(Event::ToolFinished(Box::new(outcome)));
}

pub(in crate::task) fn refuse(task: &mut Deciding<'_>, call: &ToolCall, why: impl AsRef<str>) {
    // An error may quote the arguments, which can be long.
    resolve(task, call, ToolStatus::Refused, shorten(why.as_ref(), crate::task::MAX_TEXT_CHARACTERS));
}
