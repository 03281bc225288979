//! Plan turns: a model writes or refines one plan, and the runtime chooses which.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, Notebook, Offer, PlanStatus, PlanText, Seen, cards::remark, plans::MAX_PROMPT};
use crate::{Code, Id, Name, Refusal, shorten, task::MAX_TEXT_CHARACTERS};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanTurn {
    pub task: Id,
    pub prompt: String,
    /// Without one, the turn makes a new draft.
    pub refines: Option<Seen>,
    pub runner: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    Saved(Seen),
    Failed(String),
}

impl Notebook {
    /// Whether what people type in the session starts plan turns.
    pub fn is_planning(&self) -> bool {
        self.planning
    }

    pub fn turn(&self) -> Option<&PlanTurn> {
        self.turn.as_ref()
    }

    pub(super) fn start_turn(
        &self,
        task: Id,
        prompt: String,
        refines: Option<Seen>,
        runner: &Name,
    ) -> Result<Vec<Event>, Refusal> {
        match &self.turn {
            Some(turn) if turn.task == task => return Ok(Vec::new()),
            Some(turn) => {
                let detail = format!("A plan is being written here. Wait for it, or stop task {}.", turn.task);
                return Err(Refusal::new(Code::Busy, detail));
            }
            None => Refusal::check_text("prompt", &prompt, MAX_PROMPT)?,
        }
        let refines = refines.or_else(|| self.selected().map(|(id, plan)| Seen { plan: id, revision: plan.revision }));
        match refines {
            Some(seen) => _ = self.plan_as_seen(seen, "refined", &[PlanStatus::Draft])?,
            None => self.check_room_for_plan()?,
        }
        Ok(vec![Event::PlanTurnStarted(PlanTurn { task, prompt, refines, runner: runner.clone() })])
    }

    pub(super) fn end_turn(&self, task: Id, answer: Result<PlanText, String>) -> Vec<Event> {
        let Some(turn) = self.turn.as_ref().filter(|turn| turn.task == task) else { return Vec::new() };
        let (mut events, outcome) = match answer.and_then(|text| self.save(turn, text).map_err(|why| why.detail)) {
            Ok((events, saved)) => (events, TurnOutcome::Saved(saved)),
            Err(reason) => {
                (vec![remark(task, &turn.runner, format!("No plan was saved. {reason}"))], TurnOutcome::Failed(reason))
            }
        };
        events.push(Event::PlanTurnEnded { task, outcome });
        events
    }

    fn save(&self, turn: &PlanTurn, text: PlanText) -> Result<(Vec<Event>, Seen), Refusal> {
        let document = text.document();
        let (mut events, saved) = match turn.refines {
            Some(seen) => (vec![self.refine_plan(seen, text)?], Seen { revision: seen.revision + 1, ..seen }),
            None => {
                let plan = Id::derive(format_args!("{}/plan", turn.task));
                (self.write_plan(plan, turn.prompt.clone(), text)?, Seen { plan, revision: 1 })
            }
        };
        events.extend((self.selected != Some(saved.plan)).then_some(Event::PlanSelected { id: Some(saved.plan) }));
        let card = Id::derive(format_args!("{}/card", turn.task));
        events.push(Event::PlanCardOffered(Offer { id: card, seen: saved, runner: turn.runner.clone() }));
        let text = format!("Saved plan {}, revision {}.\n\n{document}", saved.plan, saved.revision);
        events.push(remark(turn.task, &turn.runner, shorten(&text, MAX_TEXT_CHARACTERS - 1)));
        Ok((events, saved))
    }
}
