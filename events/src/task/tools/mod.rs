//! The tools that act on the task itself, and so are carried out by its rules.

mod contract;
mod delegation;
mod endings;
mod progress;
mod team;

use std::{borrow::Cow, sync::LazyLock};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Card, Ending, Facts, Mode, OnFailure, Outcome, Purpose, Task, ToolStatus,
    rules::{Deciding, end, open_card, refuse, resolve},
};
use crate::{ToolCall, ToolSpec, agent::Policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OwnTool {
    Finish,
    GiveUp,
    OfferChoices,
    Escalate,
    Assign,
    Review,
    Delegate,
    ListChildren,
    WaitForChildren,
    CancelChild,
    SetRequirements,
    UpdateTodos,
    RequestSignOff,
    TaskBoundary,
    NotifyUser,
    /// A query's one answer, under the name that the query gives it.
    Answer,
}

static NAMED: LazyLock<[(OwnTool, ToolSpec); 15]> = LazyLock::new(|| {
    [
        (OwnTool::Finish, ToolSpec::of::<endings::Finish>("finish")),
        (OwnTool::GiveUp, ToolSpec::of::<endings::GiveUp>("give_up")),
        (OwnTool::OfferChoices, ToolSpec::of::<endings::OfferChoices>("offer_choices")),
        (OwnTool::Escalate, ToolSpec::of::<endings::Escalate>("escalate")),
        (OwnTool::Assign, ToolSpec::of::<team::Assign>("assign")),
        (OwnTool::Review, ToolSpec::of::<team::Review>("review")),
        (OwnTool::Delegate, ToolSpec::of::<delegation::Delegate>("delegate")),
        (OwnTool::ListChildren, ToolSpec::of::<delegation::ListChildren>("list_children")),
        (OwnTool::WaitForChildren, ToolSpec::of::<delegation::WaitForChildren>("wait_for_children")),
        (OwnTool::CancelChild, ToolSpec::of::<delegation::CancelChild>("cancel_child")),
        (OwnTool::SetRequirements, ToolSpec::of::<contract::SetRequirements>("set_requirements")),
        (OwnTool::UpdateTodos, ToolSpec::of::<contract::UpdateTodos>("update_todos")),
        (OwnTool::RequestSignOff, ToolSpec::of::<contract::RequestSignOff>("request_sign_off")),
        (OwnTool::TaskBoundary, ToolSpec::of::<progress::TaskBoundary>("task_boundary")),
        (OwnTool::NotifyUser, ToolSpec::of::<progress::NotifyUser>("notify_user")),
    ]
});

impl OwnTool {
    fn all() -> impl Iterator<Item = (Self, &'static ToolSpec)> {
        NAMED.iter().map(|(tool, spec)| (*tool, spec))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|(_, spec)| spec.name == name).map(|(tool, _)| tool)
    }

    fn ends_task(self) -> bool {
        matches!(self, Self::Finish | Self::GiveUp | Self::OfferChoices | Self::Escalate)
    }

    /// Bookkeeping is no progress.
    pub fn counts_as_use(self) -> bool {
        matches!(self, Self::Assign | Self::Review | Self::Delegate | Self::RequestSignOff)
    }
}

/// The task's own tools that an agent's policy can switch on. `delegate` brings the tools that go with it.
pub fn optional_tools() -> impl Iterator<Item = &'static ToolSpec> {
    let is_optional = |tool| matches!(tool, OwnTool::Delegate | OwnTool::TaskBoundary | OwnTool::NotifyUser);
    OwnTool::all().filter_map(move |(tool, spec)| is_optional(tool).then_some(spec))
}

/// Whether the name is that of a tool which the task's rules carry out.
pub fn is_own_tool(name: &str) -> bool {
    OwnTool::named(name).is_some()
}

impl Task {
    fn offers(&self, tool: OwnTool, facts: &Facts) -> bool {
        let spec = &self.spec;
        let is_complex = spec.mode == Mode::Complex;
        let is_on = |name, by_default| {
            let agent = facts.definition().filter(|agent| agent.has_tools());
            agent.is_some_and(|agent| agent.policy(name).map_or(by_default, |policy| policy != Policy::Deny))
        };
        let works_on_goal = spec.takes_slot() || spec.lineage().is_some();
        works_on_goal
            && match tool {
                OwnTool::Finish | OwnTool::GiveUp => true,
                OwnTool::OfferChoices => {
                    let is_denied =
                        facts.definition().and_then(|agent| agent.policy("offer_choices")) == Some(Policy::Deny);
                    spec.takes_slot() && (spec.on_failure == OnFailure::Ask || !is_denied)
                }
                OwnTool::Escalate => spec.mode == Mode::Simple,
                OwnTool::Assign | OwnTool::Review => spec.purpose == Purpose::Lead,
                OwnTool::Delegate | OwnTool::ListChildren | OwnTool::WaitForChildren | OwnTool::CancelChild => {
                    is_on("delegate", false)
                }
                OwnTool::SetRequirements | OwnTool::UpdateTodos | OwnTool::RequestSignOff => is_complex,
                OwnTool::TaskBoundary => is_on("task_boundary", is_complex),
                OwnTool::NotifyUser => is_on("notify_user", is_complex),
                OwnTool::Answer => false,
            }
    }

