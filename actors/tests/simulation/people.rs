//! Gives tasks, presses buttons and sets caps at any moment, as people do.

use deskhand_actors::{Node, desk};
use deskhand_events::{
    CommandId, Id, Name, Origin, Refusal, StreamId,
    agent::{AgentDefinition, ChannelDefinition, Policy},
    meter::Cap,
    project::{self, Project},
    task::{Answer, Author, BudgetEdit, CardDecision, Control, Delivery, Edit, Note, PauseReason, Spec, State, Task},
    workspace::{self, Workspace},
};

use crate::{chance::Chance, ledger::Ledger, model, tools};

pub const MEMBERS: [&str; 3] = ["a", "b", "c"];
/// On both sides of the words of a note, which no other note has.
pub const NOTE_MARK: char = '¶';

pub fn project() -> Name {
    Name::fixed("desk")
}

fn team() -> StreamId {
    StreamId::channel(&project(), &Name::fixed("team"))
}

pub fn solo() -> StreamId {
    StreamId::agent(&project(), &Name::fixed("solo"))
}

pub fn caps() -> Vec<Cap> {
    Cap::over(&project(), None).collect()
}

#[derive(Clone, Debug)]
pub enum Wish {
    SetUp,
    Give(Box<Spec>),
    Press(Id, Control),
    SetCap(Cap, Option<u64>),
}

impl Wish {
    /// Gives the revision of the stream that the answer shows.
    pub async fn send(self, node: &Node, key: Id) -> Result<u64, Refusal> {
        let origin = Origin::person(&Workspace::owner()).once(CommandId { key, content: key });
        Ok(match self {
            Self::SetUp => set_up(node).await.map(|()| 0)?,
            Self::Give(spec) => desk::give(node, *spec, origin).await?.head.revision,
            Self::Press(task, control) => {
                desk::control(node, &StreamId::task(&project(), task), control, origin).await?.head.revision
            }
            Self::SetCap(cap, limit) => desk::set_cap(node, cap, limit, origin).await?.head.revision,
        })
    }
}

async fn set_up(node: &Node) -> Result<(), Refusal> {
    use workspace::Command::{AddPerson, AddProject};
    let (project, origin) = (project(), Origin::default);
    for command in [AddPerson { person: Workspace::owner() }, AddProject { project: project.clone() }] {
        node.send::<Workspace>(&StreamId::workspace(), command, origin()).await?;
    }
    node.send::<Project>(&StreamId::project(&project), project::Command::Create, origin()).await?;
    let built_in = node.toolbox().built_in();
    let real = built_in.iter().map(|tool| tool.name()).filter(|tool| !tools::is_simulated(tool));
    let policies = real.map(|tool| (tool.into(), Policy::Deny)).chain([("delegate".into(), Policy::Allow)]);
    let agent = AgentDefinition { tools: policies.collect(), ..AgentDefinition::default() };
    for name in MEMBERS.into_iter().chain(["lead", "helper", "solo"]) {
        desk::define_agent(node, &project, &Name::fixed(name), agent.clone(), origin()).await?;
    }
    let (lead, members) = (Some(Name::fixed("lead")), MEMBERS.map(Name::fixed).into());
    let team = ChannelDefinition { lead, members, member_timeout_seconds: None };
    desk::define_channel(node, &project, &Name::fixed("team"), team, origin()).await.map(drop)
}

fn fresh_id(chance: &Chance) -> Id {
    Id::derive(chance.within(0..u64::MAX))
}

pub fn any_task(chance: &Chance, host: StreamId) -> Spec {
    let spec = Spec::new(fresh_id(chance), host, Workspace::owner(), model::fresh_tag(chance));
    Spec { budget: Some(chance.within(10..300)), ..spec }
}

pub fn any_note(chance: &Chance) -> Note {
    let id = fresh_id(chance);
    Note::new(id, Author::Person(Workspace::owner()), format!("{NOTE_MARK}{id}{NOTE_MARK}"))
}

