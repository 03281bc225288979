//! Human reviews, which are cards on the run's task.

use deskhand_events::{
    Id, Origin, Refusal, StreamId, shorten,
    task::{self, Answer, AnsweredCard, Card, CardDecision, CardKind, Task},
    workflow::{Command, MAX_PROMPT, MAX_REVIEW_TITLE, Phase, Report, StepAction, Ticket},
};
use serde_json::json;

use super::{
    errand::{Errand, failed},
    once,
};
use crate::Node;

pub const APPROVE: &str = "approve";
pub const REJECT: &str = "reject";
pub const REQUEST_CHANGES: &str = "request_changes";

/// Each round has a card of its own, so an answer holds only for the output that was shown.
pub fn review_card(holder: Id, ticket: Ticket) -> Id {
    Id::derive(format_args!("{holder}/{ticket}/card"))
}

/// Opens a card on a task that calls no model, and waits for its answer. There is none if the task ends first.
pub(crate) async fn ask(
    node: &Node,
    holder: &StreamId,
    card: Card,
    origin: Origin,
) -> Result<Option<AnsweredCard>, Refusal> {
    let id = card.id;
    Refusal::lasting(node.send::<Task>(holder, task::Command::OpenCard(card.into()), once(&origin, id)).await)?;
    let is_closed = |task: &Task| task.cards.iter().all(|card| card.id != id);
    Ok(node.views().watch(holder, is_closed).await?.answer_to(id).cloned())
}

impl Errand {
    pub async fn review(&self, ticket: Ticket) -> Result<Command, Refusal> {
        let step = &self.graph.plan.steps[ticket.step];
        let StepAction::Review { title, summary, feedback_target } = &step.action else {
            return Err(failed("it is not a review."));
        };
        let too_long = || failed(format!("its title or summary is over {MAX_PROMPT} characters. Show less in it."));
        let title = self.render(title, MAX_PROMPT, false).await?.ok_or_else(too_long)?;
        let summary = self.render(summary, MAX_PROMPT, false).await?.ok_or_else(too_long)?;
        let options = [APPROVE, REJECT].into_iter().chain(feedback_target.map(|_| REQUEST_CHANGES));
        let card = Card {
            title: Some(shorten(&title, MAX_REVIEW_TITLE)),
            summary: Some(summary.clone()),
            arguments: Some(json!({ "workflow": self.stream.key, "step": step.name, "round": ticket.round })),
            options: options.map(String::from).collect(),
            ..Card::new(review_card(self.task, ticket), CardKind::Review, self.node.clock().now())
        };
        let answered = ask(&self.node, &self.holder, card, self.origin.clone()).await?;
        let Some(AnsweredCard { answer: Answer { decision, reason, option }, by: Some(reviewer), .. }) = answered
        else {
            return Err(failed("its card was withdrawn."));
        };
        let comment = reason.unwrap_or_default();
        match (decision, option.as_deref()) {
            (_, Some(REQUEST_CHANGES)) => Ok(Command::RequestChanges { ticket, reviewer, feedback: comment }),
            (CardDecision::Deny, _) | (_, Some(REJECT)) => {
                Err(failed(format!("{reviewer} rejected it. {comment}").trim_end()))
            }
            (CardDecision::Approve, _) => {
                let report =
                    Report { task: None, summary, output: json!({ "reviewer": reviewer, "comment": comment }) };
                Ok(Command::EndStep { ticket, outcome: Ok(report) })
            }
        }
    }

    pub async fn revise(&self, ticket: Ticket) -> Result<Command, Refusal> {
        let plan = &self.graph.plan;
        let phase = self.run.active.get(&ticket.step).map(|active| &active.phase);
        let (Some(Phase::Revising { feedback }), Some(target)) = (phase, plan.steps[ticket.step].action.target())
        else {
            return Err(failed("it has no feedback target."));
        };
        let schema = plan.revised_by(ticket.step).and_then(|step| plan.steps[step].action.schema());
        let text =
            format!("A person reviewed your result and asks for changes. Make them, then report again.\n\n{feedback}");
        let report = self.converse(ticket, self.task_of(target).await?, shorten(&text, MAX_PROMPT - 1), schema).await?;
        Ok(Command::Revise { ticket, report })
    }
}
