//! What passes between a parent and its children.

use super::{
    Deciding, cards,
    controls::wrong_state,
    halt::{hold, stop},
    queue_remark, take_over,
};
use crate::{
    Code, Credits, Id, Refusal, Time, as_data, fill,
    task::{
        Capability, Child, ChildRequest, Event, Facts, Orders, Outcome, Pause, PauseReason, Power, Report, Role,
        Status, Task,
    },
    templates,
};

/// A workflow's prompts hold the outputs of earlier steps.
const MAX_STEP_BRIEF: usize = 200_000;

impl Capability {
    /// Whether this capability lets `parent` have the child, after `others` that are asked for with it.
    fn permit_child(&self, parent: &Task, request: &ChildRequest, others: usize, now: Time) -> Result<(), Refusal> {
        self.permit(Power::Spawn, now)?;
        let longest =
            if matches!(request.role, Role::Step | Role::Container) { MAX_STEP_BRIEF } else { self.max_prompt };
        Refusal::check_text("brief", &request.brief, longest)?;
        let children = &parent.children;
        let limit = if self.max_depth == 0 {
            "The capability allows no children at this depth.".to_owned()
        } else if children.all.len() + others >= self.max_children {
            format!("The capability allows {} children in all.", self.max_children)
        } else if children.running().count() + others >= self.max_parallel {
            format!("The capability allows {} children at once. Wait for one to end.", self.max_parallel)
        } else {
            return Ok(());
        };
        Err(Refusal::new(Code::CapabilityExceeded, limit))
    }
}

pub(in crate::task) fn check_spawn(
    task: &Deciding<'_>,
    request: &ChildRequest,
    others: usize,
    facts: &Facts,
) -> Result<(), Refusal> {
    let agent = &request.agent;
    if !task.is_live() {
        return Err(wrong_state(task, "have a child"));
    } else if !facts.project.delegation {
        return Err(Refusal::new(Code::DelegationOff, "An admin has switched delegation off for this project."));
    } else if request.role != Role::Container && !facts.world.has_agent(agent) {
        return Err(Refusal::not_found(format!("This project has no agent {agent}.")));
    }
    let is_above = task.spec.lineage().is_some_and(|lineage| lineage.agents.contains(agent));
    if request.role == Role::Delegate && is_above && task.agent() != Some(agent) {
        return Err(Refusal::new(Code::Cycle, format!("This work came from {agent}, so it cannot be handed back.")));
    }
    Credits::check_whole("budget", request.budget)?;
    request.authority(&task.spec).permit_child(task, request, others, task.now())
}

pub(super) fn spawn(task: &mut Deciding<'_>, request: Box<ChildRequest>, facts: &Facts) -> Result<(), Refusal> {
    if !task.children.all.contains_key(&request.id) {
        check_spawn(task, &request, 0, facts)?;
        task.emit(Event::ChildAssigned(request));
    }
    Ok(())
}

pub(in crate::task) fn check_send_back(child: &Child) -> Result<(), Refusal> {
    match child.report.as_ref().map(|report| report.outcome) {
        Some(Outcome::Stopped) => Err(Refusal::new(Code::WrongState, "A stopped task cannot be sent back.")),
        Some(_) => Ok(()),
        None => Err(Refusal::unavailable("The child's report has not arrived yet. Try again in a moment.")),
    }
}

pub(super) fn send_back(task: &mut Deciding<'_>, child: Id, dispatch: u32, feedback: String) -> Result<(), Refusal> {
    let known =
        task.children.all.get(&child).ok_or_else(|| Refusal::not_found(format!("There is no child {child}.")))?;
    if known.dispatch > dispatch {
        return Ok(());
    } else if !task.is_live() {
        return Err(wrong_state(task, "send a child back"));
    }
    check_send_back(known)?;
    task.emit(Event::ChildSentBack { child, feedback });
    Ok(())
}

