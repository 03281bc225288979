//! Plans: drafted, refined, approved by a person, and consumed once.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, MAX_ENTRIES, MAX_TITLE, Notebook, cards::remark, check_room, unknown};
use crate::{Code, Credits, Id, Name, Refusal};

pub(super) const MAX_PROMPT: usize = 4000;
const MAX_MARKDOWN: usize = 30_000;
const MAX_STEPS: usize = 50;
const MAX_STEP: usize = 500;
const MAX_OPEN: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanText {
    pub title: String,
    pub markdown: String,
    pub steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Draft,
    Approved,
    Executed,
    Discarded,
}

/// A plan, at the revision that the sender of a command saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Seen {
    pub plan: Id,
    pub revision: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "as", rename_all = "snake_case")]
pub enum Execution {
    /// One turn.
    Direct,
    Goal {
        turns: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub task: Id,
    pub execution: Execution,
    pub budget: Option<u64>,
    pub runner: Name,
    /// What the person wrote on the plan's card as they started the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub prompt: String,
    pub text: PlanText,
    pub revision: u64,
    pub status: PlanStatus,
    pub run: Option<Run>,
    /// Why the last attempt to run it started nothing.
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClosedPlan {
    pub status: PlanStatus,
    pub task: Option<Id>,
}

impl PlanStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Approved => "approved",
            Self::Executed => "executed",
            Self::Discarded => "discarded",
        }
    }
}

impl Execution {
    pub const DEFAULT_TURNS: u32 = 5;
    const MAX_TURNS: u32 = 50;

    pub fn turns(self) -> u32 {
        match self {
            Self::Direct => 1,
            Self::Goal { turns } => turns,
        }
    }
}

impl PlanText {
    /// The same limits as [`PlanText::check`], for the tool that saves a plan.
    pub fn schema() -> serde_json::Value {
        let text = |most: usize| serde_json::json!({"type": "string", "pattern": "\\S", "maxLength": most});
        serde_json::json!({
            "type": "object",
            "properties": {
                "title": text(MAX_TITLE),
                "markdown": text(MAX_MARKDOWN),
                "steps": {"type": "array", "items": text(MAX_STEP), "minItems": 1, "maxItems": MAX_STEPS},
            },
            "required": ["title", "markdown", "steps"],
            "additionalProperties": false,
        })
    }

    fn check(&self) -> Result<(), Refusal> {
        Refusal::check_text("title", &self.title, MAX_TITLE)?;
        Refusal::check_text("markdown", &self.markdown, MAX_MARKDOWN)?;
        if !(1..=MAX_STEPS).contains(&self.steps.len()) {
            return Err(Refusal::invalid(format!("A plan has 1 to {MAX_STEPS} steps, not {}.", self.steps.len())));
        }
        (1..).zip(&self.steps).try_for_each(|(at, step)| Refusal::check_text(&format!("Step {at}"), step, MAX_STEP))
    }

    /// The whole plan as one Markdown document.
    pub fn document(&self) -> String {
        let steps: Vec<_> = (1..).zip(&self.steps).map(|(number, step)| format!("{number}. {step}")).collect();
        format!("# {}\n\n{}\n\n## Steps\n\n{}", self.title, self.markdown.trim(), steps.join("\n"))
    }
}

impl Plan {
    pub(super) fn draft(prompt: &str, text: &PlanText) -> Self {
        Self {
            prompt: prompt.into(),
            text: text.clone(),
            revision: 1,
            status: PlanStatus::Draft,
            run: None,
            refusal: None,
        }
    }
}

impl Notebook {
    pub fn open_plan(&self, id: Id) -> Option<&Arc<Plan>> {
        self.plans.get(&id)
    }

    pub fn closed_plan(&self, id: Id) -> Option<&ClosedPlan> {
        self.closed_plans.get(&id)
    }

    pub fn selected(&self) -> Option<(Id, &Plan)> {
        let id = self.selected?;
        Some((id, self.plans.get(&id)?))
    }

    /// The plan, if it has one of the statuses that `verb` needs.
    fn plan_for(&self, id: Id, verb: &str, statuses: &[PlanStatus]) -> Result<&Plan, Refusal> {
        let status = match (self.plans.get(&id), self.closed_plans.get(&id)) {
            (Some(plan), _) if statuses.contains(&plan.status) => return Ok(plan),
            (Some(plan), _) => plan.status,
            (None, Some(closed)) => closed.status,
            (None, None) => return Err(unknown("plan", id)),
        };
        let (reason, actions): (_, &[&str]) = match status {
            PlanStatus::Draft => ("is a draft. Approve it first", &["refine", "approve", "discard"]),
            PlanStatus::Approved => ("is approved. Run it, or discard it and write another", &["execute", "discard"]),
            PlanStatus::Executed => ("has been executed, and a plan runs only once. Write another", &[]),
            PlanStatus::Discarded => ("was discarded. Write another", &[]),
        };
        let refusal = Refusal::new(Code::WrongState, format!("Plan {id} cannot be {verb}: it {reason}."));
        Err(Refusal { actions: actions.iter().map(ToString::to_string).collect(), ..refusal })
    }

