//! Giving a task, and pressing its buttons.

use std::collections::BTreeMap;

use deskhand_events::{
    Code, CommandId, Id, Kind, Name, Origin, Refusal, StreamId,
    project::Project,
    session::Session,
    task::{Answer, Command, Control, Purpose, SlotUse, Spec, Task},
};

use super::{replies, slot};
use crate::{Committed, Node};

const MAX_CARDS_AT_ONCE: usize = 1000;

/// Starts the task, unless one with its id exists. A goal for a channel becomes its lead's.
pub async fn give(node: &Node, mut spec: Spec, origin: Origin) -> Result<Committed<Task>, Refusal> {
    spec.check()?;
    let stream = spec.stream();
    let existing = node.views().state::<Task>(&stream)?;
    if !existing.exists() && !spec.is_container() && spec.host.kind != Kind::Inbox {
        staff(node, &mut spec)?;
    }
    // A rerun must keep no live work waiting.
    if !spec.takes_slot() || spec.rerun.is_some() {
        return node.send(&stream, Command::Start(Box::new(spec)), origin).await;
    }
    let origin = Origin { command: origin.command.or(Some(CommandId::derive(spec.id))), ..origin };
    slot::claim(node, &spec.host.clone(), spec.id, SlotUse::Start(Box::new(spec)), origin).await
}

/// For a task whose budget no person has to choose.
pub(crate) fn budget_or_default(node: &Node, project: &Name, budget: Option<u64>) -> Result<u64, Refusal> {
    Ok(budget.unwrap_or(node.views().state::<Project>(&StreamId::project(project))?.default_budget))
}

fn staff(node: &Node, spec: &mut Spec) -> Result<(), Refusal> {
    let StreamId { project, kind, key } = &spec.host;
    let host = node.views().state::<Session>(&spec.host)?;
    let is_agent = |name: &&Name| matches!(node.views().agent(project, name), Ok(Some(_)));
    let agent = match (host.agent(), host.channel()) {
        (Some(agent), _) if spec.takes_slot() && !agent.has_tools() => {
            let detail = format!("{key} may make trading decisions, so it has no tools. Set its trading to off first.");
            return Err(Refusal::new(Code::AgentToolsOff, detail));
        }
        (Some(_), _) => key,
        (None, Some(channel)) => {
            channel.lead.as_ref().filter(is_agent).ok_or_else(|| {
                Refusal::new(Code::NoLead, format!("Nobody leads channel {key}. Give it a lead first."))
            })?
        }
        (None, None) => return Err(Refusal::not_found(format!("Project {project} has no {} {key}.", kind.as_str()))),
    };
    spec.agent.get_or_insert_with(|| agent.clone());
    if spec.takes_slot() {
        spec.purpose = if *kind == Kind::Channel { Purpose::Lead } else { Purpose::Goal };
    }
    Ok(())
}

/// Resolves once the task and all its descendants hold the control.
pub async fn control(
    node: &Node,
    stream: &StreamId,
    control: Control,
    origin: Origin,
) -> Result<Committed<Task>, Refusal> {
    if let Control::Answer { cards, answer } = control {
        return answer_cards(node, stream, cards, answer, origin).await;
    }
    if control == Control::Stop {
        stop_replies_beside(node, stream, &origin).await?;
    }
    let press = || node.send::<Task>(stream, Command::Control(control.clone()), origin.clone());
    let task = match press().await {
        Err(refusal) if refusal.code == Code::NeedsSlot => {
            let spec = node.views().state::<Task>(stream)?.spec.clone();
            match slot::claim(node, &spec.host, spec.id, SlotUse::Revive(control.clone()), origin.clone()).await {
                // Someone may have revived this very task meanwhile, and then the control meets a live one.
                Err(busy) if busy.code == Code::Busy => {
                    press().await.map_err(|refusal| if refusal.code == Code::NeedsSlot { busy } else { refusal })?
                }
                claimed => claimed?,
            }
        }
        pressed => pressed?,
    };
    until_descendants_know(node, stream, task).await
}

/// Stopping a session's task stops all that works there. The replies go first, so that a Stop which is sent again
/// after a crash finds its task live, and one that is repeated later disturbs nothing.
async fn stop_replies_beside(node: &Node, stream: &StreamId, origin: &Origin) -> Result<(), Refusal> {
    let task = node.views().state::<Task>(stream)?;
    if task.is_live() && task.spec.takes_slot() {
        replies::stop(node, &task.spec.session, origin).await
    } else {
        Ok(())
    }
}

/// Gives `task` back once every descendant's stream holds the orders that follow from it.
pub(crate) async fn until_descendants_know(
    node: &Node,
    stream: &StreamId,
    task: Committed<Task>,
) -> Result<Committed<Task>, Refusal> {
    if !task.children.are_directed() {
        let holds_them = |now: &Task| {
            let has = |id, version| now.children.all.get(id).is_some_and(|child| child.directed_version >= version);
            task.children.active().all(|child| has(&child.request.id, child.orders_version))
        };
        node.views().watch(stream, holds_them).await?;
    }
    Ok(task)
}

/// The cards may be those of any task in the subtree. If one of them cannot be answered, none is.
async fn answer_cards(
    node: &Node,
    stream: &StreamId,
    mut unplaced: Vec<Id>,
    answer: Answer,
    origin: Origin,
) -> Result<Committed<Task>, Refusal> {
    if !(1..=MAX_CARDS_AT_ONCE).contains(&unplaced.len()) {
        return Err(Refusal::invalid(format!("cards must name 1 to {MAX_CARDS_AT_ONCE} cards.")));
    }
    let mut owners = BTreeMap::new();
    let mut unvisited = vec![stream.clone()];
    while let Some(next) = unvisited.pop().filter(|_| !unplaced.is_empty()) {
        let task = node.views().state::<Task>(&next)?;
        let knows = |card: &mut Id| task.cards.iter().any(|open| open.id == *card) || task.answer_to(*card).is_some();
        let cards: Vec<_> = unplaced.extract_if(.., knows).collect();
        cards.iter().try_for_each(|card| task.check_answer(*card, &answer))?;
        unvisited.extend(task.children.all.keys().map(|child| StreamId::task(&next.project, *child)));
        owners.extend((!cards.is_empty()).then_some((next, cards)));
    }
    // This node's view may lag, so the task itself has the last word on the cards that were not found.
    let answer_on = |task, cards| {
        node.send::<Task>(task, Command::Control(Control::Answer { cards, answer: answer.clone() }), origin.clone())
    };
    let own = [owners.remove(stream).unwrap_or_default(), unplaced].concat();
    let top = if own.is_empty() { None } else { Some(answer_on(stream, own).await?) };
    futures_util::future::try_join_all(owners.iter().map(|(task, cards)| answer_on(task, cards.clone()))).await?;
    top.map_or_else(|| Ok(node.views().state(stream)?), Ok)
}