pub(in crate::task) fn cancel(task: &mut Deciding<'_>, child: Id) {
    if task.children.all.get(&child).is_some_and(|child| child.is_running() && !child.cancelled) {
        task.emit(Event::ChildCancelled { child });
    }
}

/// Lets a container that concluded go on. One that was stopped stays stopped.
pub(super) fn reopen(task: &mut Deciding<'_>, budget: Option<u64>) -> Result<(), Refusal> {
    Credits::check_whole("budget", budget)?;
    let can_revive = task.outcome() != Some(Outcome::Stopped) && task.spec.lineage().is_none();
    if !task.spec.is_container() || !(task.is_live() || can_revive) {
        return Err(wrong_state(task, "be reopened"));
    }
    if budget != task.spec.budget {
        let (budget_as_set, on_failure) = (budget, task.spec.on_failure);
        let budget = budget.map(|budget| budget.max(task.committed().rounded_up()));
        task.emit(Event::TaskEdited { goal: None, budget, budget_as_set, on_failure });
    }
    take_over(task);
    if !task.is_live() {
        task.emit(Event::TaskResumed);
    }
    Ok(())
}

pub(super) fn take_report(task: &mut Deciding<'_>, child: Id, report: Box<Report>) {
    let awaited = task.children.all.get(&child).filter(|it| it.is_running() && it.dispatch == report.dispatch);
    if let Some(agent) = awaited.map(|child| child.request.agent.clone()) {
        task.emit(Event::ChildReported { child, agent, report });
    }
}

/// A task that only waits for a child which cannot go on pauses for the same cause, so that its bar says so.
pub(super) fn pause_with_child(task: &mut Deciding<'_>, child: Id, version: u64, pause: Pause) {
    let is_current = task.children.all.get(&child).is_some_and(|child| child.orders_version == version);
    let only_waits = task.status == Status::Running && !task.is_due() && !task.has_running_tool();
    if is_current && task.spec.is_reply() {
        cancel(task, child);
    } else if is_current && only_waits {
        hold(task, pause);
    }
}

pub(super) fn obey(task: &mut Deciding<'_>, orders: Orders) {
    let Orders { mark, spec, feedback, stopped, edited_goal } = orders;
    let (before, is_new, runner) = (task.family.orders, !task.exists(), spec.runner.clone());
    if mark.version <= before.version {
        return;
    } else if is_new {
        task.emit(Event::TaskStarted(Box::new(spec)));
    }
    let edited_goal = edited_goal.filter(|_| !is_new && mark.goal_edits > before.goal_edits);
    task.emit(Event::OrdersTaken { mark, edited_goal: edited_goal.clone() });
    let is_sent_back = !is_new && mark.dispatch > before.dispatch;
    if task.outcome() == Some(Outcome::Stopped) || !(task.is_live() || is_sent_back) {
        return;
    } else if stopped {
        return stop(task);
    }
    if runner != task.spec.runner {
        task.emit(Event::RunnerChanged { runner });
    }
    if is_sent_back {
        task.emit(Event::TaskResumed);
        queue_remark(
            task,
            fill(templates::SENT_BACK, &[("feedback", &as_data("feedback", &feedback.unwrap_or_default()))]),
        );
    }
    if let Some(goal) = edited_goal.filter(|_| !task.spec.is_container()) {
        cards::withdraw_for_new_goal(task);
        queue_remark(task, fill(templates::TEAM_GOAL_EDITED, &[("goal", &goal)]));
    }
    let is_paused = task.pause_requested || task.status != Status::Running;
    // Newer orders have a child that paused itself look again, even if it never heard of its parent's pause.
    let paused_itself = task.pause().is_some_and(|pause| pause.reason != PauseReason::Person);
    if mark.paused && !is_paused {
        task.emit(Event::PauseRequested);
    } else if (before.paused || paused_itself) && !mark.paused && is_paused {
        task.emit(Event::TaskResumed);
    }
}
