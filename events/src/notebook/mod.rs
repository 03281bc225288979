//! A session's notebook: its work items, decisions and plans.
//!
//! The state holds what the rules and the prompts need. The text of work items, retired decisions and closed plans is
//! only in the events, and is listed from projection tables.

mod cards;
mod decisions;
mod items;
mod plans;
#[cfg(test)]
mod tests;
mod turns;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::Code;

pub use self::{
    cards::{Offer, PlanChoice, Remark},
    decisions::{DecisionStatus, Priority, Ruling},
    items::{ItemChange, ItemStatus, WorkItem},
    plans::{ClosedPlan, Execution, Plan, PlanStatus, PlanText, Run, Seen},
    turns::{PlanTurn, TurnOutcome},
};
use crate::{Aggregate, Decision, Id, Name, Refusal, Stamp, StreamId};

/// How many work items a session can have. Decisions and plans each have the same limit.
pub const MAX_ENTRIES: usize = 10_000;
const MAX_TITLE: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notebook {
    session: Option<StreamId>,
    items: Arc<BTreeSet<Id>>,
    /// The active ones, oldest first.
    decisions: Vec<(Id, Arc<Ruling>)>,
    retired_decisions: Arc<BTreeSet<Id>>,
    /// Those that can still change: drafts, approved plans, and executed ones whose task has yet to start.
    plans: BTreeMap<Id, Arc<Plan>>,
    closed_plans: Arc<BTreeMap<Id, ClosedPlan>>,
    selected: Option<Id>,
    planning: bool,
    turn: Option<PlanTurn>,
    /// Each with whether it has been answered.
    offers: BTreeMap<Id, (Offer, bool)>,
    remarks: VecDeque<Remark>,
}