    pub(super) fn own_tool(&self, name: &str, facts: &Facts) -> Option<OwnTool> {
        match &self.spec.purpose {
            Purpose::Query { answer, .. } => (answer.name == name).then_some(OwnTool::Answer),
            _ => OwnTool::named(name).filter(|tool| self.offers(*tool, facts)),
        }
    }

    /// All that its model is offered. The tools that end the task come last, since small models reach for the first.
    pub fn tool_list<'a>(&'a self, facts: &Facts, outside: Vec<Cow<'a, ToolSpec>>) -> Vec<Cow<'a, ToolSpec>> {
        let mut tools = self.own_tools(facts);
        tools.extend(outside);
        tools.sort_by_key(|spec| OwnTool::named(&spec.name).is_some_and(OwnTool::ends_task));
        tools
    }

    fn own_tools(&self, facts: &Facts) -> Vec<Cow<'_, ToolSpec>> {
        if let Purpose::Query { answer, .. } = &self.spec.purpose {
            return vec![Cow::Borrowed(answer)];
        }
        let offered = OwnTool::all().filter(|(tool, _)| self.offers(*tool, facts));
        let for_this_task = |(tool, spec)| match self.parameters_of(tool) {
            Cow::Borrowed(_) => Cow::Borrowed(spec),
            Cow::Owned(parameters) => Cow::Owned(ToolSpec { parameters, ..ToolSpec::clone(spec) }),
        };
        offered.map(for_this_task).collect()
    }

    pub(super) fn parameters_of(&self, tool: OwnTool) -> Cow<'_, Value> {
        if let Purpose::Query { answer, .. } = &self.spec.purpose {
            return Cow::Borrowed(&answer.parameters);
        }
        let mut parameters = Cow::Borrowed(&NAMED[tool as usize].1.parameters);
        if let Some(schema) = self.output_schema().filter(|_| tool == OwnTool::Finish) {
            let (parameters, mut output) = (parameters.to_mut(), schema.clone());
            // A `$ref` is read from the top of the tool's schema, so that is where its targets must be.
            for key in ["$defs", "definitions"] {
                if let Some(targets) = output.as_object_mut().and_then(|fields| fields.remove(key)) {
                    parameters[key] = targets;
                }
            }
            parameters["properties"]["output"] = output;
            parameters["required"] = serde_json::json!(["summary", "output"]);
        }
        parameters
    }

    fn output_schema(&self) -> Option<&Value> {
        self.spec.lineage()?.output_schema.as_ref()
    }
}

/// What a tool came to. A tool that fails has emitted nothing.
enum Done {
    Said(String),
    /// The call gets its result when the card is answered.
    Asks(Card),
    Ends(Ending),
}

type Tried = Result<Done, String>;

pub(super) fn run(task: &mut Deciding<'_>, tool: OwnTool, call: &ToolCall, arguments: Value, facts: &Facts) {
    match attempt(task, tool, arguments, facts) {
        Err(why) => refuse(task, call, why),
        Ok(Done::Said(text)) => resolve(task, call, ToolStatus::Ok, text),
        Ok(Done::Asks(card)) => open_card(task, card, call),
        Ok(Done::Ends(ending)) => {
            resolve(task, call, ToolStatus::Ok, "The task has ended.");
            end(task, ending);
        }
    }
}

fn attempt(task: &mut Deciding<'_>, tool: OwnTool, arguments: Value, facts: &Facts) -> Tried {
    match tool {
        OwnTool::Finish => endings::finish(task, parse(arguments)?, facts),
        OwnTool::GiveUp => endings::give_up(task, parse(arguments)?),
        OwnTool::OfferChoices => endings::offer_choices(task, parse(arguments)?),
        OwnTool::Escalate => endings::escalate(task, parse(arguments)?),
        OwnTool::Assign => team::assign(task, parse(arguments)?, facts),
        OwnTool::Review => team::review(task, parse(arguments)?, facts),
        OwnTool::Delegate => delegation::delegate(task, parse(arguments)?, facts),
        OwnTool::ListChildren => delegation::list(task, parse(arguments)?),
        OwnTool::WaitForChildren => delegation::wait(task, parse(arguments)?),
        OwnTool::CancelChild => delegation::cancel_child(task, parse(arguments)?),
        OwnTool::SetRequirements => contract::set_requirements(task, parse(arguments)?),
        OwnTool::UpdateTodos => contract::update_todos(task, parse(arguments)?),
        OwnTool::RequestSignOff => contract::request_sign_off(task, parse(arguments)?, facts),
        OwnTool::TaskBoundary => progress::task_boundary(task, parse(arguments)?),
        OwnTool::NotifyUser => progress::notify_user(task, parse(arguments)?),
        OwnTool::Answer => {
            if let Purpose::Query { answer, .. } = &task.spec.purpose {
                facts.world.fits(&answer.parameters, &arguments)?;
            }
            Ok(Done::Ends(Ending { output: Some(arguments), ..Ending::new(Outcome::Done, "Answered.") }))
        }
    }
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, String> {
    T::deserialize(arguments).map_err(|error| format!("Bad arguments: {error}. Call the tool again."))
}

fn check_text(field: &str, text: &str, most: usize) -> Result<(), String> {
    crate::Refusal::check_text(field, text, most).map_err(|refusal| refusal.detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_has_the_spec_of_its_own_name() {
        for (tool, spec) in OwnTool::all() {
            assert_eq!(format!("{tool:?}").to_lowercase(), spec.name.replace('_', ""));
            assert_eq!(NAMED[tool as usize].1, *spec);
        }
    }
}
