//! One piece of a run's owed work, and the life of the task that holds the run.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use deskhand_events::{
    Code, Id, Name, Origin, Principal, Refusal, StreamId, as_data,
    task::{self, ChildRequest, Control, Ending, Outcome, Purpose, Role, Source, Spec, Task},
    workflow::{Command, Field, Graph, Reference, Report, Status, Target, Template, Work, Workflow},
};
use deskhand_projections::workflow::reports;

use super::Local;
use crate::{Committed, Node, desk};

pub(super) struct Errand {
    pub node: Node,
    pub stream: StreamId,
    /// As it was when the work became owed.
    pub run: Committed<Workflow>,
    pub graph: Arc<Graph>,
    /// The task that holds the budget, the children and the cards.
    pub task: Id,
    pub holder: StreamId,
    pub runner: Name,
    pub origin: Origin,
    pub local: Rc<Local>,
}

impl Errand {
    pub async fn perform(self, work: Work) -> Result<Command, Refusal> {
        let (ticket, outcome) = match work {
            Work::OpenTask { attempt } => {
                let refusal = Refusal::lasting(self.open_holder().await)?.map(|refusal| refusal.detail);
                return Ok(Command::OpenTask { attempt, refusal });
            }
            Work::WatchTask => {
                self.node.views().watch(&self.holder, is_stopped).await?;
                return Ok(Command::Cancel);
            }
            Work::CloseTask { attempt } => {
                Refusal::lasting(self.close_holder().await)?;
                return Ok(Command::CloseTask { attempt });
            }
            Work::Prompt(ticket) => (ticket, self.prompt(ticket).await),
            Work::Review(ticket) => (ticket, self.review(ticket).await),
            Work::Revise(ticket) => (ticket, self.revise(ticket).await),
            Work::Abandon(ticket) => (ticket, self.abandon(ticket).await),
        };
        // The holder may refuse for a Stop that the views do not show yet.
        if outcome.as_ref().is_err_and(|refusal| !refusal.is_transient()) {
            self.node.views().caught_up().await?;
        }
        match outcome {
            Err(refusal) if refusal.is_transient() => Err(refusal),
            // Stop reaches the steps too, and that is no failure of theirs.
            _ if is_stopped(&*self.node.views().state::<Task>(&self.holder)?) => Ok(Command::Cancel),
            Err(refusal) => Ok(Command::EndStep { ticket, outcome: Err(refusal.detail) }),
            Ok(command) => Ok(command),
        }
    }

    async fn open_holder(&self) -> Result<(), Refusal> {
        self.create_holder().await?;
        let views = self.node.views();
        if let Some(root) =
            self.root().filter(|_| views.state::<Task>(&self.holder).is_ok_and(|holder| has_concluded(&holder)))
        {
            let dispatch = views.state::<Task>(&root)?.children.all.get(&self.task).map_or(0, |child| child.dispatch);
            let again = task::Command::SendBack { child: self.task, dispatch, feedback: "The run is resumed.".into() };
            self.node.send::<Task>(&root, again, self.as_runner()).await?;
            views.watch(&self.holder, |holder| !has_concluded(holder)).await?;
        }
        if self.run.attempt > 1 {
            self.node
                .send::<Task>(&self.holder, task::Command::Reopen { budget: self.budget() }, self.as_runner())
                .await?;
        }
        Ok(())
    }

    async fn create_holder(&self) -> Result<(), Refusal> {
        let (name, budget) = (&self.graph.plan.name, self.budget());
        let goal = format!("Run the workflow {name}");
        if let Some(root) = self.root() {
            let request = ChildRequest { budget, ..ChildRequest::new(self.task, name.clone(), goal, Role::Container) };
            return desk::spawn(&self.node, &root, request, self.as_runner()).await.map(drop);
        }
        let spec = Spec {
            purpose: Purpose::Container,
            budget,
            source: Source::Workflow(self.stream.key.clone()),
            ..Spec::new(self.task, StreamId::inbox(&self.stream.project), self.runner.clone(), goal)
        };
        self.node.send::<Task>(&self.holder, task::Command::Start(spec.into()), self.as_runner()).await.map(drop)
    }

    fn root(&self) -> Option<StreamId> {
        self.graph.plan.root_task.map(|root| StreamId::task(&self.stream.project, root))
    }

    fn budget(&self) -> Option<u64> {
        self.graph.plan.limits.budget.map(|budget| budget.saturating_add(self.run.added_budget))
    }

    async fn close_holder(&self) -> Result<(), Refusal> {
        let ending = match (self.run.status, &self.run.failure) {
            (Status::Cancelled, _) => {
                // An opening that is still on its way must not come after the Stop.
                Refusal::lasting(self.create_holder().await)?;
                return desk::control(&self.node, &self.holder, Control::Stop, self.origin.clone()).await.map(drop);
            }
            (_, Some(failure)) => Ending::new(Outcome::Stuck, failure),
            (_, None) => Ending::new(Outcome::Done, format!("Every step of {} succeeded.", self.graph.plan.name)),
        };
        self.tell_holder(task::Command::Conclude(ending.into())).await
    }

    pub async fn tell_holder(&self, command: task::Command) -> Result<(), Refusal> {
        self.node.send::<Task>(&self.holder, command, self.origin.clone()).await.map(drop)
    }

    pub fn as_runner(&self) -> Origin {
        Origin { by: Principal::Person(self.runner.clone()), ..self.origin.clone() }
    }

    /// With `marked`, what other agents wrote is marked as data.
    pub async fn render(&self, template: &Template, most: usize, marked: bool) -> Result<Option<String>, Refusal> {
        let mut steps: Vec<_> = template.references().map(|reference| reference.step).collect();
        steps.sort_unstable();
        steps.dedup();
        let reports = if steps.is_empty() { [].into() } else { self.reports(steps).await? };
        Ok(template.render(most, |Reference { step, field }| {
            let text = reports.get(step).map(|report| report.field(field)).unwrap_or_default();
            let source = format!("step {}", self.graph.plan.steps[*step].name);
            if marked && *field != Field::TaskId { as_data(&source, &text) } else { text }
        }))
    }

    pub async fn task_of(&self, target: Target) -> Result<Id, Refusal> {
        match target {
            Target::Task(task) => Ok(task),
            Target::OfStep(step) => {
                let task = self.reports(vec![step]).await?.remove(&step).and_then(|report| report.task);
                task.ok_or_else(|| failed("the step that it names has no task."))
            }
        }
    }

    async fn reports(&self, steps: Vec<usize>) -> Result<BTreeMap<usize, Report>, Refusal> {
        let recent = |step: &usize| self.local.reports.borrow().iter().find(|(known, _)| known == step).cloned();
        if let Some(all) = steps.iter().map(recent).collect() {
            return Ok(all);
        }
        self.node.views().applied(self.run.head.position).await;
        Ok(reports(self.node.views(), &self.stream, steps).await?)
    }
}

/// Fails the step for this reason.
pub(super) fn failed(reason: impl Into<String>) -> Refusal {
    Refusal::new(Code::StepFailed, reason)
}

fn is_stopped(task: &Task) -> bool {
    task.outcome() == Some(Outcome::Stopped)
}

fn has_concluded(task: &Task) -> bool {
    task.ending().is_some() && !is_stopped(task)
}