/// A command, with the session that it is for. A notebook's own name does not say which that is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub session: StreamId,
    pub action: Action,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    AddItem {
        id: Id,
        item: WorkItem,
    },
    ChangeItem {
        id: Id,
        change: ItemChange,
    },
    RecordDecision {
        id: Id,
        ruling: Ruling,
        supersedes: Option<Id>,
    },
    ArchiveDecision {
        id: Id,
    },
    WritePlan {
        id: Id,
        prompt: String,
        text: PlanText,
    },
    RefinePlan {
        seen: Seen,
        text: PlanText,
    },
    ApprovePlan(Seen),
    DiscardPlan(Seen),
    /// With `approving`, a draft is approved and consumed in one record, as its card's Run buttons do.
    ExecutePlan {
        seen: Seen,
        execution: Execution,
        budget: Option<u64>,
        approving: bool,
    },
    /// What became of starting the task that runs a plan.
    SettleRun {
        plan: Id,
        task: Id,
        refusal: Option<Refusal>,
    },
    SelectPlan(Option<Id>),
    SetPlanning(bool),
    /// `refines` is the draft to work on. Without it, the selected plan is refined, or else a new draft is made.
    StartTurn {
        task: Id,
        prompt: String,
        refines: Option<Seen>,
    },
    EndTurn {
        task: Id,
        answer: Result<PlanText, String>,
    },
    AnswerCard {
        id: Id,
        choice: PlanChoice,
    },
    CloseCard {
        id: Id,
    },
    MarkPosted {
        id: Id,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    NotebookOpened {
        session: StreamId,
    },
    ItemAdded {
        id: Id,
        item: WorkItem,
    },
    ItemChanged {
        id: Id,
        change: ItemChange,
    },
    DecisionRecorded {
        id: Id,
        ruling: Arc<Ruling>,
        supersedes: Option<Id>,
    },
    DecisionArchived {
        id: Id,
    },
    PlanDrafted {
        id: Id,
        prompt: String,
        text: PlanText,
    },
    PlanRefined {
        id: Id,
        revision: u64,
        text: PlanText,
    },
    PlanApproved {
        id: Id,
        revision: u64,
    },
    PlanDiscarded {
        id: Id,
        revision: u64,
    },
    PlanExecuted {
        id: Id,
        revision: u64,
        run: Run,
    },
    PlanRunStarted {
        id: Id,
    },
    /// The task was never created, so nothing was consumed and the plan is approved again.
    PlanRunRefused {
        id: Id,
        revision: u64,
        refusal: Refusal,
    },
    PlanSelected {
        id: Option<Id>,
    },
    PlanningSet {
        on: bool,
    },
    PlanTurnStarted(PlanTurn),
    PlanTurnEnded {
        task: Id,
        outcome: TurnOutcome,
    },
    PlanCardOffered(Offer),
    PlanCardAnswered {
        id: Id,
    },
    PlanCardClosed {
        id: Id,
    },
    RemarkQueued(Remark),
    RemarkPosted {
        id: Id,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    /// See the plan turn that has this task through.
    Turn(Id),
    OfferCard(Id),
    CloseCard(Id),
    Post(Id),
    StartRun {
        plan: Id,
        task: Id,
    },
}

impl Notebook {
    pub fn session(&self) -> Option<&StreamId> {
        self.session.as_ref()
    }

    fn events_for(&self, action: Action, person: Option<&Name>, new_id: Id) -> Result<Vec<Event>, Refusal> {
        let person = || person.ok_or_else(|| Refusal::forbidden("Only a person can do this. Ask one in the session."));
        match action {
            Action::AddItem { id, item } => self.add_item(id, item),
            Action::ChangeItem { id, change } => self.change_item(id, change),
            Action::RecordDecision { id, ruling, supersedes } => self.record_decision(id, ruling, supersedes),
            Action::ArchiveDecision { id } => self.archive_decision(id),
            Action::WritePlan { id, prompt, text } => self.write_plan(id, prompt, text),
            Action::RefinePlan { seen, text } => Ok(vec![self.refine_plan(seen, text)?]),
            Action::ApprovePlan(seen) => person().and_then(|_| self.approve_plan(seen)),
            Action::DiscardPlan(seen) => person().and_then(|_| self.discard_plan(seen)),
            Action::ExecutePlan { seen, execution, budget, approving } => self.execute_plan(
                seen,
                Run { task: new_id, execution, budget, runner: person()?.clone(), feedback: None },
                approving,
            ),
            Action::SettleRun { plan, task, refusal } => Ok(self.settle_run(plan, task, refusal)),
            Action::SelectPlan(id) => self.select_plan(id),
            Action::SetPlanning(on) if on == self.planning => Ok(Vec::new()),
            Action::SetPlanning(on) => Ok(vec![Event::PlanningSet { on }]),
            Action::StartTurn { task, prompt, refines } => self.start_turn(task, prompt, refines, person()?),
            Action::EndTurn { task, answer } => Ok(self.end_turn(task, answer)),
            Action::AnswerCard { id, choice } => Ok(self.take_choice(id, choice, person()?, new_id)),
            Action::CloseCard { id } => Ok(Vec::from_iter(self.offer(id).map(|_| Event::PlanCardClosed { id }))),
            Action::MarkPosted { id } => {
                let posted = self.next_remark().filter(|remark| remark.id == id);
                Ok(Vec::from_iter(posted.map(|_| Event::RemarkPosted { id })))
            }
        }
    }
}

fn check_room(what: &str, count: usize, most: usize, remedy: &str) -> Result<(), Refusal> {
    if count < most {
        return Ok(());
    }
    Err(Refusal::new(Code::NotebookFull, format!("This session already has {most} {what}. {remedy}")))
}

fn unknown(what: &str, id: Id) -> Refusal {
    Refusal::not_found(format!("This session has no {what} {id}. Ids from another session do not work here."))
}

impl Aggregate for Notebook {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = Work;

    fn decide(decision: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        let Command { session, action } = command;
        if session.notebook() != *decision.stream() {
            return Err(Refusal::invalid(format!("This is not the notebook of {session}.")));
        }
        let events = decision.events_for(action, decision.by().person(), decision.new_id())?;
        if decision.session.is_none() && !events.is_empty() {
            decision.emit(Event::NotebookOpened { session });
        }
        events.into_iter().for_each(|event| decision.emit(event));
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: &Stamp<'_>) {
        match event {
            Event::NotebookOpened { session } => self.session = Some(session.clone()),
            Event::ItemAdded { id, .. } => _ = Arc::make_mut(&mut self.items).insert(*id),
            Event::ItemChanged { .. } => {}
            Event::DecisionRecorded { id, ruling, supersedes } => {
                supersedes.iter().for_each(|old| self.retire_decision(*old));
                self.decisions.push((*id, ruling.clone()));
            }
            Event::DecisionArchived { id } => self.retire_decision(*id),
            Event::PlanDrafted { id, prompt, text } => _ = self.plans.insert(*id, Plan::draft(prompt, text).into()),
            Event::PlanRefined { id, revision, text } => self.revise(*id, *revision, |plan| plan.text = text.clone()),
            Event::PlanApproved { id, revision } => {
                self.revise(*id, *revision, |plan| plan.status = PlanStatus::Approved);
            }
            Event::PlanDiscarded { id, revision } => {
                self.revise(*id, *revision, |plan| plan.status = PlanStatus::Discarded);
                self.close_plan(*id);
            }
            Event::PlanExecuted { id, revision, run } => {
                self.revise(*id, *revision, |plan| (plan.status, plan.run) = (PlanStatus::Executed, Some(run.clone())));
            }
            Event::PlanRunStarted { id } => self.close_plan(*id),
            Event::PlanRunRefused { id, revision, refusal } => self.revise(*id, *revision, |plan| {
                (plan.status, plan.run, plan.refusal) = (PlanStatus::Approved, None, Some(refusal.clone()));
            }),
            Event::PlanSelected { id } => self.selected = *id,
            Event::PlanningSet { on } => self.planning = *on,
            Event::PlanTurnStarted(turn) => self.turn = Some(turn.clone()),
            Event::PlanTurnEnded { .. } => self.turn = None,
            Event::PlanCardOffered(offer) => _ = self.offers.insert(offer.id, (offer.clone(), false)),
            Event::PlanCardAnswered { id } => _ = self.offers.entry(*id).and_modify(|(_, answered)| *answered = true),
            Event::PlanCardClosed { id } => _ = self.offers.remove(id),
            Event::RemarkQueued(remark) => self.remarks.push_back(remark.clone()),
            Event::RemarkPosted { id } => self.remarks.retain(|remark| remark.id != *id),
        }
    }

    fn owed(&self) -> Vec<Work> {
        let starting =
            |(id, plan): (&Id, &Arc<Plan>)| Some(Work::StartRun { plan: *id, task: plan.run.as_ref()?.task });
        let card = |id: &Id| if self.is_on_offer(*id) { Work::OfferCard(*id) } else { Work::CloseCard(*id) };
        let mut owed: Vec<_> = self.plans.iter().filter_map(starting).chain(self.offers.keys().map(card)).collect();
        owed.extend(self.turn.as_ref().map(|turn| Work::Turn(turn.task)));
        owed.extend(self.next_remark().map(|remark| Work::Post(remark.id)));
        owed
    }
}