    pub(super) fn plan_as_seen(&self, seen: Seen, verb: &str, statuses: &[PlanStatus]) -> Result<&Plan, Refusal> {
        let Seen { plan: id, revision } = seen;
        match self.plan_for(id, verb, statuses)? {
            plan if plan.revision == revision => Ok(plan),
            Plan { revision: current, .. } => Err(Refusal::new(
                Code::StaleRevision,
                format!("Plan {id} is at revision {current}, not {revision}. Read it again, then repeat this."),
            )),
        }
    }

    pub(super) fn check_room_for_plan(&self) -> Result<(), Refusal> {
        check_room("open plans", self.plans.len(), MAX_OPEN, "Run or discard one.")?;
        check_room("plans", self.plans.len() + self.closed_plans.len(), MAX_ENTRIES, "Go on in another session.")
    }

    pub(super) fn write_plan(&self, id: Id, prompt: String, text: PlanText) -> Result<Vec<Event>, Refusal> {
        if self.plans.contains_key(&id) || self.closed_plans.contains_key(&id) {
            return Ok(Vec::new());
        }
        Refusal::check_length("prompt", &prompt, MAX_PROMPT)?;
        text.check()?;
        self.check_room_for_plan()?;
        Ok(vec![Event::PlanDrafted { id, prompt, text }])
    }

    pub(super) fn refine_plan(&self, seen: Seen, text: PlanText) -> Result<Event, Refusal> {
        self.plan_as_seen(seen, "refined", &[PlanStatus::Draft])?;
        text.check()?;
        Ok(Event::PlanRefined { id: seen.plan, revision: seen.revision + 1, text })
    }

    pub(super) fn approve_plan(&self, seen: Seen) -> Result<Vec<Event>, Refusal> {
        self.plan_as_seen(seen, "approved", &[PlanStatus::Draft])?;
        Ok(vec![Event::PlanApproved { id: seen.plan, revision: seen.revision + 1 }])
    }

    pub(super) fn discard_plan(&self, seen: Seen) -> Result<Vec<Event>, Refusal> {
        self.plan_as_seen(seen, "discarded", &[PlanStatus::Draft, PlanStatus::Approved])?;
        let mut events = vec![Event::PlanDiscarded { id: seen.plan, revision: seen.revision + 1 }];
        events.extend((self.selected == Some(seen.plan)).then_some(Event::PlanSelected { id: None }));
        Ok(events)
    }

    pub(super) fn execute_plan(&self, seen: Seen, run: Run, approving: bool) -> Result<Vec<Event>, Refusal> {
        let statuses = [PlanStatus::Approved, PlanStatus::Draft];
        let plan = self.plan_as_seen(seen, "run", if approving { &statuses } else { &statuses[..1] })?;
        if !(1..=Execution::MAX_TURNS).contains(&run.execution.turns()) {
            return Err(Refusal::invalid(format!("turns must be from 1 to {}.", Execution::MAX_TURNS)));
        }
        Credits::check_whole("budget", run.budget)?;
        let mut events = if plan.status == PlanStatus::Draft { self.approve_plan(seen)? } else { Vec::new() };
        events.push(Event::PlanExecuted { id: seen.plan, revision: seen.revision + events.len() as u64 + 1, run });
        events.extend(self.selected.map(|_| Event::PlanSelected { id: None }));
        events.extend(self.planning.then_some(Event::PlanningSet { on: false }));
        Ok(events)
    }

    pub(super) fn settle_run(&self, id: Id, task: Id, refusal: Option<Refusal>) -> Vec<Event> {
        let Some(Plan { run: Some(run), revision, .. }) = self.plans.get(&id).map(Arc::as_ref) else {
            return Vec::new();
        };
        match refusal {
            _ if run.task != task => Vec::new(),
            None => vec![Event::PlanRunStarted { id }],
            Some(refusal) => {
                let text = format!("Plan {id} did not start, and is still approved. {refusal}");
                let refused = Event::PlanRunRefused { id, revision: revision + 1, refusal };
                vec![refused, Event::PlanSelected { id: Some(id) }, remark(task, &run.runner, text)]
            }
        }
    }

    pub(super) fn select_plan(&self, id: Option<Id>) -> Result<Vec<Event>, Refusal> {
        if let Some(id) = id {
            self.plan_for(id, "selected", &[PlanStatus::Draft, PlanStatus::Approved])?;
        }
        Ok(Vec::from_iter((self.selected != id).then_some(Event::PlanSelected { id })))
    }

    pub(super) fn revise(&mut self, id: Id, revision: u64, change: impl FnOnce(&mut Plan)) {
        if let Some(plan) = self.plans.get_mut(&id).map(Arc::make_mut) {
            (plan.revision, plan.refusal) = (revision, None);
            change(plan);
        }
    }

    pub(super) fn close_plan(&mut self, id: Id) {
        if let Some(plan) = self.plans.remove(&id) {
            let closed = ClosedPlan { status: plan.status, task: plan.run.as_ref().map(|run| run.task) };
            Arc::make_mut(&mut self.closed_plans).insert(id, closed);
        }
    }
}
