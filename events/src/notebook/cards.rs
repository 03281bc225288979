//! The card that offers a plan which a turn has saved, and what the notebook says in its session.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, Execution, Notebook, Run, Seen};
use crate::{Id, Name, Refusal};

/// A card, which a task of the same id holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = PlanOffer)]
pub struct Offer {
    pub id: Id,
    pub seen: Seen,
    pub runner: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanChoice {
    Approve,
    /// Any words go to the run.
    Run(Execution, Option<String>),
    /// With words, a plan turn starts on them at once.
    Revise(Option<String>),
}

/// A message that is still to be posted in the session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub id: Id,
    pub text: String,
    /// The person whose request it answers.
    pub runner: Name,
}

pub(super) fn remark(cause: Id, runner: &Name, text: String) -> Event {
    Event::RemarkQueued(Remark { id: Id::derive(format_args!("{cause}/remark")), text, runner: runner.clone() })
}

impl Notebook {
    pub fn offer(&self, id: Id) -> Option<&Offer> {
        self.offers.get(&id).map(|(offer, _)| offer)
    }

    pub fn open_offers(&self) -> impl Iterator<Item = &Offer> {
        self.offers.values().map(|(offer, _)| offer).filter(|offer| self.is_on_offer(offer.id))
    }

    /// The goal of the task that holds the card. A plan that is closed has no title here any more.
    pub fn goal_of(&self, offer: &Offer) -> String {
        let title = self.plans.get(&offer.seen.plan).map(|plan| &plan.text.title);
        title.map_or("Decide on a plan".into(), |title| format!("Decide on the plan: {title}"))
    }

    pub fn next_remark(&self) -> Option<&Remark> {
        self.remarks.front()
    }

    /// Whether the card has no answer yet, and its plan has not changed since.
    pub(super) fn is_on_offer(&self, id: Id) -> bool {
        self.offers.get(&id).is_some_and(|(Offer { seen, .. }, answered)| {
            !answered && self.plans.get(&seen.plan).is_some_and(|plan| plan.revision == seen.revision)
        })
    }

    /// The card is answered by now, so a choice that cannot be carried out is explained in the session.
    pub(super) fn take_choice(&self, id: Id, choice: PlanChoice, person: &Name, task: Id) -> Vec<Event> {
        let Some(seen) = self.offer(id).map(|offer| offer.seen).filter(|_| self.is_on_offer(id)) else {
            return Vec::new();
        };
        let carried_out = match choice {
            PlanChoice::Approve => self.approve_plan(seen),
            PlanChoice::Run(execution, feedback) => {
                self.execute_plan(seen, Run { task, execution, budget: None, runner: person.clone(), feedback }, true)
            }
            PlanChoice::Revise(words) => self.revise_in_chat(seen, words, person, task),
        };
        let rest = carried_out.unwrap_or_else(|refusal| vec![remark(id, person, refusal.detail)]);
        [Event::PlanCardAnswered { id }].into_iter().chain(rest).collect()
    }

    fn revise_in_chat(
        &self,
        seen: Seen,
        words: Option<String>,
        person: &Name,
        task: Id,
    ) -> Result<Vec<Event>, Refusal> {
        let mut events = self.select_plan(Some(seen.plan))?;
        events.extend((!self.planning).then_some(Event::PlanningSet { on: true }));
        match words {
            Some(prompt) => events.extend(self.start_turn(task, prompt, Some(seen), person)?),
            None => {
                events.push(remark(task, person, "Say what to change in the plan. `/plan off` ends planning.".into()))
            }
        }
        Ok(events)
    }
}
