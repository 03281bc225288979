//! The task actor. It also serves as a channel's lead, whose rounds are part of the task's state.

mod allowances;
mod derived;
mod facts;
mod family;
mod files;
mod follow_ups;
mod model_call;
mod offer;
mod prepare;
mod surroundings;
mod system_prompt;
mod tool_lists;
mod tool_run;

use std::{cell::RefCell, rc::Rc};

use deskhand_events::{
    Name, Origin, Refusal, StreamId,
    task::{Command, Control, Event, Facts, Outcome, Task, Transcript, Work, Worked},
};
pub use family::Proofreader;
use futures_util::FutureExt;
use tokio::sync::OwnedSemaphorePermit;
pub(crate) use tool_lists::ToolLists;

use deskhand_models::Prompt;
use deskhand_tools::Claim;

use crate::{Actor, Behaviour, Committed, Job, Node};

/// Shared with the actor's jobs, which run on its thread.
#[derive(Default)]
pub struct Local {
    /// A place among the named model's concurrent calls, held for the next reservation.
    slot: Option<(Name, OwnedSemaphorePermit)>,
    /// The open conversation, encoded, so that a step costs only what it adds.
    prompt: Option<Prompt>,
    /// By call id: the files that a tool has changed, until its outcome is in the log or can no longer get there.
    claims: Vec<(String, Claim)>,
    derived: Option<Box<derived::Derived>>,
}

/// What a job starts from.
struct Context {
    node: Node,
    stream: StreamId,
    task: Committed<Task>,
    origin: Origin,
    local: Rc<RefCell<Local>>,
}

/// What a job came to, or `None` if the rules only have to look again.
type Result<T = Option<Worked>> = std::result::Result<T, Refusal>;

impl Behaviour for Task {
    type Local = Rc<RefCell<Local>>;

    fn may_use_reserve(command: Option<&Command>) -> bool {
        use Command::{Chat, OpenCard, Reopen, SendBack, Spawn, Start, TakeSlot};
        match command {
            Some(Command::Control(Control::Message { note, .. }) | Chat { note, .. }) => note.is_stop(),
            Some(Command::Control(control)) => matches!(control, Control::Stop | Control::Pause | Control::AbortTurn),
            Some(Start(_) | TakeSlot { .. } | Spawn(_) | SendBack { .. } | Reopen { .. } | OpenCard(_)) => false,
            // What passes between the tasks of one tree, none of which takes a step meanwhile.
            Some(_) | None => true,
        }
    }

    fn facts(actor: &mut Actor<'_, Self>) -> Result<Option<Facts>> {
        if !actor.state.exists() {
            return Ok(None);
        }
        let mut local = actor.local.borrow_mut();
        let mut facts = facts::gather(actor.node, actor.state, &mut local.derived)?;
        let model = facts.terms(actor.state).and_then(|terms| actor.node.models().get(&terms.name));
        if let Some(model) = model.filter(|_| local.slot.is_none() && actor.state.call.is_none()) {
            local.slot = model.slots.clone().try_acquire_owned().ok().map(|permit| (model.name.clone(), permit));
        }
        let may_call = facts.has_disk_space && !actor.node.is_draining();
        facts.free_slot = local.slot.as_ref().filter(|_| may_call).map(|(model, _)| model.clone());
        Ok(Some(facts))
    }

    fn perform(actor: &mut Actor<'_, Self>, work: &Work) -> Job<Self> {
        let context = Context {
            node: actor.node.clone(),
            stream: actor.stream.clone(),
            task: actor.state.clone(),
            origin: actor.origin(),
            local: actor.local.clone(),
        };
        // Each is boxed on its own, so that a job is no larger than its own kind needs.
        let job = match work.clone() {
            Work::Prepare => prepare::prepare(context).boxed_local(),
            Work::CallModel { call } => model_call::call(context, call).boxed_local(),
            Work::RunTool { call, call_id } => tool_run::run(context, call, call_id).boxed_local(),
            Work::Direct { child, version } => family::direct(context, child, version).boxed_local(),
            Work::Report { dispatch } => family::report(context, dispatch).boxed_local(),
            Work::ReportPause { version } => family::report_pause(context, version).boxed_local(),
            Work::WatchFiles { card } => files::watch(context, card).boxed_local(),
            Work::Return { pool, epoch, used } => allowances::give_back(context, pool, epoch, used).boxed_local(),
            Work::FollowUp { id } => follow_ups::follow_up(context, id).boxed_local(),
        };
        job.map(|worked| Ok(worked?.map(Command::Worked))).boxed_local()
    }

    fn decided(actor: &mut Actor<'_, Self>, events: Vec<Event>) {
        let mut local = actor.local.borrow_mut();
        if actor.state.call.is_none() {
            local.slot = None;
        }
        local.claims.retain(|(id, _)| actor.state.pending.iter().any(|pending| pending.call.id == *id));
        if !actor.state.is_due() {
            local.prompt = None;
        }
        for event in events {
            match event {
                Event::ConversationOpened(_)
                | Event::ConversationClosed
                | Event::HistorySummarised { .. }
                | Event::TaskErased => local.prompt = None,
                Event::TaskEnded(_) | Event::TaskCleared { .. } if is_over_for_good(actor.state) => {
                    remove_scratch(actor.node, actor.state);
                }
                event => {
                    if let Some((prompt, message)) = local.prompt.as_mut().zip(Transcript::message_of(event)) {
                        prompt.push(&message);
                    }
                }
            }
        }
    }

    fn is_effect(work: &Work) -> bool {
        matches!(work, Work::CallModel { .. } | Work::RunTool { .. })
    }
}

fn is_over_for_good(task: &Task) -> bool {
    let is_signed_off = task.outcome() == Some(Outcome::Done) && task.contract.signed_off;
    task.cleared.is_some() || task.outcome() == Some(Outcome::Stopped) || is_signed_off
}

/// A child that ended can be sent back, so its scratch folder lasts as long as its parent's.
fn remove_scratch(node: &Node, task: &Task) {
    let (node, project) = (node.clone(), task.spec.host.project.clone());
    let mut tasks = vec![task.spec.id];
    tokio::spawn(async move {
        while let Some(id) = tasks.pop() {
            if let Err(refusal) = node.toolbox().files().remove_scratch(&project, id).await {
                tracing::warn!(task = %id, "the scratch folder was not removed: {refusal}");
            }
            let state = node.views().state::<Task>(&StreamId::task(&project, id));
            tasks.extend(state.iter().flat_map(|task| task.children.all.keys()));
        }
    });
}
