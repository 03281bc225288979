//! The task bar. The server works out its label and buttons, so that every client agrees.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::{DateTime, Utc};
use deskhand_events::{
    Credits, Folded, Id, Name, Position, StreamId, Time,
    project::Role,
    session::Session,
    task::{
        self, Action, Card, Choice, Limits, Mode, Needs, OnFailure, Outcome, PauseReason, Progress, Receipt,
        Requirement, Source, State, Task, Todo, Waiting,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    TaskKind,
    family::Family,
    rounds::{Round, rounds},
};
use crate::{ViewError, Views};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Bar {
    pub id: Id,
    /// Of the last event that the bar shows. Follow the event stream from here.
    pub position: Position,
    pub state: State,
    pub label: String,
    /// The buttons that the caller gets.
    pub actions: Vec<Action>,
    pub goal: String,
    /// The person whose access the task acts with.
    pub runner: Name,
    /// Time worked, with pauses left out.
    pub elapsed_ms: u64,
    pub credits: BarCredits,
    pub pause_reason: Option<PauseReason>,
    /// The cause of a pause and its remedy.
    pub pause_detail: Option<String>,
    /// Pause was pressed, and takes effect when the step in flight ends.
    pub pausing: bool,
    /// While the task is working or waiting.
    pub waits_for: Option<Waiting>,
    pub summary: Option<String>,
    pub choices: Vec<Choice>,
    /// The open cards of the task and of its descendants, oldest first.
    pub cards: Vec<BarCard>,

    pub kind: TaskKind,
    pub project: Name,
    /// Where the task was given, as `project.kind.name`.
    #[schema(value_type = String)]
    pub session: StreamId,
    pub agent: Option<Name>,
    pub mode: Mode,
    pub on_failure: OnFailure,
    pub started_at: DateTime<Utc>,
    /// When the task last started, paused, resumed or ended.
    pub changed_at: DateTime<Utc>,
    pub cleared: bool,
    /// What to ask before Stop.
    pub stop_question: String,
    pub limits: Limits,
    /// The counts that `limits` bounds.
    pub used: Limits,
    pub turns: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Id>,
    /// The chat that started this task, or the simple task that it took over from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<Id>,
    /// The task that this one runs again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub automation: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    pub todos: Vec<Todo>,
    pub requirements: Vec<Requirement>,
    /// The project files that the task has changed. A team's include its members'. A rerun changes none.
    pub files: Vec<String>,
    /// How many children it has had.
    pub children: usize,
    /// An assignment that was sent back is in each round that it took part in.
    pub rounds: Vec<Round>,
    /// Empty unless the task has children. What a member delegates counts as that member's.
    pub spend_by_member: Vec<MemberSpend>,
    /// Once the task is stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<StopReceipt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BarCredits {
    /// By the task and all its descendants.
    pub spent: f64,
    pub budget: Option<u64>,
    /// What `add_budget` adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<u64>,
    /// Once the budget is used: how many more the next step needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BarCard {
    #[serde(flatten)]
    pub card: Card,
    /// The task that opened it.
    pub task: Id,
    pub agent: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MemberSpend {
    pub member: Name,
    pub credits: f64,
}

/// What Stop found, in the task and in all its descendants.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StopReceipt {
    #[serde(flatten)]
    pub found: Receipt,
    /// The agent of each item's `task`.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, String>)]
    pub agents: BTreeMap<Id, Name>,
    /// The final spend, in credits.
    pub spent: f64,
}

impl Views {
    /// The bar of the given state, such as the one that a command made, as someone with `role` sees it.
    pub fn bar(&self, task: &Folded<Task>, role: Role, now: Time) -> Result<Bar, ViewError> {
        Ok(compose(&Family::for_bar(task).load(self)?, role, now))
    }

    /// The bar as it was just after the event at `position`.
    pub async fn bar_at(&self, task: &StreamId, position: Position, role: Role) -> Result<Bar, ViewError> {
        let (task, changed_at) = self.started_task_at(task, position).await?;
        let (family, latest_below) = Family::for_bar(&task).load_at(self, position).await?;
        Ok(compose(&family, role, changed_at.max(latest_below)))
    }

    /// The bar above a session's composer.
    pub fn session_bar(&self, session: &StreamId, role: Role, now: Time) -> Result<Option<Bar>, ViewError> {
        self.task_on_bar(session)?.map(|task| self.bar(&task, role, now)).transpose()
    }

    /// An agent's own session also shows a task that it began in a side one.
    pub fn task_on_bar(&self, session: &StreamId) -> Result<Option<Arc<Folded<Task>>>, ViewError> {
        let host = self.state::<Session>(session)?.host(session);
        let slot = &self.state::<Session>(&host)?.slot;
        // A task that has taken the slot shows at once, before the session has heard its answer.
        for id in slot.pending.iter().map(|claim| claim.task).chain(slot.holder) {
            let task = self.state::<Task>(&StreamId::task(&session.project, id))?;
            let is_here = host == *session || task.spec.session == *session;
            if task.exists() && is_here && task.cleared.is_none() && task.state() != State::Stopped {
                return Ok(Some(task));
            }
        }
        Ok(None)
    }
}

fn compose(family: &Family<'_>, role: Role, now: Time) -> Bar {
    let (task, spec) = (family.top, &*family.top.spec);
    let cards = cards(family);
    let state = if task.state() == State::Working && !cards.is_empty() { State::Waiting } else { task.state() };
    let kind = TaskKind::of(spec);
    let mut actions = task.actions();
    if cards.len() >= 2 && (kind == TaskKind::Team || cards.len() > task.cards.len()) {
        actions.push(Action::ApproveAll);
    }
    actions.retain(|action| role >= Role::Editor || *action == Action::Summary);
    let spent = family.spent(task).as_f64();
    let ending = task.ending();
    Bar {
        id: spec.id,
        position: family.all().map(|task| task.head.position).max().unwrap_or_default(),
        state,
        label: state.label().into(),
        actions,
        goal: spec.goal.clone(),
        runner: spec.runner.clone(),
        elapsed_ms: task.worked.elapsed_ms(now),
        credits: BarCredits {
            spent,
            budget: spec.budget,
            add: task.budget_to_add().filter(|_| state == State::BudgetUsed),
            needed: ending.and_then(|ending| ending.shortfall),
        },
        pause_reason: task.pause().map(|pause| pause.reason),
        pause_detail: task.pause().map(|pause| pause.detail.clone()),
        pausing: task.pause_requested,
        waits_for: waits_for(family),
        summary: ending.map(|ending| ending.summary.clone()),
        choices: ending.map(|ending| ending.choices.clone()).unwrap_or_default(),
        cards,
        kind,
        project: spec.host.project.clone(),
        session: spec.session.clone(),
        agent: spec.agent.clone(),
        mode: spec.mode,
        on_failure: spec.on_failure,
        started_at: task.started_at,
        changed_at: task.changed_at,
        cleared: task.cleared.is_some(),
        stop_question: if kind == TaskKind::Team { "Stop the whole team?" } else { "Stop this task?" }.into(),
        limits: spec.limits,
        used: Limits { actions: task.counts.actions, tokens: task.counts.tokens },
        turns: task.counts.turns,
        max_turns: spec.max_turns,
        parent: spec.parent(),
        follows: if let Source::Task(earlier) = spec.source { Some(earlier) } else { None },
        rerun_of: spec.rerun.as_ref().map(|rerun| rerun.of),
        plan: if let Source::Plan(plan) = spec.source { Some(plan) } else { None },
        automation: spec.firing().map(|firing| firing.automation.clone()),
        ticker: spec.firing().and_then(|firing| firing.ticker.clone()),
        needs: ending.and_then(|ending| ending.needs),
        output: ending.and_then(|ending| ending.output.clone()),
        progress: task.progress.clone(),
        todos: task.contract.todos.clone(),
        requirements: task.contract.requirements.clone(),
        files: if spec.rerun.is_none() { files(family, kind) } else { Vec::new() },
        children: task.children.all.len(),
        rounds: rounds(family),
        spend_by_member: spend_by_member(family),
        receipt: (task.outcome() == Some(Outcome::Stopped)).then(|| StopReceipt {
            found: receipt(family),
            agents: family.all().filter_map(|task| Some((task.spec.id, task.agent()?.clone()))).collect(),
            spent,
        }),
    }
}

/// A member's card, or a member whose model is failing, is what its whole team waits for.
fn waits_for(family: &Family<'_>) -> Option<Waiting> {
    let own = family.top.waits_for()?;
    if let Some(agent) = family.all().skip(1).filter(|below| !below.cards.is_empty()).find_map(|below| below.agent()) {
        return Some(Waiting { text: format!("Waiting for a person to answer a card from {agent}."), until: None });
    }
    let in_trouble = family.all().skip(1).find(|below| !family.top.is_in_trouble() && below.is_in_trouble());
    let theirs = in_trouble.and_then(|below| Some((below.agent()?, below.waits_for()?)));
    Some(theirs.map_or(own, |(agent, waiting)| Waiting { text: format!("{agent}: {}", waiting.text), ..waiting }))
}

pub(crate) fn cards_of(task: &Task) -> impl Iterator<Item = BarCard> {
    task.cards.iter().map(|card| BarCard { card: card.clone(), task: task.spec.id, agent: task.spec.agent.clone() })
}

fn cards(family: &Family<'_>) -> Vec<BarCard> {
    // Once a task has ended, its descendants' cards are about to be withdrawn.
    let mut cards: Vec<_> = family.all().filter(|_| family.top.is_live()).flat_map(|task| cards_of(task)).collect();
    cards.sort_by_key(|open| open.card.opened_at);
    cards
}

fn files(family: &Family<'_>, kind: TaskKind) -> Vec<String> {
    let writers = family.all().take(if kind == TaskKind::Team { usize::MAX } else { 1 });
    writers.flat_map(|task| &task.files).collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

fn spend_by_member(family: &Family<'_>) -> Vec<MemberSpend> {
    let task = family.top;
    let own = task.agent().filter(|_| !task.children.all.is_empty()).map(|agent| (agent, task.spent));
    let mut totals = BTreeMap::<_, Credits>::from_iter(own);
    for child in task.children.all.values() {
        *totals.entry(&child.request.agent).or_default() += family.spent_by(child);
    }
    totals.into_iter().map(|(member, spent)| MemberSpend { member: member.clone(), credits: spent.as_f64() }).collect()
}

fn receipt(family: &Family<'_>) -> Receipt {
    let mut whole = Receipt::default();
    for task in family.all() {
        let Some(own) = task.ending().and_then(|ending| ending.receipt.clone()) else {
            whole.completed.extend(task.tools_used.iter().map(|(name, count)| task::ReceiptItem {
                task: task.spec.id,
                kind: task::ReceiptKind::Tool,
                name: name.clone(),
                count: *count,
                arguments: None,
            }));
            continue;
        };
        whole.cancelled.extend(own.cancelled);
        whole.completed.extend(own.completed);
        whole.unknown.extend(own.unknown);
    }
    whole
}