fn give(chance: &Chance, host: StreamId) -> Wish {
    Wish::Give(Box::new(any_task(chance, host)))
}

/// Near what has been used, so that it is reached soon or is passed already.
fn set_cap(chance: &Chance, ledger: &Ledger) -> Wish {
    let cap = chance.pick(&caps());
    let (requests, bill) = ledger.used();
    let limit = match cap {
        Cap::DailyRequests => requests + chance.within(0..20),
        _ => bill.rounded_up() + chance.within(0..120),
    };
    Wish::SetCap(cap, Some(limit.saturating_sub(2).max(1)).filter(|_| !chance.one_in(3)))
}

fn answer_cards(chance: &Chance, task: &Task) -> Wish {
    let decision = if chance.one_in(4) { CardDecision::Deny } else { CardDecision::Approve };
    let (cards, answer) = (task.cards.iter().map(|card| card.id), Answer { decision, reason: None, option: None });
    Wish::Press(task.spec.root(), Control::Answer { cards: cards.collect(), answer })
}

pub fn any_wish(chance: &Chance, ledger: &Ledger) -> Wish {
    let host = if chance.one_in(3) { solo() } else { team() };
    let Some(root) = ledger.on_bar.get(&host).map(|id| &ledger.tasks[id]) else { return give(chance, host) };
    let tree = Vec::from_iter(ledger.tree(root.spec.id));
    let (root, any) = (&root.state, chance.pick(&tree));
    let note = any_note(chance);
    let message = Control::Message { note, delivery: chance.pick(&[Delivery::Immediate, Delivery::WhenReady]) };
    let control = match chance.within(0..40) {
        0..=3 => return set_cap(chance, ledger),
        4 | 5 => return give(chance, host),
        6..=20 if !root.is_live() => return give(chance, host),
        6 => Control::Stop,
        7..=9 => Control::Pause,
        10 | 11 => Control::Edit(Edit { budget: Some(BudgetEdit::Set(chance.within(5..200))), ..Edit::default() }),
        12 => {
            let goal = format!("§{}§ {}", model::tag_in(&root.spec.goal), fresh_id(chance));
            Control::Edit(Edit { goal: Some(goal), ..Edit::default() })
        }
        13 | 14 => return Wish::Press(any.spec.id, Control::AbortTurn),
        15 => return Wish::Press(any.spec.id, Control::Stop),
        16 | 17 => return Wish::Press(any.spec.id, message),
        18..=27 => return needed_wish(chance, ledger).unwrap_or(Wish::Press(any.spec.id, message)),
        28..=30 => message,
        _ if root.state() == State::Done => Control::Continue { text: "Go on.".into() },
        _ if root.state() == State::BudgetUsed => Control::AddBudget,
        _ => Control::Resume,
    };
    Wish::Press(root.spec.id, control)
}

/// The next thing that only a person can do, if work waits for one.
pub fn needed_wish(chance: &Chance, ledger: &Ledger) -> Option<Wish> {
    if let Some(task) = ledger.tasks.values().find(|task| !task.cards.is_empty()) {
        return Some(answer_cards(chance, task));
    }
    let paused = ledger.tasks.values().find(|task| task.spec.takes_slot() && task.state() == State::Paused)?;
    // A cap that is used up would pause the task again.
    let is_set = |cap: &Cap| ledger.meters.get(&cap.stream()).is_some_and(|meter| meter.limit.is_some());
    let reason = paused.pause()?.reason;
    let cap = caps().into_iter().filter(is_set).find(|cap| match cap {
        Cap::DailyRequests => reason == PauseReason::DailyRequests || chance.one_in(4),
        _ => reason == PauseReason::MonthlyCap || chance.one_in(4),
    });
    Some(cap.map_or(Wish::Press(paused.spec.id, Control::Resume), |cap| Wish::SetCap(cap, None)))
}
